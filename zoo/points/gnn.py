"""torch-geometric's convolutions on the graph of each point's nearest neighbours.

gcn: Kipf and Welling, ICLR 2017. sage: Hamilton et al., NeurIPS 2017. gat: Veličković et al., ICLR 2018.
gin: Xu et al., ICLR 2019. transformer: Shi et al., IJCAI 2021. point: Qi et al., NeurIPS 2017.

Chosen here: one graph for all layers, built in space; a residual block around each convolution; and tokens
that join every block's output.

Fey and Lenssen, "Fast Graph Representation Learning with PyTorch Geometric", arXiv:1903.02428, 2019.
"""

from typing import Literal

import torch
from pydantic import PositiveInt
from torch import Tensor, nn
from torch_geometric.nn import GATConv, GCNConv, GINConv, PointNetConv, SAGEConv, TransformerConv

from zoo import ops
from zoo.errors import require
from zoo.layers import BatchNormAct, SharedMLP
from zoo.ops.neighbours import row_numbers

Conv = Literal["gat", "gcn", "sage", "gin", "transformer", "point"]


class GNN(nn.Module):
    """`heads` are those of gat and transformer."""

    def __init__(
        self,
        conv: Conv = "gat",
        width: PositiveInt = 64,
        depth: PositiveInt = 3,
        k: PositiveInt = 16,
        heads: PositiveInt = 4,
    ) -> None:
        super().__init__()
        divides = width % heads == 0 or conv not in ("gat", "transformer")
        require(divides, f"heads must divide the width {width}, and {heads} does not.")
        self.conv, self.k, self.out_dim = conv, k, depth * width
        self.embed = SharedMLP(3, width)
        self.convs = nn.ModuleList(_convolution(conv, width, heads) for _ in range(depth))
        self.norms = nn.ModuleList(BatchNormAct(width) for _ in range(depth))

    def forward(self, points: Tensor) -> Tensor:  # (B, N, 3)
        # The batch is one graph of B·N nodes. Each is among its own neighbours, so no layer adds loops.
        sources = row_numbers(ops.knn(points, self.k), points.shape[1]).flatten(0, 1)
        targets = torch.arange(sources.shape[0], device=points.device)[:, None].expand_as(sources)
        edges, places = torch.stack([sources, targets]).flatten(1), points.flatten(0, 1)  # (2, B·N·k)
        x, levels = self.embed(places), []
        for conv, norm in zip(self.convs, self.norms, strict=True):
            if self.conv == "gat":  # each node's two scores, which the count would take for pooling
                ops.declare_macs("elementwise", 2 * x.numel())
            x = norm(conv(x, places, edges) if self.conv == "point" else conv(x, edges), skip=x)
            levels.append(x)
        return torch.cat(levels, 1).unflatten(0, points.shape[:2])  # (B, N, depth·width)


def _convolution(name: Conv, width: int, heads: int) -> nn.Module:
    def mlp(inputs: int) -> nn.Module:
        return nn.Sequential(SharedMLP(inputs, width), nn.Linear(width, width))

    match name:
        case "gat":
            return GATConv(width, width // heads, heads, add_self_loops=False)
        case "gcn":
            return GCNConv(width, width, add_self_loops=False)
        case "sage":
            return SAGEConv(width, width)
        case "gin":
            return GINConv(mlp(width))
        case "transformer":
            return TransformerConv(width, width // heads, heads)
        case "point":
            return PointNetConv(SharedMLP(width + 3, width), nn.Linear(width, width), add_self_loops=False)
