"""Distances between many rows, in time that is nearly linear in their number."""

from collections.abc import Iterator

import numpy as np

from suite.data.guard.sketches import Floats
from suite.data.views import Index

_ALL_PAIRS = 4096  # up to this many rows
_LEAF, _TREES = 768, 3  # beyond it, rows meet those of their leaf in each of a few random trees
_AT_ONCE = 2**22  # distances


def squared_distances(one: Floats, other: Floats) -> Floats:
    """(len(one), len(other)). Centred and in double precision, so that rows nearly equal stay apart."""
    centre = one.mean(0, np.float64)
    one, other = one - centre, other - centre
    left = np.column_stack([-2 * one, np.vecdot(one, one), np.ones(len(one))])
    return left @ np.column_stack([other, np.ones(len(other)), np.vecdot(other, other)]).T


def nearest(probes: Floats, among: Floats, count: int) -> tuple[Index, Floats]:
    """For each probe, the `count` nearest rows of `among` and their distances, nearest first."""
    places, distances = [], []
    for some in np.array_split(probes, 1 + len(probes) // 512):
        best, least = np.zeros((len(some), 0), np.int64), np.zeros((len(some), 0))
        for start in range(0, len(among), step := _AT_ONCE // len(some)):
            squares = squared_distances(some, among[start : start + step])
            kept = np.argpartition(squares, min(count, squares.shape[1]) - 1, 1)[:, :count]
            best, least = np.c_[best, start + kept], np.c_[least, np.take_along_axis(squares, kept, 1)]
        order = np.argsort(least, 1)[:, :count]
        places.append(np.take_along_axis(best, order, 1))
        distances.append(np.take_along_axis(least, order, 1))
    return np.concatenate(places), np.sqrt(np.concatenate(distances).clip(0))


def leaves(sketches: Floats) -> Iterator[Index]:
    """Sets of rows in which near ones are likely to meet: halves along random directions, again and again."""
    random, few = np.random.RandomState(0), len(sketches) <= _ALL_PAIRS
    waiting = [np.arange(len(sketches))] * (1 if few else _TREES)
    while waiting:
        rows = waiting.pop()
        if few or len(rows) <= _LEAF:
            yield rows
        else:
            along = sketches[rows] @ random.standard_normal(sketches.shape[1:]).astype(np.float32)
            waiting += np.split(rows[np.argpartition(along, len(rows) // 2)], [len(rows) // 2])


def spread_over(count: int, most: int) -> Index:
    """At most `most` places among `count`, evenly spaced."""
    return np.unique(np.linspace(0, count - 1, most).astype(np.int64))
