"""What point networks do with groups of neighbours, without copying more than they must."""

import torch
from torch import Tensor, nn

from zoo import ops

_FEWEST_CENTRES = 4  # so that a small cloud still gives a sequence of tokens


def thin(points: Tensor, ratio: int) -> Tensor:
    """The indices (B, M) of one in `ratio` of the points (B, N, 3), by farthest-point sampling."""
    return ops.farthest_points(points, max(int(points.shape[1]) // ratio, _FEWEST_CENTRES))


class OffsetLinear(nn.Linear):
    """W·[pⱼ − pᵢ, fⱼ] for each neighbour j of each centre i, as a term of j plus a term of i.

    The products are taken once a point, not once an edge. `ops.neighbour_max` takes the two terms.
    """

    def __init__(self, width: int, out: int, bias: bool = False) -> None:
        super().__init__(3 + width, out, bias)

    def forward(  # type: ignore[override]
        self, points: Tensor, features: Tensor | None, centres: Tensor, neighbours: Tensor
    ) -> tuple[Tensor, Tensor]:
        """(B, N, 3), (B, N, width), (B, M, 3) and (B, M, k) -> (B, N, out) and (B, M, out)."""
        inputs = points if features is None else torch.cat([points, features], 2)
        executed = (inputs.numel() + centres.numel()) * self.out_features
        ops.declare_macs("linear", neighbours.numel() * self.weight.numel() - executed, executed=0)
        return ops.linear(inputs, self.weight, self.bias), ops.linear(centres, -self.weight[:, :3])


class PooledLayer(nn.Module):
    """Linear, batch norm and ReLU, then the max over each group: (..., k, width) -> (..., out)."""

    def __init__(self, width: int, out: int) -> None:
        super().__init__()
        self.linear, self.norm = nn.Linear(width, out), nn.BatchNorm1d(out)

    def forward(self, groups: Tensor) -> Tensor:
        return ops.linear_max(groups.flatten(0, -3), self.linear, self.norm, 0.0).view(*groups.shape[:-2], -1)
