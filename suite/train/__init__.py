"""Training: the protocols, and the loop that follows one."""

from zoo.registry import register

register("protocol", "quick", "suite.train.protocols:quick", summary="AdamW, one cycle, 40 short epochs")
register(
    "protocol",
    "point-hrrp",
    "suite.train.protocols:point_hrrp",
    summary="Adam at three rates on the 16-fold set, until 20 epochs bring no gain",
    paper="Point-HRRP-Net",
)
register(
    "protocol",
    "msdp",
    "suite.train.protocols:msdp",
    summary="AdamW, cosine, 100 epochs, with zoom and shift",
    paper="MSDP-Net",
)
register(
    "protocol",
    "robust",
    "suite.train.protocols:robust",
    summary="AdamW, one cycle, 100 epochs, on views from other aspects and with sensors that fail",
    paper="this project",
)
