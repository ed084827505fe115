"""Simulated radar and LiDAR returns.

There are two solvers: `mom` for bodies of revolution, and `rays` for meshes. `bodies` makes a dataset from a
`description` with them and with `lidar`; `pec3` is one such dataset. `sats` builds its own meshes. `ships` is
a separate model, for targets thousands of wavelengths long.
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
register(
    "data",
    "sats12",
    "suite.simulate.sats.sats12:sats12",
    summary="Twelve types of tumbling spacecraft at 8-12 GHz, with sparse LiDAR clouds",
)

_HOMES = {
    "mesh_scattering": "simulate.rays.solve",
    "range_profiles": "data.range_profile",
    "scattering": "simulate.mom.solve",
    "simulate": "simulate.bodies",
}


def __getattr__(name: str) -> Any:
    # On first use, so that the shipped data loads without Numba.
    if name not in _HOMES:
        raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
    return getattr(import_module(f"suite.{_HOMES[name]}"), name)
