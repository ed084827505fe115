"""Convolution along range cells."""

import torch.nn.functional as F
from torch import Tensor

from zoo.ops.dispatch import WIDEST_VECTOR, tunable, use_numba

_MOST_WEIGHTS = 2**17  # beyond it they leave the cache, and oneDNN is the faster
_FEWEST_CELLS = 8  # of the output. With fewer, most of the kernel's work would go on padding


def conv1d(
    x: Tensor, weight: Tensor, bias: Tensor | None = None,
    stride: int = 1, padding: int = 0, dilation: int = 1, groups: int = 1, causal: bool = False,
) -> Tensor:  # fmt: skip
    """`F.conv1d` of (B, C, L), by the fastest route on this device. A `causal` one pads only the start."""
    outs, width, taps = weight.shape
    reach, added = dilation * (taps - 1), padding * (1 if causal else 2)
    if (
        tunable(x)
        and x.dim() == 3
        and (x.shape[1], outs % groups, weight.dtype) == (width * groups, 0, x.dtype)
        and (bias is None or bias.shape == (outs,))
        and 0 <= padding <= reach < x.shape[2] + added
        and min(stride, dilation) >= 1
    ):
        if 1 < groups == outs and (stride, width, causal) == (1, 1, False) and use_numba("conv1d", x):
            from zoo.ops.cpu.grouped_conv import Convolution

            return Convolution.apply(x, weight, bias, padding, dilation)
        long = x.shape[2] + added - reach > max(stride * (_FEWEST_CELLS - 1), reach)
        many = len(x) > 1  # for one sample torch has a quick route of its own
        if groups == 1 and long and many and weight.numel() <= _MOST_WEIGHTS and use_numba("conv1d", x):
            from zoo.ops.cpu.dense_conv import DenseConvolution

            return DenseConvolution.apply(x, weight, bias, stride, padding, added, dilation)
    x, padding = (F.pad(x, (padding, 0)), 0) if causal else (x, padding)
    return F.conv1d(x, weight, bias, stride, padding, dilation, groups)


def depthwise(tokens: Tensor, weight: Tensor) -> Tensor:
    """A depthwise convolution along (B, T, C) with `weight` (C, 1, K), for an odd K. T stays as it is."""
    width, before = weight.shape[0], weight.shape[2] // 2
    fits = tokens.dim() == 3 and tokens.dtype == weight.dtype and weight.shape[2] % 2
    if (
        tunable(tokens)
        and fits
        and tokens.shape[2] == width >= WIDEST_VECTOR
        and use_numba("depthwise", tokens)
    ):
        from zoo.ops.cpu.depthwise import Depthwise

        return Depthwise.apply(tokens, weight[:, 0].T, before)
    image = tokens.transpose(1, 2).unsqueeze(2)  # channels last, so the tokens stay where they are in memory
    return F.conv2d(image, weight.unsqueeze(2), padding=(0, before), groups=width).squeeze(2).transpose(1, 2)
