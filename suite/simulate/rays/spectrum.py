"""Echoes as a fine histogram of two-way path length, and from it their sum at any frequency.

A triangle spreads its echo over path length as a tent, and a piece of edge as a box. The histogram holds the
tent's second derivative or the box's first, which are a few impulses however long the piece is. Each impulse
is laid down as a cubic B-spline, whose effect the transform takes out again. So a piece is integrated
exactly, to 0.03 dB of aliasing.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suite.simulate.rays.surface import Floats
from suite.simulate.rays.vectors import inlined

BINS_A_WAVELENGTH = 24
_LEAST_SPREAD = 0.01  # in bins: impulses that fell together would be infinite
_BLOCK = 128


class Spectrum:
    """For paths from `shortest` to `longest`, at some wavenumbers. Its histograms are (bins, vv and hh)."""

    def __init__(self, wavenumbers: Floats, shortest: float, longest: float) -> None:
        self.bin = 2 * math.pi / wavenumbers.max() / BINS_A_WAVELENGTH
        self.wavenumber = math.sqrt(wavenumbers.min() * wavenumbers.max())
        self.start = shortest - 2 * BINS_A_WAVELENGTH * self.bin
        self.bins = _BLOCK * math.ceil(((longest - self.start) / self.bin + 4) / _BLOCK)
        turn = wavenumbers * self.bin
        self._within = np.exp(-1j * np.outer(np.arange(_BLOCK), turn)).view(np.float64)
        self._blocks = np.exp(-1j * np.outer(np.arange(0, self.bins, _BLOCK), turn))
        common = np.exp(-1j * wavenumbers * self.start) / np.sinc(turn / (2 * math.pi)) ** 4 / (2 * math.pi)
        self._weights = np.array([-1j * wavenumbers / -(turn**2), 1 / (1j * turn), 1 / -(turn**2)]) * common

    def empty(self) -> Floats:
        """The histograms of surfaces, of edges and of pairs of edges."""
        return np.zeros((3, self.bins, 2))

    def amplitudes(self, histograms: Floats) -> NDArray[np.complex128]:
        """(vv and hh, frequencies). A surface of weight w gives -jk·w/2π, and edges w/2π."""
        blocks = histograms.reshape(3, -1, _BLOCK, 2)
        used = np.flatnonzero(blocks.any((0, 2, 3)))
        rows = blocks[:, used].transpose(0, 3, 1, 2).reshape(-1, _BLOCK)
        sums = (rows @ self._within).view(np.complex128).reshape(3, 2, len(used), self._blocks.shape[1])
        return ((sums * self._blocks[used]).sum(2) * self._weights[:, None]).sum(0)


@inlined
def add_triangle(histogram: Any, a: float, b: float, c: float, vv: float, hh: float) -> None:
    """Its corners' paths are in bins from the start."""
    low, high = min(a, b, c), max(a, b, c)
    middle = a + b + c - low - high
    rise, fall = max(middle - low, _LEAST_SPREAD), max(high - middle, _LEAST_SPREAD)
    if middle - rise >= 1 and middle + fall < len(histogram) - 2:
        first, last = 2 / (rise * (rise + fall)), 2 / (fall * (rise + fall))
        _add_impulse(histogram, middle - rise, first * vv, first * hh)
        _add_impulse(histogram, middle, -(first + last) * vv, -(first + last) * hh)
        _add_impulse(histogram, middle + fall, last * vv, last * hh)


@inlined
def add_segment(histogram: Any, middle: float, spread: float, vv: float, hh: float) -> None:
    spread = max(spread, _LEAST_SPREAD)
    _add_impulse(histogram, middle - spread / 2, vv / spread, hh / spread)
    _add_impulse(histogram, middle + spread / 2, -vv / spread, -hh / spread)


@inlined
def add_parallelogram(histogram: Any, middle: float, one: float, other: float, vv: float, hh: float) -> None:
    """A pair of pieces, each of which spreads the path by so many bins."""
    one, other = max(one, _LEAST_SPREAD), max(other, _LEAST_SPREAD)
    vv, hh = vv / (one * other), hh / (one * other)
    for side in (-0.5, 0.5):
        _add_impulse(histogram, middle + side * (one + other), vv, hh)
        _add_impulse(histogram, middle + side * (one - other), -vv, -hh)


@inlined
def _add_impulse(histogram: Any, place: float, vv: float, hh: float) -> None:
    whole = int(place)
    t = place - whole
    u = 1 - t
    taps = (u * u * u / 6, 2 / 3 - t * t * (1 - t / 2), 2 / 3 - u * u * (1 - u / 2), t * t * t / 6)
    for tap in range(4):
        row = np.uint64(whole - 1 + tap)
        histogram[row, 0] += taps[tap] * vv
        histogram[row, 1] += taps[tap] * hh
