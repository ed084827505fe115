"""Samples as vectors whose distances ignore what a model's input step does: gain, offset, order of points."""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suite.data.views import Index

Floats = NDArray[np.floating[Any]]
WIDTH = 27  # of a sketch. Stored runs hold sketches, so nothing here may change without a new run format
_WAVES = 64
_WAVENUMBER = 3  # radians for a cloud's RMS radius: another scan differs, and a little jitter does not


def features(key: str, values: NDArray[Any]) -> Floats:
    """Profiles standardised, or (`key` "points") clouds as fixed plane waves' means over their points."""
    if key == "points":
        centred = values - values.mean(1, keepdims=True)
        scaled = _unit(centred).reshape(-1, 3) * np.float32(_WAVENUMBER * np.sqrt(values.shape[1]))
        waves = _fixed_normals(4, _WAVES)
        return np.cos(scaled @ waves[:3] + 7 * waves[3]).reshape(len(values), -1, _WAVES).mean(1)
    rows = (np.abs(values) if values.dtype.kind == "c" else values).reshape(len(values), -1)
    return _unit(rows - rows.mean(1, keepdims=True))


def sketch(key: str, values: NDArray[Any], rows: Index | None = None, width: int = WIDTH) -> Floats:
    """(rows, width): a fixed random projection of the features, which nearly keeps their distances."""
    rows = np.arange(len(values)) if rows is None else rows
    sketches = np.empty((len(rows), width), np.float32)
    step = 1 + 2**18 // values[0].size // (1 + 15 * (key == "points"))
    for start in range(0, len(rows), step):
        some = features(key, values[rows[start : start + step]])
        if width > WIDTH and some.shape[1] <= width:  # they fit as they are
            sketches[start : start + step] = np.pad(some, [(0, 0), (0, width - some.shape[1])])
        else:
            sketches[start : start + step] = some @ _fixed_normals(some.shape[1], width) / np.sqrt(width)
    return sketches


def _unit(values: Floats) -> Floats:
    """Each sample at length 1. Echoes in watts would underflow if they were squared as they are."""
    rows = values.reshape(len(values), -1)
    peak = np.maximum(rows.max(1), -rows.min(1))[:, None]
    rows = rows / (peak + (peak == 0))
    return (rows / np.sqrt(np.vecdot(rows, rows)[:, None] + (peak == 0))).reshape(values.shape)


@functools.lru_cache(8)
def _fixed_normals(*shape: int) -> Floats:
    return np.random.RandomState(0).standard_normal(shape).astype(np.float32)
