"""Point encoders: (B, N, 3) -> (B, T, out_dim). One file an architecture, imported on first use."""

from zoo.registry import register

register(
    "pc",
    "dgcnn",
    "zoo.points.dgcnn:DGCNN",
    summary="EdgeConv on neighbour graphs rebuilt in feature space",
    paper="Wang et al. 2019",
    space="k=8..32",
)
register(
    "pc",
    "pointnet",
    "zoo.points.pointnet:PointNet",
    summary="A shared MLP on each point, with learned input and feature transforms",
    paper="Qi et al. 2017",
    space="regulariser=1e-4..1e-2",
)
register(
    "pc",
    "pointnet2",
    "zoo.points.pointnet2:PointNet2",
    summary="PointNet++: small PointNets on balls of growing radius",
    paper="Qi et al. 2017",
)
register(
    "pc",
    "pointmlp",
    "zoo.points.pointmlp:PointMLP",
    summary="Residual MLPs on normalised neighbourhoods",
    paper="Ma et al. 2022",
    space="k=12..32",
)
register(
    "pc",
    "point-transformer",
    "zoo.points.point_transformer:PointTransformer",
    summary="Vector attention over each point's neighbours",
    paper="Zhao et al. 2021",
)
register(
    "pc",
    "pointmamba",
    "zoo.points.pointmamba:PointMamba",
    summary="Mamba blocks on local patches, ordered along Hilbert curves",
    paper="Liang et al. 2024",
)
register(
    "pc",
    "pair-net",
    "zoo.points.pair_net:PairNet",
    summary="An MLP on pairs of surface patches, which no rotation changes",
    paper="this project",
    space="width=32+48+96",
)
register(
    "pc",
    "gnn",
    "zoo.points.gnn:GNN",
    summary="Graph convolutions on nearest neighbours: gat, gcn, sage, gin, transformer or point",
    paper="Fey and Lenssen 2019",
    space="width=32+64+128,depth=2..4,k=8..24",
)
