"""Batch norm and its activation in one pass, with channels last."""

import torch.nn.functional as F
from torch import Tensor, nn

from zoo.ops.dispatch import is_recording, tunable, use_numba

# Torch's own passes start sooner, which wins until the data outgrows the cache.
_SMALL, _SMALL_IN_TRAINING = 2**17, 2**15


def batch_norm_act(x: Tensor, norm: nn.BatchNorm1d, slope: float, skip: Tensor | None = None) -> Tensor:
    """LeakyReLU(norm(x) + skip) over the last axis of (..., C), for a slope ≥ 0.

    In training it updates `norm`'s statistics.
    """
    rows = x.flatten(0, -2)
    if (
        fusable(norm, x)
        and x.numel() > (_SMALL_IN_TRAINING if norm.training else _SMALL)
        and not is_recording()  # which folds torch's norm away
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
