"""Point encoders: (B, N, 3) -> (B, T, out_dim). One file an architecture, imported on first use."""

from zoo.registry import register

register(
    "pc",
    "dgcnn",
    "zoo.points.dgcnn:DGCNN",
    summary="EdgeConv on neighbour graphs rebuilt in feature space",
    paper="Wang et al. 2019",
)
