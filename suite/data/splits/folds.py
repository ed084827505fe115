"""Cross-validation: folds that test each row once, with what belongs together in one fold."""

import math

import numpy as np

from suite.data.dataset import Dataset
from suite.data.guard import Ties
from suite.data.splits.sides import TEST, TRAIN, UNUSED, Sides, with_validation
from suite.data.views import Index, linked, members


def k_folds(dataset: Dataset, ties: Ties, count: int) -> Sides:
    """(folds, rows). A long recording is cut in time, and training keeps away from the block under test."""
    long, whole = _long_and_whole(dataset, ties, count)
    fold, cut = np.zeros(len(dataset), np.int64), np.zeros(len(dataset), bool)
    for rows in long:
        fold[rows], cut[rows] = np.arange(len(rows)) * count // len(rows), True
    loose = np.flatnonzero(~cut)
    _, first, unit, sizes = np.unique(
        whole[loose], return_index=True, return_inverse=True, return_counts=True
    )
    unit_fold, random = np.zeros(len(first), np.int64), np.random.RandomState(0)  # a stream that is frozen
    for turn, units in enumerate(members(dataset.label[loose[first]])):
        units = random.permutation(units)
        middles = np.cumsum(sizes[units]) - sizes[units] / 2
        evenly = np.arange(len(units)) if len(units) <= count else middles * count // sizes[units].sum()
        unit_fold[units] = (evenly + turn) % count  # so that no fold gets every class's remainder
    fold[loose] = unit_fold[unit]
    fold = fold[np.unique(whole, return_index=True)[1][whole]]  # copies follow the first of them
    return np.array([_sides(dataset, ties, fold == number, long, count) for number in range(count)])


def _long_and_whole(dataset: Dataset, ties: Ties, count: int) -> tuple[list[Index], Index]:
    """The recordings that no fold could hold, class by class, and a number shared by rows that stay
    together."""
    sizes, short, long = np.bincount(dataset.label), np.arange(len(dataset)), []
    for rows in ties.recordings:
        share = len(rows) / sizes[dataset.label[rows]].min()
        if len(rows) >= count and share * (count - 1) > 1 - 1 / (2 * count):
            long += [rows[places] for places in members(dataset.label[rows])]
        else:
            short[rows] = rows[0]
    return long, linked(len(dataset), ties.view, short)


def _sides(dataset: Dataset, ties: Ties, tested: Index, long: list[Index], count: int) -> Sides:
    near = np.zeros(len(dataset), bool)
    for rows in long:
        block, place = len(rows) // count, np.arange(len(rows))
        gap, before = (
            max(min(math.isqrt(block), block // 2), block // 4, 1),
            np.r_[0, np.cumsum(tested[rows])],
        )
        near[rows] = before[np.minimum(place + gap + 1, len(rows))] > before[np.maximum(place - gap, 0)]
    sides = np.where(tested, TEST, np.where(np.isin(ties.view, ties.view[near]), UNUSED, TRAIN))
    return with_validation(dataset, sides.astype(np.int8), ties)
