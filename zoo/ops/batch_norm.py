"""Batch norm and its activation in one pass, with channels last."""

from collections.abc import Callable
from typing import Any

import torch.nn.functional as F
from torch import Tensor, nn

from zoo.ops.dispatch import is_recording, tunable, use_numba

# At inference torch's own two passes start sooner, which wins until the data outgrows the cache.
_SMALL = 2**17


def batch_norm_act(x: Tensor, norm: nn.BatchNorm1d, slope: float, skip: Tensor | None = None) -> Tensor:
    """LeakyReLU(norm(x) + skip) over the last axis of (..., C), for a slope ≥ 0.

    In training it updates `norm`'s statistics.
    """
    rows = x.flatten(0, -2)
    if (
        fusable(norm, x)
        and (norm.training or (x.numel() > _SMALL and not is_recording()))  # a recording folds torch's away
        and (skip is None or (skip.shape, skip.dtype) == (x.shape, x.dtype))
        and use_numba("batch_norm_act", x)
    ):
        from zoo.ops.cpu.batch_norm import BatchNormAct

        return BatchNormAct.apply(x.contiguous(), norm.weight, norm.bias, skip, norm, slope)
    normed = nn.BatchNorm1d.forward(norm, rows).view(x.shape)
    normed = normed if skip is None else normed + skip
    return normed if slope == 1 else F.leaky_relu(normed, slope)


def fusable(norm: nn.BatchNorm1d, x: Tensor) -> bool:
    """Whether `norm` is the usual kind and fits `x`. Anything else goes to torch, which knows what to say."""
    usual = norm.affine and norm.track_running_stats
    return usual and tunable(x) and x.shape[-1] == norm.num_features < x.numel()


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
