"""Copies: rows far nearer to one another than the data's samples are to their other neighbours.

No fixed distance tells them, since independent rows at a high SNR are nearer than noisy copies elsewhere.
So each row's distances are sorted, and its copies are those before a wide gap.
"""

import numpy as np
from numpy.typing import NDArray

from suite.data.guard.neighbours import leaves, squared_distances
from suite.data.guard.sketches import Floats
from suite.data.views import Index, joined, members

_GAP = 1 / 3  # the most that a copy's distance can be of the next neighbour's
_FLOAT32 = 2e-6  # rows this near are equal but for its rounding
_FALSE_SHARE = 0.01  # of the copies found, that may be chance


def near_copies(sketches: Floats, label: Index, rounding: float = _FLOAT32) -> Index:
    """A number for each row, shared by copies. Rows within `rounding` of one another are equal."""
    count = len(sketches)
    # Rows that make up half of their class are near because they are that class.
    most = (np.bincount(label)[label] - 1) // 2 - 1
    spacing, growth = np.full(count, np.inf), np.ones(count)
    links = []
    for rows in leaves(sketches):
        twin, partner, copies, distance, beyond, further = _gaps(sketches[rows], most[rows], rounding)
        nearer = beyond < spacing[rows]
        spacing[rows[nearer]], growth[rows[nearer]] = beyond[nearer], (further / beyond)[nearer]
        for other, apart in ((rows[twin], 0 * distance), (rows[partner], distance)):
            links.append([each[other != rows] for each in (rows, other, apart, copies)])
    # Where distances grow quickly, the data has few dimensions, and independent rows are often close.
    usual, grows = np.zeros(count), np.ones(count)
    for rows in members(label):
        usual[rows], grows[rows] = np.median(spacing[rows]), np.median(growth[rows])
    one, other, distance, copies = map(np.concatenate, zip(*links, strict=True))
    dimensions = np.maximum(1, np.log(5) / np.log(np.maximum(grows[one], 1.001)))
    chance = np.minimum(1, distance / np.minimum(usual, spacing)[one]) ** (dimensions * copies)
    chance[distance > _GAP * usual[one] / grows[one]] = 1
    sure = _beyond_chance(chance, one, count)
    return joined(count, one[sure], other[sure])


def _beyond_chance(chance: Floats, row: Index, count: int) -> NDArray[np.bool_]:
    """Benjamini and Hochberg's rule, over the rows: a few close pairs among many rows are to be expected."""
    least = np.ones(count)
    np.minimum.at(least, row, chance)
    ordered = np.sort(least)
    return chance <= ordered[ordered <= _FALSE_SHARE * np.arange(1, count + 1) / count].max(initial=0)


def _gaps(
    sketches: Floats, most: Index, rounding: float
) -> tuple[Index, Index, Index, Floats, Floats, Floats]:
    """For each row: the first that equals it, and the first of its copies; how many those are, and how far
    they reach; the distance of its next neighbour; and that of one five times as far down the list."""
    each, floor = np.arange(len(sketches)), np.float32(rounding**2)
    squares = np.maximum(squared_distances(sketches, sketches), floor, dtype=np.float32)
    ordered = np.sort(squares, 1)  # a row is its own first neighbour
    copies, last = np.zeros(len(each), np.int64), len(each) - 1
    if last:
        places = np.arange(last)
        furthest = ordered[each, np.clip(most + 1, 1, last)]
        doubtful = np.flatnonzero(ordered[:, 1] <= np.maximum(_GAP**2 * furthest, ordered[:, 0]))
        some = ordered[doubtful]
        gap = (some[:, :-1] <= _GAP**2 * some[:, 1:]) & (places <= most[doubtful, None])
        copies[doubtful] = np.maximum(
            np.count_nonzero(some <= floor, 1) - 1, (gap * places).max(1, initial=0)
        )
    radius, partner, copied = ordered[each, copies], each.copy(), np.flatnonzero(copies)
    partner[copied] = (squares[copied] <= np.minimum(radius[copied, None], radius)).argmax(1)
    twin = each.copy()
    twin[copied] = (squares[copied] <= floor).argmax(1)
    beyond, further = (ordered[each, np.minimum(times * (copies + 1), last)] for times in (1, 5))
    return twin, partner, copies, np.sqrt(radius), np.sqrt(beyond), np.sqrt(further)
