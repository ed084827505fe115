"""Datasets: what they are, where they come from, and how they are split and augmented."""

from zoo.registry import register

register(
    "data",
    "mstar",
    "suite.data.mstar:mstar",
    summary="Ten ground vehicles from real radar, derived from MSTAR by Edwyn Brient; downloaded once",
)
for _name, _target, _summary in (
    ("angle", "by_angle", "As angle:9. Each block of that many degrees of aspect is cut 5:2:2"),
    ("random", "at_random", "70/15/15 within each class"),
    ("given", "as_given", "The data's own"),
    ("kfold", "in_folds", "As kfold:5. Stratified folds that test each row once"),
    ("by", "by_column", "As by:elevation=15 or by:snr=0..10. Those rows are the test side"),
):
    register("split", _name, f"suite.data.splits.kinds:{_target}", summary=_summary)
