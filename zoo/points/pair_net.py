"""PairNet, this project's own: a network on pairs of surface patches, which no rotation changes.

A pair is described by its length and the angles between its two normals and the line that joins them,
after the point pair features of Drost et al. 2010. Patches are spread by farthest-point sampling, so the
surface that faces the sensor, where most returns are, counts for no more than the rest.
"""

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from zoo import ops
from zoo.layers import Readout, SharedMLP
from zoo.layers.surface import patches

FEATURES = 8


class PairNet(nn.Module):
    """Each of the first `anchors` of `centres` patches is paired with them all, and becomes a token."""

    def __init__(self, centres: PositiveInt = 64, anchors: PositiveInt = 24, width: PositiveInt = 48) -> None:
        super().__init__()
        self.centres, self.anchors, self.out_dim = centres, anchors, 128
        self.on_pairs = SharedMLP(FEATURES, 32, width)
        self.on_anchors = SharedMLP(2 * width, self.out_dim, self.out_dim)

    def forward(self, points: Tensor) -> Tensor:  # (B, N, 3)
        with ops.accounted_for():  # a few products of 3-vectors, under 0.5% of the count
            described = self.describe_pairs(points)
        pairs = self.on_pairs(described)  # (B, anchors, centres, width)
        return self.on_anchors(torch.cat([pairs.mean(2), ops.group_max(pairs)], 2))

    def head(self, num_classes: int) -> nn.Module:
        return Readout(self.out_dim, num_classes)

    @torch.no_grad()
    def describe_pairs(self, points: Tensor) -> Tensor:
        centres = ops.gather(points, ops.farthest_points(points, self.centres))
        across, _, roughness = patches(points, centres)
        own = slice(self.anchors)
        line = centres[:, None] - centres[:, own, None]  # (B, anchors, centres, 3)
        length = line.norm(dim=3, keepdim=True)
        line = line / (length + 1e-6)
        # The line's part along each normal.
        first, second = line @ across[:, own], (line.transpose(1, 2) @ across).transpose(1, 2)
        alike = across[:, own].flatten(2) @ across.flatten(2).mT
        span = length.amax((1, 2), keepdim=True) + 1e-6
        features = [
            (length / span)[..., 0],
            *((part * line).sum(3).clamp_min(1e-4).sqrt() for part in (first, second)),
            (first * second).sum(3),
            alike,
            (1 - alike).clamp_min(1e-4).sqrt(),
            *(
                each.clamp_min(1e-4).sqrt().expand_as(alike)
                for each in (roughness[:, own, None], roughness[:, None])
            ),
        ]
        return torch.stack(features, 3)
