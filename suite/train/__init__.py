"""Training: the protocols and losses, and the loop that follows one."""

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
for _name, _target, _summary, _paper, _space in (
    ("weighted", "Weighted", "Cross-entropy in which every class counts alike", "", ""),
    ("focal", "Focal", "Easy samples count for less", "Lin et al. 2017", "gamma=0.5..4.0"),
    ("centre", "Centre", "Features are drawn to their class's centre", "Wen et al. 2016", "weight=1e-4..0.1"),
    ("arcface", "ArcFace", "A margin on the angle to the class", "Deng et al. 2019", "margin=0.1..0.6"),
    (
        "supcon",
        "SupervisedContrastive",
        "Supervised contrast in a batch",
        "Khosla et al. 2020",
        "weight=0.05..2.0",
    ),
):
    register("loss", _name, f"suite.train.losses:{_target}", summary=_summary, paper=_paper, space=_space)
