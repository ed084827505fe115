"""Samples as vectors whose distances ignore what a model's input step does: gain, offset, order of points."""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
WIDTH = 27  # of a sketch. Stored runs hold sketches, so nothing here may change without a new run format
_WAVES = 64
_WAVENUMBER = 3  # radians for a cloud's RMS radius: another scan differs, and a little jitter does not


def features(key: str, values: NDArray[Any]) -> Floats:
    """Profiles standardised, or (`key` "points") clouds as the means of fixed plane waves over their points."""
    if key == "points":
        centred = values - values.mean(1, keepdims=True)
        scaled = _unit(centred).reshape(-1, 3) * np.float32(_WAVENUMBER * np.sqrt(values.shape[1]))
        waves = _fixed_normals(4, _WAVES)
        return np.cos(scaled @ waves[:3] + 7 * waves[3]).reshape(len(values), -1, _WAVES).mean(1)
    rows = (np.abs(values) if values.dtype.kind == "c" else values).reshape(len(values), -1)
    return _unit(rows - rows.mean(1, keepdims=True))


def sketch(key: str, values: NDArray[Any]) -> Floats:
    """(N, WIDTH): a fixed random projection of the features, which nearly keeps their distances."""
    sketches = np.empty((len(values), WIDTH), np.float32)
    step = 1 + 2**18 // values[0].size // (1 + 15 * (key == "points"))
    for start in range(0, len(values), step):
        rows = features(key, values[start : start + step])
        sketches[start : start + step] = rows @ _fixed_normals(rows.shape[1], WIDTH)
    return sketches / np.float32(np.sqrt(WIDTH))


def _unit(values: Floats) -> Floats:
    """Each sample at length 1. Echoes in watts would underflow if they were squared as they are."""
    rows = values.reshape(len(values), -1)
    peak = np.maximum(rows.max(1), -rows.min(1))[:, None]
    rows = rows / (peak + (peak == 0))
    return (rows / np.sqrt(np.vecdot(rows, rows)[:, None] + (peak == 0))).reshape(values.shape)


@functools.lru_cache(4)
def _fixed_normals(*shape: int) -> Floats:
    return np.random.RandomState(0).standard_normal(shape).astype(np.float32)
