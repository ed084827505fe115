"""Temporal heads: the features of consecutive frames (B, T, dim) -> (B, out_dim). Imported on first use."""

from zoo.registry import register

register("temporal", "mean", "zoo.temporal.mean:Mean", summary="The frames' mean, which ignores their order")
register(
    "temporal",
    "gru",
    "zoo.temporal.gru:Gru",
    summary="Gated recurrent units over the frames",
    paper="Cho et al. 2014",
    space="hidden=32+64+128",
)
register(
    "temporal",
    "transformer",
    "zoo.temporal.transformer:Transformer",
    summary="Self-attention over the frames, with their positions",
    paper="Vaswani et al. 2017",
    space="depth=1..3",
)
register(
    "temporal",
    "mamba",
    "zoo.temporal.mamba:MambaHead",
    summary="Selective state-space blocks over the frames",
    paper="Gu and Dao 2023",
    space="depth=1..3",
)
