"""The Bi-Mamba fuser of Point-HRRP-Net's Table 2.

The paper names it only. Here the two sequences are joined, and each of three pre-norm layers adds a
Mamba scan in each direction, so that either modality sees the other.

"Point-HRRP-Net: A Deep Fusion Framework via Bi-Directional Cross-Attention for Robust Radar Object
    Classification in Remote Sensing".
Gu and Dao, "Mamba: Linear-Time Sequence Modeling with Selective State Spaces", arXiv:2312.00752, 2023.
"""

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from zoo.fusers.pooled import pool_and_join
from zoo.layers import Mamba


class BiMamba(nn.Module):
    def __init__(self, dim: int = 64, depth: PositiveInt = 3) -> None:
        super().__init__()
        self.out_dim = 2 * dim
        self.layers = nn.Sequential(*(TwoWayScan(dim) for _ in range(depth)), nn.LayerNorm(dim))

    def forward(self, hrrp: Tensor, points: Tensor) -> Tensor:
        joined = self.layers(torch.cat([hrrp, points], 1))
        return pool_and_join(*joined.split([hrrp.shape[1], points.shape[1]], 1))


class TwoWayScan(nn.Module):
    def __init__(self, dim: int) -> None:
        super().__init__()
        self.norm, self.onward, self.back = nn.LayerNorm(dim), Mamba(dim), Mamba(dim)

    def forward(self, x: Tensor) -> Tensor:
        normed = self.norm(x)
        return x + self.onward(normed) + self.back(normed.flip(1)).flip(1)
