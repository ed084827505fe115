"""Copies: rows far nearer to one another than the data's samples are to their other neighbours.

No fixed distance tells them, since independent rows at a high SNR are nearer than noisy copies elsewhere.
So each row's distances are sorted, and its copies are those before a wide gap.
"""

from collections.abc import Iterator

import numpy as np

from suite.data.guard.sketches import Floats
from suite.data.views import Index, joined, members

_GAP = 1 / 3  # the most that a copy's distance can be of the next neighbour's
_ROUNDING = 2e-6  # rows this near are equal but for float32
_ALL_PAIRS = 4096  # up to this many rows
_LEAF, _TREES = 768, 3  # beyond it, rows meet those of their leaf in each of a few random trees


def near_copies(sketches: Floats, label: Index) -> Index:
    """A number for each row, shared by copies."""
    count = len(sketches)
    # Rows that make up half of their class are near because they are that class.
    most = (np.bincount(label)[label] - 1) // 2 - 1
    spacing, growth = np.full(count, np.inf), np.ones(count)
    links = []
    for rows in _leaves(sketches):
        twin, partner, distance, beyond, further = _gaps(sketches[rows], most[rows])
        nearer = beyond < spacing[rows]
        spacing[rows[nearer]], growth[rows[nearer]] = beyond[nearer], (further / beyond)[nearer]
        for other, apart in ((rows[twin], 0 * distance), (rows[partner], distance)):
            links.append([each[other != rows] for each in (rows, other, apart)])
    # Where distances grow quickly, the data has few dimensions, and independent rows are often close.
    reach = np.zeros(count)
    for rows in members(label):
        reach[rows] = _GAP * np.median(spacing[rows]) / np.median(growth[rows])
    one, other, distance = map(np.concatenate, zip(*links, strict=True))
    near = distance <= reach[one]
    return joined(count, one[near], other[near])


def _gaps(sketches: Floats, most: Index) -> tuple[Index, Index, Floats, Floats, Floats]:
    """For each row: the first that equals it, and the first of its copies; how far those reach; the
    distance of its next neighbour; and that of one five times as far down the list."""
    centred = sketches - sketches.mean(0, np.float64)
    own, each = np.vecdot(centred, centred)[:, None], np.arange(len(centred))
    ones = np.ones_like(own)
    squares = np.hstack([-2 * centred, own, ones]) @ np.hstack([centred, ones, own]).T
    squares = np.maximum(squares, _ROUNDING**2, dtype=np.float32)
    ordered = np.sort(squares, 1)  # a row is its own first neighbour
    copies, last = np.zeros(len(each), np.int64), len(each) - 1
    if last:
        places = np.arange(last)
        furthest = ordered[each, np.clip(most + 1, 1, last)]
        doubtful = np.flatnonzero(ordered[:, 1] <= np.maximum(_GAP**2 * furthest, ordered[:, 0]))
        some = ordered[doubtful]
        gap = (some[:, :-1] <= _GAP**2 * some[:, 1:]) & (places <= most[doubtful, None])
        equal = np.count_nonzero(some <= np.float32(_ROUNDING**2), 1) - 1
        copies[doubtful] = np.maximum(equal, (gap * places).max(1, initial=0))
    radius, partner, copied = ordered[each, copies], each.copy(), np.flatnonzero(copies)
    partner[copied] = (squares[copied] <= np.minimum(radius[copied, None], radius)).argmax(1)
    twin = each.copy()
    twin[copied] = (squares[copied] <= np.float32(_ROUNDING**2)).argmax(1)
    beyond, further = (ordered[each, np.minimum(times * (copies + 1), last)] for times in (1, 5))
    return twin, partner, np.sqrt(radius), np.sqrt(beyond), np.sqrt(further)


def _leaves(sketches: Floats) -> Iterator[Index]:
    """Sets of rows in which near ones are likely to meet: halves along random directions, again and again."""
    random, few = np.random.RandomState(0), len(sketches) <= _ALL_PAIRS
    waiting = [np.arange(len(sketches))] * (1 if few else _TREES)
    while waiting:
        rows = waiting.pop()
        if few or len(rows) <= _LEAF:
            yield rows
        else:
            along = sketches[rows] @ random.standard_normal(sketches.shape[1]).astype(np.float32)
            waiting += np.split(rows[np.argpartition(along, len(rows) // 2)], [len(rows) // 2])
