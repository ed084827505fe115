"""Datasets: what they are, where they come from, and how they are split and augmented."""

from zoo.registry import register

register(
    "data",
    "mstar",
    "suite.data.mstar:mstar",
    summary="Ten ground vehicles from real radar, derived from MSTAR by Edwyn Brient; downloaded once",
)
