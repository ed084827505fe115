"""Attention kernels: softmax, and two whose cost is linear in the number of tokens."""

import torch.nn.functional as F
from torch import Tensor

from zoo.ops.dispatch import tunable, use_numba

_WIDEST_NARROW_HEAD = 16  # beyond it torch's own kernel, built on matrix products, is the faster
_EPS = 1e-6


def attention(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    """softmax(q·kᵀ/√d)·v for each head: q (B, T, H, d), k and v (B, S, H, d) -> (B, T, H, d)."""
    if _alike(q, k, v) and q.shape[3] <= _WIDEST_NARROW_HEAD and use_numba("attention", q):
        from zoo.ops.cpu.attention import Attention

        return Attention.apply(q, k, v)
    q, k, v = (x.transpose(1, 2) for x in (q, k, v))
    if q.is_cuda and q.shape[3] % 4:  # CUDA would pass such heads to a kernel that keeps all scores
        scale, width = q.shape[3] ** -0.5, v.shape[3]
        q, k, v = (F.pad(x, (0, -x.shape[3] % 8)) for x in (q, k, v))
        return F.scaled_dot_product_attention(q, k, v, scale=scale)[..., :width].transpose(1, 2)
    return F.scaled_dot_product_attention(q, k, v).transpose(1, 2)


def linear_attention(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    """Katharopoulos et al. 2020, eq. 5, with the feature map elu + 1. Shapes as in `attention`."""
    if (fused := _fused("linear_attention", q, k, v, False, _EPS)) is not None:
        return fused
    q, k = F.elu(q) + 1, F.elu(k) + 1
    return _through_summary(q, k, v) / ((q * k.sum(1, keepdim=True)).sum(3, keepdim=True) + _EPS)


def efficient_attention(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    """Shen et al. 2021: a softmax over each query's channels, and one over the keys of each channel."""
    if (fused := _fused("efficient_attention", q, k, v, True, 0.0)) is not None:
        return fused
    return _through_summary(q.softmax(3), k.softmax(1), v)


def _through_summary(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    """q·(kᵀ·v), which is linear in the number of tokens."""
    return (q.transpose(1, 2) @ (k.permute(0, 2, 3, 1) @ v.transpose(1, 2))).transpose(1, 2)


def _fused(op: str, q: Tensor, k: Tensor, v: Tensor, softmax: bool, eps: float) -> Tensor | None:
    if q.is_cpu and _alike(q, k, v):
        from zoo.ops.cpu.summary_attention import SummaryAttention, takes

        if takes(*q.shape[2:]) and use_numba(op, q):
            joined = (x.flatten(2) for x in (q, k, v))
            return SummaryAttention.apply(*joined, q.shape[3], softmax, eps).view(q.shape)
    return None


def _alike(q: Tensor, k: Tensor, v: Tensor) -> bool:
    return tunable(k) and k.shape == v.shape == (q.shape[0], k.shape[1], *q.shape[2:])
