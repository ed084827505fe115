"""What follows a convolution, in one pass: batch norm, a residual sum, max pooling and an activation."""

import torch.nn.functional as F
from torch import Tensor, nn

from zoo.ops.activation import Activation, activate, code_of
from zoo.ops.dispatch import is_recording, tunable, use_numba

_SMALL = 2**14  # values in which torch's own passes are over sooner


def cell_norm(
    x: Tensor,
    norm: nn.BatchNorm1d | None,
    activation: Activation = 1.0,
    skip: Tensor | None = None,
    pool: int = 1,
) -> Tensor:
    """activation(max_pool(norm(x) + skip)) of (B, C, L). The last of the pools of `pool` cells may be
    short."""
    if (
        tunable(x)
        and x.dim() == 3
        and (
            norm is None
            or (norm.affine and norm.track_running_stats and norm.num_features == x.shape[1] < x.numel())
        )
        and (norm is None or norm.weight.dtype == x.dtype)
        and x.numel() > _SMALL
        and not is_recording()  # which folds torch's norm away
        and (skip is None or (skip.shape, skip.dtype) == (x.shape, x.dtype))
        and use_numba("cell_norm", x)
    ):
        from zoo.ops.cpu.cell_norm import CellNorm

        weight, bias = (None, None) if norm is None else (norm.weight, norm.bias)
        return CellNorm.apply(x, weight, bias, skip, norm, pool, code_of(activation))
    x = x if norm is None else norm(x)
    x = x if skip is None else x + skip
    return activate(x if pool == 1 else F.max_pool1d(x, pool, ceil_mode=True), activation)
