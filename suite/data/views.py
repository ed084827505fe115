"""Numbering rows so that those of one view, which must stay on one side of a split, share a number."""

import hashlib
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

Index = NDArray[np.int64]


def equal_rows(values: NDArray[Any]) -> Index:
    """For each row, the first that is equal to it bit for bit."""
    sums = values.reshape(len(values), -1).view(np.uint32).sum(1, np.uint64)
    _, kind, counts = np.unique(sums, return_inverse=True, return_counts=True)
    first, doubtful = np.arange(len(values)), np.flatnonzero(counts[kind] > 1)
    _, place, kind = np.unique(_digests(values, doubtful), return_index=True, return_inverse=True)
    first[doubtful] = doubtful[place[kind]]
    return first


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
    return joined(count, np.tile(rows, len(firsts)), np.concatenate(firsts))


def joined(count: int, one: Index, other: Index) -> Index:
    """Likewise for a chain of pairs of rows."""
    graph = coo_array((np.ones(len(one), bool), (one, other)), shape=(count, count))
    return connected_components(graph, directed=False)[1].astype(np.int64)


def members(key: NDArray[Any]) -> list[Index]:
    """The positions of each distinct value of `key`, in order."""
    order = np.argsort(key, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(key[order])) + 1) if len(key) else []


def pair_codes(first: NDArray[Any], second: NDArray[Any]) -> Index:
    """A number for each distinct pair of whole numbers, in their order."""
    second = second.astype(np.int64) - second.min()
    return np.unique(first * (second.max() + 1) + second, return_inverse=True)[1]


def _digests(values: NDArray[Any], rows: Iterable[int]) -> NDArray[np.void]:
    octets = values.reshape(len(values), -1).view(np.uint8)
    return np.frombuffer(b"".join(hashlib.sha256(octets[row].data).digest()[:16] for row in rows), "V16")
