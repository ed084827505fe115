"""EchoNet, this project's own: a small CNN on a profile and its logarithm, beside a dense branch.

The logarithm lifts the weak echoes beside a flash. The CNN finds a pattern wherever it is, and the dense
branch knows where in the window each echo lies.
"""

import math
from itertools import pairwise

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from zoo.layers import Chain, Readout, SharedMLP
from zoo.layers.conv import ConvNorm

DYNAMIC_RANGE = 300  # about 50 dB
CNN_CELLS, DENSE_CELLS = 128, 512  # what a longer profile is brought down to


class EchoNet(nn.Module):
    def __init__(self, channels: int, length: int, width: PositiveInt = 32) -> None:
        super().__init__()
        stride, pooled = max(1, length // CNN_CELLS), math.ceil(length / DENSE_CELLS)
        self.out_dim = 4 * width
        self.cnn = Chain(ConvNorm(2 * channels, width, 4 * stride + 1, stride), nn.ReLU())
        for before, after in pairwise((1, 1, 2, 3, 4)):
            self.cnn.extend([ConvNorm(before * width, after * width, 5, stride=2), nn.ReLU()])
        self.dense = nn.Sequential(
            nn.AvgPool1d(pooled, ceil_mode=True),
            nn.Flatten(),
            SharedMLP(channels * math.ceil(length / pooled), 8 * width, self.out_dim),
        )

    def forward(self, x: Tensor) -> Tensor:  # (B, C, L)
        logarithm = torch.log1p(DYNAMIC_RANGE * x) / math.log1p(DYNAMIC_RANGE)
        return self.cnn(torch.cat([x, logarithm], 1)).transpose(1, 2) + self.dense(x)[:, None]

    def head(self, num_classes: int) -> nn.Module:
        return Readout(self.out_dim, num_classes)
