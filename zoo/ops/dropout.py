"""Dropout."""

import torch
import torch.nn.functional as F
from torch import Tensor

from zoo.ops.dispatch import is_recording, tunable, use_numba

_SMALL = 2**13


def dropout(x: Tensor, p: float) -> Tensor:
    """`F.dropout` in training. From the same seed it drops the same values."""
    if (
        x.is_cpu
        and tunable(x)
        and 0 < p < 1
        and x.numel() > _SMALL
        and x.is_contiguous()
        and not is_recording()
    ):
        from zoo.ops.cpu.dropout import is_torchs, scaled_mask

        if is_torchs() and use_numba("dropout", x):
            return x * scaled_mask(x.numel(), 1 - p, torch.default_generator).view(x.shape)
    return F.dropout(x, p)
