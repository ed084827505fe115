"""What a run keeps of the samples that it learnt from, by which to know copies of them in other data."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suite.data.guard.copies import near_copies
from suite.data.guard.neighbours import nearest, spread_over
from suite.data.guard.sketches import WIDTH, Floats, sketch
from suite.data.guard.woven import woven_into
from suite.data.views import Index, members

_BYTES = 64  # a sample, with its label and the 8 bytes of each modality's exact mark
_FLOAT16 = 4e-4  # the most that its rounding moves a sketch, as a share of its length
_EXPORTED = 0.01  # and the most that writing samples with few digits does
_FEWEST, _PROBES = 16, 128  # rows of a class


def sketch_table(arrays: Mapping[str, NDArray[Any]], label: Index, rows: Index) -> NDArray[np.void]:
    """A row of `label` and half-precision sketches for each of `rows`."""
    width = min(WIDTH, ((_BYTES - 2) // len(arrays) - 8) // 2)
    table = np.zeros(len(rows), [("label", "<u2"), *((key, "<f2", (width,)) for key in arrays)])
    table["label"] = label[rows]
    for key, values in arrays.items():
        table[key] = sketch(key, values, rows)[:, :width]
    return table


def are_copies(
    table: NDArray[np.void], arrays: Mapping[str, NDArray[Any]], label: Index, recorded: bool
) -> NDArray[np.bool_]:
    """Which samples of `arrays` are copies of one in `table` or, if that is `recorded`, lie between two."""
    found, labels = np.zeros(len(label), bool), np.r_[table["label"], label].astype(np.int64)
    for key, values in arrays.items():
        old = table[key].astype(np.float32)
        new = sketch(key, values)[:, : old.shape[1]]
        rounding = _FLOAT16 * float(np.median(np.linalg.norm(old, axis=1)))
        view = near_copies(np.concatenate([old, new]), labels, max(rounding, 1e-6))
        found |= np.isin(view[len(table) :], view[: len(table)])
        for rows in members(label):
            own = old[table["label"] == label[rows[0]]]
            found[rows] |= _noisy_copies(own, new[rows])
            if recorded:
                rest = rows[~found[rows]]
                found[rest[woven_into(own, new[rest])[0]]] = True
    return found


def _noisy_copies(old: Floats, new: Floats) -> NDArray[np.bool_]:
    """The rows of `new` that single out one of `old` as none of its own do, if many rows do so."""

    def gaps(rows: Floats, first: int) -> Floats:
        distances = nearest(rows, old, first + 2)[1] + 1e-6
        return distances[:, -2] / distances[:, -1]

    if min(len(old), len(new)) >= _FEWEST:
        limit = 0.9 * gaps(old[spread_over(len(old), _PROBES)], 1).min()
        some = gaps(new[spread_over(len(new), _PROBES)], 0)
        if np.mean(some < limit) > 0.3:  # and a row by chance alone does so less clearly than these
            return gaps(new, 0) < min(limit, 2 * np.median(some[some < limit]))
    return np.zeros(len(new), bool)


def holds_all(table: NDArray[np.void], arrays: Mapping[str, NDArray[Any]]) -> bool:
    """Whether the samples of `table` are in `arrays`, but for gain, offset and rounding. Some are tried."""
    for key, values in arrays.items():
        old = table[key][spread_over(len(table), _PROBES)].astype(np.float32)
        apart = nearest(old, sketch(key, values)[:, : old.shape[1]], 1)[1]
        if apart.max() > _EXPORTED * np.linalg.norm(old, axis=1).max():
            return False
    return True
