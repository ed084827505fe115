"""EdgeConv (Wang et al. 2019) without the edge tensor."""

from torch import Tensor, nn

from zoo import ops


class EdgeConv(nn.Module):
    """max over neighbours j of LeakyReLU(BN(W·[xⱼ − xᵢ, xᵢ])): (B, N, C) -> (B, N, out).

    W·[xⱼ − xᵢ, xᵢ] = W₁xⱼ + (W₂ − W₁)xᵢ, so the product is taken once a point, not once an edge.
    """

    def __init__(self, width: int, out: int, slope: float = 0.2) -> None:
        super().__init__()
        self.edge = nn.Linear(2 * width, out, bias=False)
        self.norm = nn.BatchNorm1d(out)
        self.slope = slope

    def forward(self, x: Tensor, neighbours: Tensor) -> Tensor:
        """`neighbours` is (B, N, k), as `ops.knn` gives."""
        on_offset, on_centre = self.edge.weight.chunk(2, dim=1)
        saved_edges = neighbours.numel() - x.shape[0] * x.shape[1]
        ops.declare_macs("linear", saved_edges * self.edge.weight.numel(), executed=0)
        source, centre = ops.linear(x, on_offset), ops.linear(x, on_centre - on_offset)
        return ops.neighbour_max(source, centre, neighbours, self.norm, self.slope)
