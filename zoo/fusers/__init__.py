"""Fusers: two token sequences of width `dim` -> (B, out_dim). Imported on first use."""

from zoo.registry import register

register(
    "fuse",
    "bica",
    "zoo.fusers.attention:BiCrossAttention",
    summary="Each modality attends to the other, in three post-norm layers",
    paper="Point-HRRP-Net",
    space="depth=1..4,heads=2+4+8",
)
register("fuse", "concat", "zoo.fusers.pooled:Concat", summary="Mean-pooled features, side by side")
register("fuse", "add", "zoo.fusers.pooled:Add", summary="Sum of the mean-pooled features")
register("fuse", "product", "zoo.fusers.pooled:Product", summary="Product of the mean-pooled features")
register(
    "fuse", "gating", "zoo.fusers.pooled:Gating", summary="A learned gate between the mean-pooled features"
)
register(
    "fuse",
    "self-attention",
    "zoo.fusers.attention:SelfAttention",
    summary="Self-attention over both sequences joined",
    paper="Vaswani et al. 2017",
    space="depth=1..4,heads=2+4+8",
)
register(
    "fuse",
    "linear-attention",
    "zoo.fusers.attention:LinearAttention",
    summary="Bi-CA with the kernel elu + 1 in place of the softmax",
    paper="Katharopoulos et al. 2020",
    space="depth=1..4,heads=2+4+8",
)
register(
    "fuse",
    "efficient-attention",
    "zoo.fusers.attention:EfficientAttention",
    summary="Bi-CA with separate softmaxes on queries and keys",
    paper="Shen et al. 2021",
    space="depth=1..4,heads=2+4+8",
)
register(
    "fuse",
    "bi-mamba",
    "zoo.fusers.bi_mamba:BiMamba",
    summary="Mamba scans both ways over both sequences joined",
    paper="Point-HRRP-Net",
    approximate=True,
    space="depth=1..4",
)
register(
    "fuse",
    "experts",
    "zoo.fusers.experts:Experts",
    summary="Each modality classifies alone and the logits are added, so either may be missing",
    paper="this project",
    space="hrrp_weight=0.1..2.0",
)
