"""PointNet++ with single-scale grouping.

The two levels keep a half and an eighth of the points: the published 512 and 128 of 1,024. A ball holds
its nearest k points, not its first k. The tokens are the global level's features before its max.

Qi, Yi, Su and Guibas, "PointNet++: Deep Hierarchical Feature Learning on Point Sets in a Metric Space",
    NeurIPS 2017.
"""

import torch
from torch import Tensor, nn

from zoo import ops
from zoo.layers import BatchNormAct, MaxPool, MLPHead, OffsetLinear, PooledLayer, SharedMLP
from zoo.layers.grouping import thin


class PointNet2(nn.Module):
    out_dim = 1024

    def __init__(self) -> None:
        super().__init__()
        self.level1 = SetAbstraction(ratio=2, radius=0.2, k=32, widths=(0, 64, 64, 128))
        self.level2 = SetAbstraction(ratio=4, radius=0.4, k=64, widths=(128, 128, 128, 256))
        self.global_level = SharedMLP(3 + 256, 256, 512, self.out_dim, bias=True)

    def forward(self, points: Tensor) -> Tensor:  # (B, N, 3)
        points, features = self.level2(*self.level1(points, None))
        return self.global_level(torch.cat([points, features], 2))  # (B, N/8, 1024)

    def head(self, num_classes: int) -> nn.Module:
        return MLPHead(MaxPool(), self.out_dim, 512, 256, num_classes)


class SetAbstraction(nn.Module):
    """Sample centres, group the ball around each, and run a small PointNet on [offset, features]."""

    def __init__(self, ratio: int, radius: float, k: int, widths: tuple[int, int, int, int]) -> None:
        super().__init__()
        self.ratio, self.radius, self.k = ratio, radius, k
        self.first = OffsetLinear(*widths[:2], bias=True)
        self.rest = nn.Sequential(
            BatchNormAct(widths[1]), SharedMLP(*widths[1:3], bias=True), PooledLayer(*widths[2:])
        )

    def forward(self, points: Tensor, features: Tensor | None) -> tuple[Tensor, Tensor]:
        centres = ops.gather(points, thin(points, self.ratio))  # (B, M, 3)
        ball = ops.ball_query(points, self.radius, self.k, centres)  # (B, M, k)
        of_point, of_centre = self.first(points, features, centres, ball)
        return centres, self.rest(ops.edges(of_point, of_centre, ball))
