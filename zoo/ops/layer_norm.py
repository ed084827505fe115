"""The residual sum and layer norm that end a post-norm block."""

from torch import Tensor, nn

from zoo.ops.dispatch import WIDEST_VECTOR, is_recording, tunable, use_numba

_SMALL = 2**16  # values in which torch's two passes are over sooner


def add_norm(x: Tensor, skip: Tensor, norm: nn.LayerNorm) -> Tensor:
    """norm(x + skip) over the last axis of (..., C)."""
    if (
        tunable(x)
        and (x.numel() > _SMALL or is_recording())  # a recorded kernel starts at once
        and (x.shape, x.dtype) == (skip.shape, skip.dtype)
        and norm.bias is not None
        and norm.bias.shape == x.shape[-1:]
        and x.shape[-1] % WIDEST_VECTOR == 0
        and use_numba("add_norm", x)
    ):
        from zoo.ops.cpu.layer_norm import AddNorm

        rows = (each.reshape(-1, x.shape[-1]) for each in (x, skip))
        return AddNorm.apply(*rows, norm.weight, norm.bias, norm.eps).view(x.shape)
    return norm(x + skip)
