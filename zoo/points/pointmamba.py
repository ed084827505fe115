"""PointMamba: Mamba blocks on patches in the order of a space-filling curve.

`size=full` is the published network. The default is a small one of our choosing, at the cost that the
Point-HRRP-Net paper lists for it. Neither is pretrained or uses stochastic depth. The Hilbert curves
run through a 32³ grid over the cloud's cube; centres in one cell keep their sampling order.

Liang, Zhou, Xu, Zhu, Zou, Ye, Tan and Bai, "PointMamba: A Simple State Space Model for Point Cloud Analysis",
    NeurIPS 2024.
"""

from typing import Literal

import torch
from torch import Tensor, nn

from zoo import ops
from zoo.layers import BatchNormAct, Linear, Mamba, MeanPool, MLPHead, SharedMLP

SIZES = {  # centres, neighbours, the first width of the groups' PointNet, the tokens' width, blocks
    "small": (32, 16, 64, 128, 4),
    "full": (64, 32, 128, 384, 12),
}
GRID_BITS = 5


class PointMamba(nn.Module):
    curve: Tensor

    def __init__(self, size: Literal["small", "full"] = "small") -> None:
        super().__init__()
        self.centres, self.k, hidden, self.out_dim, depth = SIZES[size]
        dim = self.out_dim
        self.embed = GroupEncoder(hidden, dim)
        self.position = nn.Sequential(Linear(3, 128), nn.GELU(), Linear(128, dim))
        # The order indicator: one scale and shift for each of the two curves.
        self.scale = nn.Parameter(1 + 0.02 * torch.randn(2, 1, dim))
        self.shift = nn.Parameter(0.02 * torch.randn(2, 1, dim))
        self.blocks = nn.ModuleList()
        for _ in range(depth):
            mixer = Mamba(dim)
            mixer.out_proj.weight.data /= depth**0.5  # as in GPT-2: the residual sum starts at one size
            self.blocks.append(nn.Sequential(nn.LayerNorm(dim), mixer))
        self.norm = nn.LayerNorm(dim)
        self.register_buffer("curve", hilbert_curve(GRID_BITS), persistent=False)

    def forward(self, points: Tensor) -> Tensor:  # (B, N, 3)
        centres = ops.gather(points, ops.farthest_points(points, self.centres))  # (B, G, 3)
        groups = ops.gather(points, ops.knn(points, self.k, centres)) - centres[:, :, None]
        orders = self._orders(centres)  # (B, 2, G)
        x = ops.gather(self.embed(groups), orders) * self.scale + self.shift
        x = (x + ops.gather(self.position(centres), orders)).flatten(1, 2)
        for block in self.blocks:
            x = x + block(x)
        return self.norm(x)  # (B, 2G, out_dim)

    def head(self, num_classes: int) -> nn.Module:
        return MLPHead(MeanPool(), self.out_dim, 256, 256, num_classes)

    def _orders(self, centres: Tensor) -> Tensor:
        """The centres along the Hilbert curve, and along its transpose, which swaps x and y."""
        side, count = 2**GRID_BITS, centres.shape[1]
        x, y, z = ((centres + 0.5) * side).long().clamp(0, side - 1).unbind(2)
        place = torch.stack([self.curve[x, y, z], self.curve[y, x, z]], 1)
        return (place * count + torch.arange(count, device=centres.device)).argsort(2)  # no ties are left


class GroupEncoder(nn.Module):
    """The small PointNet that makes a token of each group: (B, G, k, 3) -> (B, G, out)."""

    def __init__(self, hidden: int, out: int) -> None:
        super().__init__()
        self.first = nn.Sequential(SharedMLP(3, hidden, bias=True), Linear(hidden, 2 * hidden))
        self.joint = nn.Linear(4 * hidden, 4 * hidden)
        self.second = nn.Sequential(BatchNormAct(4 * hidden), Linear(4 * hidden, out))

    def forward(self, groups: Tensor) -> Tensor:
        x = self.first(groups)
        pooled = ops.group_max(x)[:, :, None]
        # `joint` acts on [pooled, x], whose first half is the same throughout a group.
        on_pooled, on_point = self.joint.weight.chunk(2, dim=1)
        ops.declare_macs("linear", (x.numel() - pooled.numel()) * self.joint.out_features, executed=0)
        x = ops.linear(x, on_point) + ops.linear(pooled, on_pooled, self.joint.bias)
        return ops.group_max(self.second(x))


def hilbert_curve(bits: int) -> Tensor:
    """The place along a Hilbert curve of each cell of a cube of side 2^bits (Skilling 2004)."""
    axes = [axis.clone() for axis in torch.meshgrid([torch.arange(2**bits)] * 3, indexing="ij")]
    for level in range(bits - 1, 0, -1):  # undo each level's reflections and exchanges, coarse to fine
        below = 2**level - 1
        for axis in axes:
            upper = (axis >> level & 1).bool()
            exchange = torch.where(upper, 0, (axes[0] ^ axis) & below)
            axes[0] ^= torch.where(upper, below, exchange)
            axis ^= exchange
    place = torch.zeros_like(axes[0])
    for level in range(bits - 1, -1, -1):  # the interleaved bits are the Gray code of the place
        for axis in axes:
            place = place << 1 | (place ^ axis >> level) & 1
    return place
