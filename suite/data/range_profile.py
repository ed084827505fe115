"""Stepped-frequency sweeps to range profiles."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from zoo.errors import require

LIGHT_SPEED = 299_792_458.0


def range_profiles(sweeps: ArrayLike, cells: int) -> NDArray[np.float64]:
    """Complex sweeps (..., F), evenly spaced in rising frequency -> magnitudes (..., cells)."""
    return np.abs(complex_profiles(sweeps, cells))


def complex_profiles(sweeps: ArrayLike, cells: int) -> NDArray[np.complex128]:
    """`range_profiles` with their phase.

    Time runs as exp(+jωt). The phase centre lands in cell `cells // 2` and what is nearer to the radar
    in lower cells; the cells span c / (2 · step). A point scatterer's peak is its amplitude.
    """
    sweeps = np.asarray(sweeps)
    count = sweeps.shape[-1]
    require(count >= 2, f"A range profile needs at least 2 frequencies, but the sweep has {count}.")
    require(cells >= count, f"{count} frequencies need at least {count} cells, not {cells}.")
    window = np.hamming(count)
    echoes = np.fft.ifft(sweeps * (window / window.sum()), cells, norm="forward")
    return np.fft.fftshift(echoes, axes=-1)
