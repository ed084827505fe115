"""Noisy copies, too far from one another for `near_copies`, are known by their regularity.

Augmentation makes as many copies of each sample, so most of a class lies in closed clumps of one size.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from suite.data.guard.neighbours import leaves, nearest, spread_over
from suite.data.guard.sketches import Floats, sketch
from suite.data.views import Index, joined, members

_GAP = 0.85  # the most that the furthest copy's distance can be of the next neighbour's
_LARGEST = 64  # clump
_FEWEST = 6  # clumps in a class
_PROBES = 48
_WIDTH = 128  # a stored sketch is too blurred for so narrow a gap


def clumps(key: str, values: NDArray[Any], label: Index) -> Index:
    """A number for each row, shared by the rows of a clump."""
    number = np.arange(len(label))
    for rows in (rows for rows in members(label) if len(rows) >= 2 * _FEWEST):
        found = _clumps_of_class(sketch(key, values, rows, _WIDTH))
        number[rows] = rows[np.unique(found, return_index=True)[1]][found]
    return number


def _clumps_of_class(sketches: Floats) -> Index:
    count, alone = len(sketches), np.arange(len(sketches))
    sizes = np.arange(2, min(_LARGEST, count // _FEWEST) + 1)
    distances = nearest(sketches[spread_over(count, _PROBES)], sketches, 5 * sizes[-1] + 1)[1] + 1e-6
    # Where distances grow quickly, the data has few dimensions, and narrow gaps are common.
    gaps = _GAP / np.median(distances[:, 5 * sizes] / distances[:, sizes], 0)
    regular = np.flatnonzero((distances[:, sizes - 1] <= gaps * distances[:, sizes]).mean(0) >= 0.5)
    if not len(regular):
        return alone
    size, gap, links = sizes[regular[-1]], gaps[regular[-1]], []
    for rows in leaves(sketches):  # a leaf may hold only part of a clump
        places, distances = nearest(sketches[rows], sketches[rows], size + 1)
        before = distances[:, :-1] <= gap * distances[:, 1:]
        one, rank = np.nonzero(np.logical_or.accumulate(before[:, ::-1], 1)[:, ::-1])
        links.append((rows[one], rows[places[one, rank]]))
    clump = joined(count, *map(np.concatenate, zip(*links, strict=True)))
    # The neighbours of a sweep or a recording join up in chains, which are longer than a clump.
    members_of = np.bincount(clump)[clump]
    closed = (members_of > 1) & (members_of <= 2 * size)
    return (
        np.unique(np.where(closed, clump, count + alone), return_inverse=True)[1]
        if closed.mean() >= 0.5
        else alone
    )
