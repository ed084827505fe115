"""Simulated radar and LiDAR returns.

`bodies` makes a dataset from a `description` with the solver in `mom` and with `lidar`; `pec3` is one
such dataset. `ships` is a separate model, for targets thousands of wavelengths long.
"""

from importlib import import_module
from typing import Any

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

_HOMES = {
    "range_profiles": "data.range_profile",
    "scattering": "simulate.mom.solve",
    "simulate": "simulate.bodies",
}


def __getattr__(name: str) -> Any:
    # On first use, so that the shipped data loads without Numba.
    if name not in _HOMES:
        raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
    return getattr(import_module(f"suite.{_HOMES[name]}"), name)
