"""One network of Ismail Fawaz et al., "InceptionTime: Finding AlexNet for Time Series Classification", 2020.

Chosen here: 16 filters a branch, odd kernels, and average pooling after each residual block, which
keeps the sequence short for fusers.
"""

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

import zoo


@zoo.register("hrrp", "inception-time", paper="Ismail Fawaz et al. 2020")
class InceptionTime(nn.Module):
    """Residual blocks of parallel convolutions of three lengths"""

    def __init__(self, channels: int = 1, filters: PositiveInt = 16, blocks: PositiveInt = 2) -> None:
        super().__init__()
        self.out_dim = 4 * filters
        widths = [channels] + [self.out_dim] * (blocks - 1)
        self.blocks = nn.Sequential(*(ResidualBlock(width, filters) for width in widths))

    def forward(self, x: Tensor) -> Tensor:
        return self.blocks(x).transpose(1, 2)


class ResidualBlock(nn.Module):
    def __init__(self, width: int, filters: int) -> None:
        super().__init__()
        out = 4 * filters
        self.main = nn.Sequential(*(Inception(before, filters) for before in (width, out, out)))
        self.shortcut = nn.Sequential(nn.Conv1d(width, out, 1, bias=False), nn.BatchNorm1d(out))
        self.pool = nn.AvgPool1d(2, ceil_mode=True)

    def forward(self, x: Tensor) -> Tensor:
        return self.pool((self.main(x) + self.shortcut(x)).relu())


class Inception(nn.Module):
    def __init__(self, width: int, filters: int) -> None:
        super().__init__()
        narrow = min(width, filters)
        self.bottleneck = nn.Conv1d(width, narrow, 1, bias=False) if width > narrow else nn.Identity()
        self.branches = nn.ModuleList(
            nn.Conv1d(narrow, filters, k, padding=k // 2, bias=False) for k in (9, 19, 39)
        )
        self.pooled = nn.Sequential(nn.MaxPool1d(3, 1, 1), nn.Conv1d(width, filters, 1, bias=False))
        self.norm = nn.BatchNorm1d(4 * filters)

    def forward(self, x: Tensor) -> Tensor:
        narrowed = self.bottleneck(x)
        return self.norm(
            torch.cat([*(branch(narrowed) for branch in self.branches), self.pooled(x)], 1)
        ).relu()
