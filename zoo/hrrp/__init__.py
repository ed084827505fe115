"""HRRP encoders: (B, C, L) -> (B, T, out_dim). One file an architecture, imported on first use."""

from zoo.registry import register

register(
    "hrrp",
    "cnn-transformer",
    "zoo.hrrp.cnn_transformer:CnnTransformer",
    summary="CNN and Transformer on the profile and on its spectrum",
    paper="Point-HRRP-Net",
)
register(
    "hrrp",
    "conformer",
    "zoo.hrrp.conformer:Conformer",
    summary="Self-attention and convolution between half feed-forwards",
    paper="Gulati et al. 2020",
)
