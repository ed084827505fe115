"""The fusers of Point-HRRP-Net's Table 2 that mean pool each modality first.

"Point-HRRP-Net: A Deep Fusion Framework via Bi-Directional Cross-Attention for Robust Radar Object
    Classification in Remote Sensing".
"""

import torch
from torch import Tensor, nn


def pool_and_join(hrrp: Tensor, points: Tensor) -> Tensor:
    """(B, T, dim) and (B, S, dim) -> (B, 2·dim)."""
    return torch.cat([hrrp.mean(1), points.mean(1)], 1)


class Concat(nn.Module):
    def __init__(self, dim: int = 64) -> None:
        super().__init__()
        self.out_dim = 2 * dim

    def forward(self, hrrp: Tensor, points: Tensor) -> Tensor:
        return pool_and_join(hrrp, points)


class Add(nn.Module):
    def __init__(self, dim: int = 64) -> None:
        super().__init__()
        self.out_dim = dim

    def forward(self, hrrp: Tensor, points: Tensor) -> Tensor:
        return hrrp.mean(1) + points.mean(1)


class Product(Add):
    def forward(self, hrrp: Tensor, points: Tensor) -> Tensor:
        return hrrp.mean(1) * points.mean(1)


class Gating(nn.Module):
    """g·hrrp + (1 − g)·points, with a gate g for each channel that sees both."""

    def __init__(self, dim: int = 64) -> None:
        super().__init__()
        self.out_dim = dim
        self.gate = nn.Sequential(nn.Linear(2 * dim, dim), nn.Sigmoid())

    def forward(self, hrrp: Tensor, points: Tensor) -> Tensor:
        both = pool_and_join(hrrp, points)
        gate, (hrrp, points) = self.gate(both), both.chunk(2, 1)
        return gate * hrrp + (1 - gate) * points
