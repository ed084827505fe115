"""Bi-CA (Point-HRRP-Net, section 2.4) and the attention fusers that its Table 2 sets against it.

All share one post-norm block with no feed-forward or dropout, and end by mean pooling each modality.
The paper does not say how its rivals are wired. Here the linear and efficient ones are Bi-CA with
another kernel, and self-attention runs over the two sequences joined.

"Point-HRRP-Net: A Deep Fusion Framework via Bi-Directional Cross-Attention for Robust Radar Object
    Classification in Remote Sensing".
Katharopoulos, Vyas, Pappas and Fleuret, "Transformers are RNNs: Fast Autoregressive Transformers with Linear
    Attention", ICML 2020.
Shen, Zhang, Zhao, Yi and Li, "Efficient Attention: Attention with Linear Complexities", WACV 2021.
"""

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from zoo import ops
from zoo.fusers.pooled import pool_and_join
from zoo.layers.attention import AttentionKernel, MultiHeadAttention


class AttentionBlock(nn.Module):
    def __init__(self, dim: int, heads: int, kernel: AttentionKernel) -> None:
        super().__init__()
        self.attention = MultiHeadAttention(dim, heads, kernel)
        self.norm = nn.LayerNorm(dim)

    def forward(self, tokens: Tensor, context: Tensor | None = None) -> Tensor:
        return ops.add_norm(self.attention(tokens, context), tokens, self.norm)  # eqs. 9 and 10


class BiCrossAttention(nn.Module):
    kernel = staticmethod(ops.attention)

    def __init__(self, dim: int = 64, depth: PositiveInt = 3, heads: PositiveInt = 8) -> None:
        super().__init__()
        self.out_dim = 2 * dim
        self.hrrp_blocks = nn.ModuleList(AttentionBlock(dim, heads, self.kernel) for _ in range(depth))
        self.point_blocks = nn.ModuleList(AttentionBlock(dim, heads, self.kernel) for _ in range(depth))

    def forward(self, hrrp: Tensor, points: Tensor) -> Tensor:
        for hrrp_block, point_block in zip(self.hrrp_blocks, self.point_blocks, strict=True):
            hrrp, points = hrrp_block(hrrp, points), point_block(points, hrrp)
        return pool_and_join(hrrp, points)


class LinearAttention(BiCrossAttention):
    kernel = staticmethod(ops.linear_attention)


class EfficientAttention(BiCrossAttention):
    kernel = staticmethod(ops.efficient_attention)


class SelfAttention(nn.Module):
    def __init__(self, dim: int = 64, depth: PositiveInt = 3, heads: PositiveInt = 8) -> None:
        super().__init__()
        self.out_dim = 2 * dim
        self.blocks = nn.Sequential(*(AttentionBlock(dim, heads, ops.attention) for _ in range(depth)))

    def forward(self, hrrp: Tensor, points: Tensor) -> Tensor:
        joined = self.blocks(torch.cat([hrrp, points], 1))
        return pool_and_join(*joined.split([hrrp.shape[1], points.shape[1]], 1))
