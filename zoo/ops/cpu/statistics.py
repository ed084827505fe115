"""A batch norm's terms for one channel, as `nn.BatchNorm1d` has them, for the kernels that apply them."""

from typing import Any

import numpy as np
from torch import nn

from zoo.ops.cpu.runtime import Array, inlined

MEAN, INVERSE_STD, SCALE, BIAS = range(4)


def state_of(norm: nn.BatchNorm1d) -> tuple[Any, ...]:
    """The arguments of `set_terms` from `weight` to `eps`. In training it counts the batch."""
    rate, steps = -1.0, norm.num_batches_tracked
    if norm.training and steps is not None:
        steps.add_(1)
        rate = 1 / float(steps) if norm.momentum is None else float(norm.momentum)
    return norm.weight, norm.bias, norm.running_mean, norm.running_var, rate, float(norm.eps)


@inlined
def set_terms(
    weight: Array, bias: Array, means: Array, variances: Array, rate: float, eps: float,
    c: int, count: int, origin: float, total: float, squares: float, terms: Array,
) -> None:  # fmt: skip
    """A `rate` of 0 or more takes the statistics of `count` values, from their sums about `origin`, and moves
    the running ones by that share. `terms` is (4, channels)."""
    mean, variance = np.float64(means[c]), np.float64(variances[c])
    if rate >= 0:
        mean = np.float64(origin + total / count)
        variance = np.float64(abs(squares / count - (total / count) ** 2))
        means[c] += rate * (mean - means[c])
        variances[c] += rate * (variance * count / max(count - 1, 1) - variances[c])
    inverse = 1 / np.sqrt(variance + eps)
    terms[MEAN, c], terms[INVERSE_STD, c] = mean, inverse
    terms[SCALE, c], terms[BIAS, c] = weight[c] * inverse, bias[c]
