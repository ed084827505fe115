"""Channels last, so that every instruction has its vectors along them."""

from typing import Any

import torch
from torch import Tensor
from torch._ops import OpOverload

aten = torch.ops.aten
# They would give a contiguous result, whatever the order of their input.
_ORDERLESS = (
    aten.native_batch_norm,
    aten.max_pool2d_with_indices,
    aten.avg_pool2d,
    aten.constant_pad_nd,
    aten.cat,
)


def channels_last(function: OpOverload, args: Any, result: Any) -> Any:
    """`result` with that order if it is a convolution's, or with the order of its input."""
    if isinstance(result, tuple) and function.overloadpacket in _ORDERLESS:
        return (channels_last(function, args, result[0]), *result[1:])
    if function is aten.convolution.default:
        return in_order(result, [0, *range(2, result.dim()), 1])
    if function.overloadpacket in _ORDERLESS:
        inputs = args[0] if function.overloadpacket is aten.cat else args[:1]
        if result.dim() > 2 and any(_has_channels_last(x) for x in inputs):
            return in_order(result, [0, *range(2, result.dim()), 1])
    return result


def _has_channels_last(x: Tensor) -> bool:
    return x.dim() > 2 and x.shape[1] > 1 and x.stride(1) == 1


def in_order(x: Tensor, order: list[int]) -> Tensor:
    """A copy whose dimensions lie in memory from the outermost to the innermost."""
    return torch.empty_permuted(x.shape, order, dtype=x.dtype, device=x.device).copy_(x)
