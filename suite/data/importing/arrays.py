"""Small tests on arrays that several steps use."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from suite.data.importing.notes import listing

Array = NDArray[Any]


def is_ramp(values: Array) -> bool:
    """Whether values rise or fall in even steps, as an index or a range axis does, allowing for rounding."""
    if values.ndim != 1 or len(values) < 3 or values.dtype.kind not in "iufc" or values.imag.any():
        return False
    with np.errstate(invalid="ignore"):
        steps = np.diff(values := values.real.astype(np.float64))
        off_line = np.abs(values - np.linspace(values[0], values[-1], len(values))).max()
        return bool(min(off_line / 2.5, np.abs(steps - steps.mean()).max()) < 0.1 * abs(steps.mean()))


def is_whole(values: Array) -> Array:
    """Which values are whole numbers."""
    return (values == np.round(values.real)) & np.isfinite(values)


def is_vector(array: Array) -> bool:
    return array.dtype.kind != "O" and array.size == max(array.shape, default=1)


def is_one_hot(array: Array, rows: int) -> bool:
    """Whether these are one-hot labels of that many rows."""
    fits = array.ndim <= 2 and array.size not in (1, rows) and (rows == 1 or rows in array.shape)
    return fits and array.dtype.kind in "biuf" and bool(((array == 0) | (array == 1)).all())


def described(arrays: dict[str, Array]) -> str:
    shapes = (f"'{key}' ({'×'.join(map(str, np.shape(array))) or 1})" for key, array in arrays.items())
    return listing(shapes, 10) or "nothing"


def thinned[Rows: (Array, list[Any])](values: Rows, most: int) -> Rows:
    """At most `most` evenly spaced rows, without a copy."""
    return values[:: max(1, -(-len(values) // most))]


def distinct(values: Array) -> int:
    return len(np.unique(values))


def same_partition(first: Array, second: Array) -> bool:
    """Whether two labellings group the samples alike, whatever they call the groups."""
    a, b = (np.unique(labels, return_inverse=True)[1] for labels in (first, second))
    return len(a) == len(b) and distinct(a) == distinct(b) == distinct(a * len(b) + b)


def as_text(labels: Array) -> Array:
    """Labels as names: 3.0 becomes '3', and NaN becomes ''."""
    if labels.dtype.kind == "U":
        return labels
    values, codes = np.unique(labels.real.astype(np.float64), return_inverse=True)
    return np.array(["" if value != value else f"{value:.15g}" for value in values.tolist()])[codes]


def magnitudes(values: Array) -> Array:
    """Real values as they are and complex ones by modulus, in double precision and all finite."""
    real = (np.abs(values) if values.dtype.kind == "c" else values).astype(np.float64)
    finite = np.isfinite(real)
    return real if finite.all() else np.where(finite, real, real[finite].min(initial=0))


def counts_classes(values: Array) -> bool:
    """Whether the values are 0, 1, 2 and so on, or start from 1."""
    found = np.unique(values).astype(np.float64)
    return bool(found[0] in (0, 1) and (np.diff(found) == 1).all())
