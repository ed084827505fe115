"""Fusers: two token sequences of width `dim` -> (B, out_dim). Imported on first use."""

from zoo.registry import register

register(
    "fuse",
    "bica",
    "zoo.fusers.attention:BiCrossAttention",
    summary="Each modality attends to the other, in three post-norm layers",
    paper="Point-HRRP-Net",
)
register("fuse", "concat", "zoo.fusers.pooled:Concat", summary="Mean-pooled features, side by side")
