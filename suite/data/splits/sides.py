"""Sharing rows out to training, validation and test, with what belongs together on one side."""

import numpy as np
from numpy.typing import NDArray

from suite.data.dataset import Dataset
from suite.data.guard import Ties
from suite.data.views import Index, linked, members

TRAIN, VAL, TEST, UNUSED = range(4)
Sides = NDArray[np.int8]
HELD_OUT = 0.15


def stratified(
    dataset: Dataset, pool: Index, view: Index, recordings: list[Index], test_share: float
) -> Sides:
    """Share out `pool`, class by class. A long recording is cut in time; a short one stays whole."""
    sides, free = np.zeros(len(dataset), np.int8), np.zeros(len(dataset), bool)
    free[pool] = True
    class_sizes = np.bincount(dataset.label[pool], minlength=len(dataset.classes))
    short = np.arange(len(dataset))
    for rows in recordings:
        rows = rows[free[rows]]
        if len(rows) >= 3 and len(rows) > HELD_OUT * class_sizes[dataset.label[rows]].min():
            for places in members(dataset.label[rows]):
                sides[rows[places]] = _in_order(len(places), test_share)
            free[rows] = False
        else:
            short[rows] = rows[:1]
    loose = np.flatnonzero(free)
    _, first, unit = np.unique(
        linked(len(dataset), view, short)[loose], return_index=True, return_inverse=True
    )
    unit_sides = np.zeros(len(first), np.int8)
    random = np.random.RandomState(0)  # a stream that NumPy has frozen
    for units in members(dataset.label[loose[first]]):
        unit_sides[random.permutation(units)] = _in_order(len(units), test_share)
    sides[loose] = unit_sides[unit]
    return sides


def with_validation(dataset: Dataset, sides: Sides, ties: Ties) -> Sides:
    """Where there is no validation side, some of training becomes one."""
    sides = sides.copy()
    if not (sides == VAL).any():
        pool = np.flatnonzero(keep_together(sides, ties.view) == TRAIN)
        sides[pool] = stratified(dataset, pool, ties.view, ties.recordings, test_share=0)[pool]
    return sides


def _in_order(count: int, test_share: float) -> Sides:
    """Training, then validation, then test, with one of each where there are enough."""
    test = min(max(1, round(count * test_share)), count - 1) if test_share else 0
    val = min(max(1, round(count * HELD_OUT)), count - test - 1)
    return np.repeat(np.arange(3, dtype=np.int8), [count - val - test, val, test])


def keep_together(sides: Sides, view: Index) -> Sides:
    earliest = np.full(view.max() + 1, UNUSED, np.int8)
    np.minimum.at(earliest, view, sides)
    return np.where(sides == UNUSED, sides, earliest[view])
