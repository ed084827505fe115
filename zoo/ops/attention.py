"""Attention kernels: softmax, and two whose cost is linear in the number of tokens."""

import torch.nn.functional as F
from torch import Tensor

from zoo.ops.dispatch import use_numba

_WIDEST_NARROW_HEAD = 8  # beyond it torch's own kernel, built on matrix products, is the faster


def attention(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    """softmax(q·kᵀ/√d)·v for each head: q (B, T, H, d), k and v (B, S, H, d) -> (B, T, H, d)."""
    alike = k.shape == v.shape == (q.shape[0], k.shape[1], *q.shape[2:])
    if alike and q.shape[3] <= _WIDEST_NARROW_HEAD and use_numba("attention", q):
        from zoo.ops.cpu.attention import Attention

        return Attention.apply(q, k, v)
    q, k, v = (x.transpose(1, 2) for x in (q, k, v))
    return F.scaled_dot_product_attention(q, k, v).transpose(1, 2)


def linear_attention(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    """Katharopoulos et al. 2020, eq. 5, with the feature map elu + 1. Shapes as in `attention`."""
    q, k = F.elu(q) + 1, F.elu(k) + 1
    return _through_summary(q, k, v) / ((q * k.sum(1, keepdim=True)).sum(3, keepdim=True) + 1e-6)


def efficient_attention(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    """Shen et al. 2021: a softmax over each query's channels, and one over the keys of each channel."""
    return _through_summary(q.softmax(3), k.softmax(1), v)


def _through_summary(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    """q·(kᵀ·v), which is linear in the number of tokens."""
    return (q.transpose(1, 2) @ (k.permute(0, 2, 3, 1) @ v.transpose(1, 2))).transpose(1, 2)
