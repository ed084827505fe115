"""Simulated radar and LiDAR returns.

`bodies` makes a dataset from a `description` with the solver in `mom` and with `lidar`; `pec3` is one
such dataset. `ships` is a separate model, for targets thousands of wavelengths long.
"""

from importlib import import_module
from typing import Any

_HOMES = {"range_profiles": "range_profile", "scattering": "mom.solve", "simulate": "bodies"}


def __getattr__(name: str) -> Any:
    # On first use, so that the shipped data loads without Numba.
    if name not in _HOMES:
        raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
