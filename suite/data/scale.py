"""Whether profiles are linear amplitudes or dB, and the way from one to the other."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from suite.data.recipe import Levels, Scale

_DB_SPAN = (10, 400)  # from a profile's floor to its peak
_DB_SPREAD = 2.5  # receiver noise alone has a standard deviation of 5.6 dB, and standardised data one of 1


def infer_scale(hrrp: NDArray[Any]) -> Scale:
    """The scale of (N, C, L) where nobody states it. Dataset hashes depend on it, so it must not change."""
    if hrrp.dtype.kind == "c":
        return "linear"
    rows = _some_rows(hrrp)
    middles = np.median(rows, 1, keepdims=True)
    middle, peak, span = (np.median(x) for x in (middles, rows.max(1), np.ptp(rows, axis=1)))
    if not _DB_SPAN[0] <= span <= _DB_SPAN[1]:
        return "linear" if rows.min() >= 0 and not _is_logarithmic(rows) else "unknown"
    # Whatever its level, noise in dB has its lower quartile 3.8 dB below its median, and a long tail of
    # fades: its 3rd percentile is 3.6 times as far down, against 2.2 times for amplitudes.
    fade, quartile = -np.quantile(rows - middles, (0.03, 0.25))
    if 2.5 <= quartile <= 6 and fade > 3.1 * quartile and (rows.min() < 0 or _is_logarithmic(rows)):
        # Amplitudes come down to zero too, so profiles that do are not surely in dB.
        return "db" if rows.min() < 0 or np.median(rows.min(1)) > middle / 4 else "unknown"
    if rows.min() >= 0:
        return "linear" if middle <= peak / 5 or 0.65 * middle < fade < 2.6 * quartile else "unknown"
    spread = np.median(rows.std(1))
    return "db" if spread >= _DB_SPREAD and middle < -spread / 2 else "unknown"


def to_scale(hrrp: NDArray[Any], scale: Scale) -> NDArray[Any]:
    """Amplitudes from dB, or dB from amplitudes, where an exact zero becomes the sample's lowest value."""
    if scale == "linear":
        return 10 ** ((hrrp - hrrp.max((1, 2), keepdims=True)) / 20)  # a model ignores the gain
    amplitude = np.abs(hrrp)
    floor = amplitude.min((1, 2), keepdims=True, where=amplitude > 0, initial=np.finfo(np.float32).max)
    return 20 * np.log10(np.maximum(amplitude, floor))


def levels_of(hrrp: NDArray[Any], among: NDArray[np.int64] | None = None) -> Levels:
    rows = _some_rows(hrrp, among)
    middle, span = (np.quantile(x, (0.01, 0.99)).tolist() for x in (np.median(rows, 1), np.ptp(rows, axis=1)))
    return Levels(median=middle, span=span)


def lies_within(hrrp: NDArray[Any], levels: Levels) -> bool:
    """Whether most profiles lie about where those that gave `levels` did."""
    rows, slack = _some_rows(hrrp), sum(levels.span) / 16
    middle, span = np.median(rows, 1), np.ptp(rows, axis=1)
    placed = (levels.median[0] - slack <= middle) & (middle <= levels.median[1] + slack)
    return bool((placed & (levels.span[0] / 2 <= span) & (span <= 2 * levels.span[1])).mean() > 0.5)


def _is_logarithmic(rows: NDArray[np.float64]) -> bool:
    """Whatever their gain and offset: the median stands well above the floor, with a long tail of fades."""
    spans = np.ptp(rows, axis=1, keepdims=True)
    rows = (rows - np.median(rows, 1, keepdims=True)) / (spans + (spans == 0))
    fade, quartile = -np.quantile(rows, (0.03, 0.25))
    return bool(rows.size >= 1000 and np.median(rows.min(1)) < -0.2 and fade > 2.8 * quartile)


def _some_rows(hrrp: NDArray[Any], among: NDArray[np.int64] | None = None) -> NDArray[np.float64]:
    most = min(1024, 1 + 2**20 // hrrp[0].size)
    among = np.arange(len(hrrp)) if among is None else among
    rows = hrrp[among[np.unique(np.linspace(0, len(among) - 1, most).astype(int))]]
    return (np.abs(rows) if rows.dtype.kind == "c" else rows).reshape(len(rows), -1).astype(np.float64)
