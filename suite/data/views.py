"""Which rows are copies of one view, and so must stay on one side of a split."""

import hashlib
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from suite.data.dataset import Dataset

Index = NDArray[np.int64]


def views(dataset: Dataset) -> Index:
    """A number for each row, shared by rows with the same `group`, an equal profile or an equal cloud."""
    compared = () if dataset.symmetric else dataset.modalities.values()
    keys = [_digests(values, range(len(values))) for values in compared]
    return linked(len(dataset), *keys, dataset.group)


def marks(arrays: Mapping[str, NDArray[Any]], rows: Index) -> NDArray[np.uint64]:
    """A number (modalities, rows) for each profile and cloud, by which to know it again in other data."""
    return np.array([_digests(values, rows).view("<u8")[::2] for values in arrays.values()])


def linked(count: int, *keys: NDArray[Any] | None) -> Index:
    """Number `count` rows so that those joined by a chain of equal keys get the same number."""
    rows, firsts = np.arange(count), [np.arange(count)]
    for key in keys:
        if key is not None:
            _, first, inverse = np.unique(key, return_index=True, return_inverse=True)
            firsts.append(first[inverse])
    edges = (np.tile(rows, len(firsts)), np.concatenate(firsts))
    graph = coo_array((np.ones(len(edges[0]), bool), edges), shape=(count, count))
    return connected_components(graph, directed=False)[1].astype(np.int64)


def members(key: NDArray[Any]) -> list[Index]:
    """The positions of each distinct value of `key`, in order."""
    order = np.argsort(key, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(key[order])) + 1) if len(key) else []


def _digests(values: NDArray[Any], rows: Iterable[int]) -> NDArray[np.void]:
    octets = values.reshape(len(values), -1).view(np.uint8)
    return np.frombuffer(b"".join(hashlib.sha256(octets[row].data).digest()[:16] for row in rows), "V16")
