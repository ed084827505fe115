"""The sizes, in wavelengths, between which rays are right and affordable."""

import numpy as np

from suite.data.range_profile import LIGHT_SPEED
from suite.runtime.progress import console
from suite.simulate.rays.surface import Floats, Surface
from zoo.errors import require

FEWEST_WAVELENGTHS, MOST_WAVELENGTHS, MOST_SQUARE_WAVELENGTHS = 5, 3_000, 1_000_000
MAX_FREQUENCIES = 4_096


def check_size(surface: Surface, frequencies: Floats) -> None:
    count = len(frequencies)
    require(1 <= count <= MAX_FREQUENCIES, f"Give from 1 to {MAX_FREQUENCIES:,} frequencies, not {count:,}.")
    require(
        np.isfinite(frequencies).all() and frequencies.min() >= 1e5,
        f"Frequencies are in hertz, from 1e5 up, as in 10e9. {frequencies.min():g} is not one.",
    )
    wavelength = LIGHT_SPEED / frequencies.max()
    across, area = surface.diagonal / wavelength, surface.areas.sum() / wavelength**2
    require(
        across <= MOST_WAVELENGTHS and area <= MOST_SQUARE_WAVELENGTHS,
        f"The mesh is {surface.diagonal:,.5g} m across. At {frequencies.max():g} Hz that is {across:,.0f} "
        f"wavelengths, with an area of {area:,.0f} square wavelengths. The limits are "
        f"{MOST_WAVELENGTHS:,} and {MOST_SQUARE_WAVELENGTHS:,}. If its units are millimetres, set "
        "the scale to 0.001.",
    )


def warn_if_small(surface: Surface, frequencies: Floats, name: str) -> None:
    across = np.ptp(surface.vertices, axis=0).max() * frequencies.min() / LIGHT_SPEED
    if across < FEWEST_WAVELENGTHS:
        console.print(
            f"Warning: {name} is only {across:.2g} wavelengths across at {frequencies.min():g} Hz. Rays need "
            f"about {FEWEST_WAVELENGTHS} or more, so its echo may be several dB off.",
            soft_wrap=True,
        )
