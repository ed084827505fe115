"""Point Transformer: vector attention among neighbours.

The classification network, with one block a stage. The published strides of 4 would leave one token of
256 points, so a model built for fewer than 1,024 points has strides of 2. The paper gives no sizes for
the head: it is 256, 128.

Zhao, Jiang, Jia, Torr and Koltun, "Point Transformer", ICCV 2021.
"""

from itertools import pairwise

from pydantic import PositiveInt
from torch import Tensor, nn

from zoo import ops
from zoo.layers import BatchNormAct, Linear, MeanPool, MLPHead, OffsetLinear, SharedMLP
from zoo.layers.grouping import thin

WIDTHS = (32, 64, 128, 256, 512)
FIRST_K, K = 8, 16
GROUPS = 8  # of channels, which share their attention weights


class PointTransformer(nn.Module):
    out_dim = WIDTHS[-1]

    def __init__(self, num_points: int, stride: PositiveInt | None = None) -> None:
        super().__init__()
        stride = stride or (4 if num_points >= 1024 else 2)
        self.embed = SharedMLP(3, WIDTHS[0])
        self.first_block = Block(WIDTHS[0], FIRST_K)
        self.downs = nn.ModuleList(TransitionDown(width, out, stride) for width, out in pairwise(WIDTHS))
        self.blocks = nn.ModuleList(Block(width, K) for width in WIDTHS[1:])

    def forward(self, points: Tensor) -> Tensor:  # (B, N, 3)
        x = self.first_block(points, self.embed(points))
        for down, block in zip(self.downs, self.blocks, strict=True):
            points, x = down(points, x)
            x = block(points, x)
        return x  # (B, N/stride⁴, 512)

    def head(self, num_classes: int) -> nn.Module:
        return MLPHead(MeanPool(), self.out_dim, 256, 128, num_classes)


class TransitionDown(nn.Module):
    """Sample centres, and pool one layer of [offset, features] over the neighbours of each."""

    def __init__(self, width: int, out: int, stride: int) -> None:
        super().__init__()
        self.stride = stride
        self.linear, self.norm = OffsetLinear(width, out), nn.BatchNorm1d(out)

    def forward(self, points: Tensor, x: Tensor) -> tuple[Tensor, Tensor]:
        centres = ops.gather(points, thin(points, self.stride))
        neighbours = ops.knn(points, K, centres)
        of_point, of_centre = self.linear(points, x, centres, neighbours)
        return centres, ops.neighbour_max(of_point, of_centre, neighbours, self.norm, 0.0)


class Block(nn.Module):
    def __init__(self, width: int, k: int) -> None:
        super().__init__()
        self.k = k
        self.before = SharedMLP(width, width)
        self.attention = VectorAttention(width)
        self.after = nn.Sequential(BatchNormAct(width), SharedMLP(width, width, slope=1.0))

    def forward(self, points: Tensor, x: Tensor) -> Tensor:
        return (x + self.after(self.attention(points, self.before(x), ops.knn(points, self.k)))).relu()


class VectorAttention(nn.Module):
    """Equation 3: Σⱼ softmax(MLP(keyⱼ − queryᵢ + δ))·(valueⱼ + δ), where δ encodes pⱼ − pᵢ."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.query, self.key, self.value = (Linear(width, width) for _ in range(3))
        self.position = nn.Sequential(SharedMLP(3, 3, bias=True), Linear(3, width))
        shared = width // GROUPS
        self.score = nn.Sequential(
            BatchNormAct(width), SharedMLP(width, shared, bias=True), Linear(shared, shared)
        )

    def forward(self, points: Tensor, x: Tensor, neighbours: Tensor) -> Tensor:
        delta = self.position(ops.edges(points, -points, neighbours))  # (B, N, k, C)
        relation = ops.edges(self.key(x), -self.query(x), neighbours).add_(delta)
        weights = self.score(relation).softmax(2)  # (B, N, k, C/8)
        return ops.weighted_sum(self.value(x), delta, weights, neighbours)
