"""What a run keeps of the samples that it learnt from, by which to know copies of them in other data."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suite.data.guard.copies import near_copies
from suite.data.guard.sketches import WIDTH, sketch
from suite.data.views import Index

_BYTES = 64  # a sample, with its label and the 8 bytes of each modality's exact mark


def sketch_table(arrays: Mapping[str, NDArray[Any]], label: Index, rows: Index) -> NDArray[np.void]:
    """A row of `label` and half-precision sketches for each of `rows`."""
    width = min(WIDTH, ((_BYTES - 2) // len(arrays) - 8) // 2)
    table = np.zeros(len(rows), [("label", "<u2"), *((key, "<f2", (width,)) for key in arrays)])
    table["label"] = label[rows]
    for key, values in arrays.items():
        table[key] = sketch(key, values)[rows, :width]
    return table


def are_copies(
    table: NDArray[np.void], arrays: Mapping[str, NDArray[Any]], label: Index
) -> NDArray[np.bool_]:
    """Which samples of `arrays` are copies of one in `table`."""
    found, labels = np.zeros(len(label), bool), np.r_[table["label"], label].astype(np.int64)
    for key, values in arrays.items():
        new = sketch(key, values)[:, : table[key].shape[1]]
        view = near_copies(np.concatenate([table[key], new]), labels)
        found |= np.isin(view[len(table) :], view[: len(table)])
    return found
