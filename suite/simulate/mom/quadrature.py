"""Integration rules: along an element, and around the axis towards the Green function's peak."""

import functools
import math

import numpy as np
from numpy.typing import NDArray

MAX_GAUSS = 16
DEPTHS = 14


@functools.cache
def gauss(count: int) -> NDArray[np.float64]:
    """Gauss-Legendre points and weights on [0, 1], as (2, count)."""
    x, weight = np.polynomial.legendre.leggauss(count)
    return np.array([(x + 1) / 2, weight / 2])


def gauss_table() -> NDArray[np.float64]:
    """`gauss(count)` for each count, padded into one array for compiled code."""
    table = np.zeros((MAX_GAUSS + 1, 2, MAX_GAUSS))
    for count in range(1, MAX_GAUSS + 1):
        table[count, :, :count] = gauss(count)
    return table


def azimuth_rules(radius: float, modes: range) -> tuple[NDArray[np.generic], ...]:
    """Rules for ∫ f(α) cos(nα) dα / 4π round a circle, for n from one below `modes` to one above.

    Each depth cuts the panel at α = 0 to a quarter. Returns, by depth, that panel's width, the number
    of points, 4 sin²(α/2) at them, and their weights (points, n).
    """
    bandwidth = modes.stop + radius
    widths = min(4 / bandwidth, 0.5) / 4.0 ** np.arange(DEPTHS)
    panels = [_panel(widths[0], math.pi, int(bandwidth * math.pi / 4) + 10)]
    counts = panels[0].shape[1] + 6 * np.arange(1, DEPTHS + 1)
    chords = np.zeros((DEPTHS, counts[-1]))
    weights = np.zeros((DEPTHS, counts[-1], len(modes) + 2))
    orders = np.arange(modes.start - 1, modes.stop + 1)
    for depth, (width, count) in enumerate(zip(widths, counts, strict=True)):
        angle, weight = np.concatenate([*panels, _panel(0, width, 6)], axis=1)
        chords[depth, :count] = 4 * np.sin(angle / 2) ** 2
        weights[depth, :count] = weight[:, None] * np.cos(angle[:, None] * orders) / (2 * math.pi)
        panels.append(_panel(width / 4, width, 6))
    return widths, counts, chords, weights


def _panel(start: float, end: float, count: int) -> NDArray[np.float64]:
    return gauss(count) * (end - start) + [[start], [0]]
