"""Datasets: what they are, where they come from, and how they are split and augmented."""

from zoo.registry import register

register(
    "data",
    "pec3",
    "suite.simulate.pec3:pec3",
    summary="Cone, cylinder and cone-cylinder at 4-8 GHz, with LiDAR clouds",
    paper="Point-HRRP-Net",
)
register(
    "data",
    "ships8",
    "suite.simulate.ships.ships8:ships8",
    summary="Eight ships of 60-250 m at 9 GHz, with LiDAR clouds",
    paper="MSDP-Net",
)
