"""PointMLP: residual MLPs on normalised groups of points.

The default is the paper's small "elite" size. Each stage halves the points that it is given. A cloud
with no spread (all its points equal) is not divided by it, which would only magnify rounding errors.

Ma, Qin, You, Ran and Fu, "Rethinking Network Design and Local Geometry in Point Cloud: A Simple Residual MLP
    Framework", ICLR 2022.
"""

from collections import OrderedDict
from itertools import pairwise
from typing import Literal

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from zoo import ops
from zoo.layers import BatchNormAct, MaxPool, MLPHead, SharedMLP
from zoo.layers.grouping import thin

SIZES = {  # the embedding's and stages' widths, residual blocks on each side of the max, their bottleneck
    "elite": ((32, 64, 128, 256, 256), (1, 1, 2, 1), 0.25),
    "full": ((64, 128, 256, 512, 1024), (2, 2, 2, 2), 1.0),
}


class PointMLP(nn.Module):
    def __init__(self, size: Literal["elite", "full"] = "elite", k: PositiveInt = 24) -> None:
        super().__init__()
        widths, depths, bottleneck = SIZES[size]
        self.out_dim = widths[-1]
        self.embed = SharedMLP(3, widths[0])
        self.stages = nn.ModuleList(
            Stage(width, out, depth, bottleneck, k)
            for (width, out), depth in zip(pairwise(widths), depths, strict=True)
        )

    def forward(self, points: Tensor) -> Tensor:  # (B, N, 3)
        x = self.embed(points)
        for stage in self.stages:
            points, x = stage(points, x)
        return x  # (B, N/16, out_dim)

    def head(self, num_classes: int) -> nn.Module:
        return MLPHead(MaxPool(), self.out_dim, 512, 256, num_classes)


class Stage(nn.Module):
    """Group around half of the points; residual blocks on each neighbour, the max, and blocks again."""

    def __init__(self, width: int, out: int, depth: int, bottleneck: float, k: int) -> None:
        super().__init__()
        self.k = k
        self.transfer = AffineTransfer(width, out)
        self.before_max = nn.Sequential(*(residual(out, bottleneck) for _ in range(depth - 1)))
        self.last_branch = Bottleneck(out, bottleneck)
        self.after_max = nn.Sequential(*(residual(out, bottleneck) for _ in range(depth)))

    def forward(self, points: Tensor, x: Tensor) -> tuple[Tensor, Tensor]:
        anchors = thin(points, 2)
        centres = ops.gather(points, anchors)
        groups = self.transfer(x, ops.gather(x, anchors), ops.knn(points, self.k, centres))  # (B, M, k, out)
        return centres, self.after_max(ops.group_max(self.last_branch(self.before_max(groups))))


class AffineTransfer(nn.Module):
    """The geometric affine module and the layer after it: ReLU(BN(W·[α·(xⱼ − xᵢ)/σ + β, xᵢ])).

    σ is one number a cloud, so the product splits into a term of j and a term of i, each taken once.
    """

    def __init__(self, width: int, out: int) -> None:
        super().__init__()
        self.alpha, self.beta = nn.Parameter(torch.ones(width)), nn.Parameter(torch.zeros(width))
        self.linear, self.norm = nn.Linear(2 * width, out, bias=False), BatchNormAct(out)

    def forward(self, x: Tensor, anchor: Tensor, neighbours: Tensor) -> Tensor:
        offsets = ops.edges(x, -anchor, neighbours).flatten(1)
        count = offsets.shape[1]  # two sums are several times as fast as `var`, and the mean is small
        variance = (offsets.square().sum(1) - offsets.sum(1).square() / count)[:, None, None] / (count - 1)
        scale = self.alpha / (torch.where(variance < 1e-8, 1.0, variance).sqrt() + 1e-5)
        weight = self.linear.weight
        of_point = ops.linear(x * scale, weight[:, : x.shape[2]])
        of_anchor = ops.linear(torch.cat([self.beta - anchor * scale, anchor], 2), weight)
        executed = (x.numel() + 2 * anchor.numel()) * weight.shape[0]
        ops.declare_macs("linear", neighbours.numel() * weight.numel() - executed, executed=0)
        return self.norm(ops.edges(of_point, of_anchor, neighbours))


class Bottleneck(nn.Sequential):
    """ReLU(x + two layers of x), the second with no activation of its own."""

    def __init__(self, width: int, bottleneck: float) -> None:
        hidden = int(width * bottleneck)
        super().__init__(SharedMLP(width, hidden), SharedMLP(hidden, width))

    def forward(self, input: Tensor) -> Tensor:
        return self[1](self[0](input), skip=input)


def residual(width: int, bottleneck: float) -> nn.Module:
    return nn.Sequential(OrderedDict(branch=Bottleneck(width, bottleneck)))
