"""Convolution along range cells."""

import torch.nn.functional as F
from torch import Tensor

from zoo.ops.dispatch import is_recording, tunable, use_numba

_MOST_WEIGHTS = 1024  # beyond it oneDNN is the faster


def conv1d(
    x: Tensor, weight: Tensor, bias: Tensor | None = None,
    stride: int = 1, padding: int = 0, dilation: int = 1, groups: int = 1,
) -> Tensor:  # fmt: skip
    """`F.conv1d` of (B, C, L), by the fastest route on this device."""
    outs, width, taps = weight.shape
    reach = dilation * (taps - 1)
    if (
        tunable(x)
        and x.dim() == 3
        and (stride, x.shape[1], outs % groups, weight.dtype) == (1, width * groups, 0, x.dtype)
        and (bias is None or bias.shape == (outs,))
        and 0 <= padding <= reach < x.shape[2] + 2 * padding
        # For one sample torch has a quick route of its own, unless the channels are in groups.
        and (width == 1 < groups or ((len(x) > 1 or is_recording()) and weight.numel() <= _MOST_WEIGHTS))
        and use_numba("conv1d", x)
    ):
        from zoo.ops.cpu.conv import Convolution

        return Convolution.apply(x, weight, bias, padding, dilation)
    return F.conv1d(x, weight, bias, stride, padding, dilation, groups)
