"""DGCNN: edge convolutions on a graph that each layer finds anew.

Wang, Sun, Liu, Sarma, Bronstein and Solomon, "Dynamic Graph CNN for Learning on Point Clouds", ACM
    Transactions on Graphics 38(5), 2019.
"""

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from zoo import ops
from zoo.layers import EdgeConv, SharedMLP

SLOPE = 0.2


class DGCNN(nn.Module):
    out_dim = 1024

    def __init__(self, k: PositiveInt = 20) -> None:
        super().__init__()
        self.k = k
        widths = [(3, 64), (64, 64), (64, 128), (128, 256)]
        self.edge_convs = nn.ModuleList(EdgeConv(before, after, SLOPE) for before, after in widths)
        self.embed = SharedMLP(512, self.out_dim, slope=SLOPE)

    def forward(self, x: Tensor) -> Tensor:  # (B, N, 3)
        levels = []
        for edge_conv in self.edge_convs:
            x = edge_conv(x, ops.knn(x, self.k))  # the graph is rebuilt in feature space
            levels.append(x)
        return self.embed(torch.cat(levels, 2))  # (B, N, 1024)

    def head(self, num_classes: int) -> nn.Module:
        return nn.Sequential(
            MaxAndMeanPool(),
            SharedMLP(2 * self.out_dim, 512, slope=SLOPE),
            nn.Dropout(0.5),
            SharedMLP(512, 256, bias=True, slope=SLOPE),
            nn.Dropout(0.5),
            nn.Linear(256, num_classes),
        )


class MaxAndMeanPool(nn.Module):
    def forward(self, tokens: Tensor) -> Tensor:
        return torch.cat([ops.group_max(tokens), tokens.mean(1)], 1)
