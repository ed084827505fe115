"""The sizes that the solver takes."""

import math

import numpy as np
from numpy.typing import NDArray

from suite.data.range_profile import LIGHT_SPEED
from suite.simulate.body import Corners
from suite.simulate.mom.mesh import Mesh
from zoo.errors import require

MIN_WAVELENGTHS = 0.01
MAX_WAVELENGTHS = 200
MAX_RADIUS_WAVELENGTHS = 25
MAX_UNKNOWNS = 3_000


def wavenumber(frequency: float) -> float:
    return 2 * math.pi * frequency / LIGHT_SPEED


def check_size(corners: Corners, frequencies: NDArray[np.float64], refine: float = 1.0) -> None:
    """Refuse a body that is too many or too few wavelengths in size, before any work."""
    units = "Lengths are in metres and frequencies in hertz (4 GHz is 4e9)."
    require(
        frequencies.size and (np.isfinite(frequencies) & (frequencies > 0)).all(),
        f"A frequency must be a positive number. {units}",
    )
    low, high = frequencies.min(), frequencies.max()
    length, radius = np.linalg.norm(np.diff(corners, axis=0), axis=1).sum(), corners[:, 0].max()
    for what, size, limit in (
        ("length", length, MAX_WAVELENGTHS),
        ("radius", radius, MAX_RADIUS_WAVELENGTHS),
    ):
        require(
            size * high / LIGHT_SPEED <= limit,
            f"The profile's {what}, {size:g} m, is {size * high / LIGHT_SPEED:,.1f} wavelengths at "
            f"{high:g} Hz, past the solver's limit of {limit}. {units}",
        )
    require(
        length * low / LIGHT_SPEED >= MIN_WAVELENGTHS,
        f"The profile's length, {length:g} m, is {length * low / LIGHT_SPEED:.2g} wavelengths at {low:g} Hz, "
        f"below the solver's limit of {MIN_WAVELENGTHS}. {units}",
    )
    unknowns = Mesh(wavenumber(high) * corners, refine).unknowns
    require(
        unknowns <= MAX_UNKNOWNS,
        f"The profile needs {unknowns:,} unknowns at {high:g} Hz, past the solver's limit of "
        f"{MAX_UNKNOWNS:,}. Draw it with fewer edges, or lower the frequency.",
    )
