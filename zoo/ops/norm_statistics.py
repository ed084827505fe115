"""The statistics of a batch norm whose arithmetic is done elsewhere."""

from collections.abc import Callable
from typing import Any

from torch import Tensor


def statistics(norm: Any, of_batch: Callable[[], tuple[Tensor, Tensor]], count: int) -> tuple[Tensor, Tensor]:
    """The mean and variance that `norm` applies: in training those of the batch of `count` values,
    which also move the running ones as `nn.BatchNorm1d` would."""
    if not norm.training:
        return norm.running_mean, norm.running_var
    mean, variance = (moment.to(norm.running_mean.dtype) for moment in of_batch())
    variance = variance.clamp_min(0)
    norm.num_batches_tracked.add_(1)
    rate = 1 / float(norm.num_batches_tracked) if norm.momentum is None else norm.momentum
    norm.running_mean.lerp_(mean.detach(), rate)
    norm.running_var.lerp_(variance.detach() * (count / max(count - 1, 1)), rate)
    return mean, variance
