"""What tasks, temporal models and few shots leave of a split."""

from dataclasses import replace

import numpy as np

from suite.data.dataset import Dataset
from suite.data.splits.splitter import Split
from suite.data.views import Index, members
from suite.data.windows import window_ends
from zoo.errors import ZooError, require


def in_windows(dataset: Dataset, split: Split, frames: int) -> Split:
    """Training takes every window. Those that are scored share no row, so that none counts twice."""
    train, val, test = (
        window_ends(dataset, rows, frames, rows is split.train, dataset.label)
        for rows in (split.train, split.val, split.test)
    )
    problem = f"The split {split.name} of {dataset.name} leaves no {frames} consecutive rows of one sequence"
    fix = "Ask for fewer frames, or use another split."
    require(len(val), f"{problem} for validation. {fix}")
    for side, rows, ends in (("train", split.train, train), ("test", split.test, test)):
        for missing in np.setdiff1d(dataset.label[rows], dataset.label[ends]):
            raise ZooError(f"{problem} to {side} class '{dataset.classes[missing]}' on. {fix}")
    return replace(split, train=train, val=val, test=test)


def without_classes(dataset: Dataset, split: Split, known: Index) -> Split:
    """Training and validation keep the `known` classes. The rows that they lose become `spare`."""
    train, val = (rows[np.isin(dataset.label[rows], known)] for rows in (split.train, split.val))
    require(
        len(val), f"The split {split.name} leaves no validation samples of the classes that are trained on."
    )
    spare = np.setdiff1d(np.r_[split.train, split.val], np.r_[train, val])
    return replace(split, train=train, val=val, spare=spare)


def few_shot(dataset: Dataset, split: Split, shots: int, seed: int) -> Split:
    """`shots` training rows of each class and at most as many for validation, drawn by `seed`."""
    counts = np.bincount(dataset.label[split.train])
    for short in np.flatnonzero((counts > 0) & (counts < shots)):
        raise ZooError(
            f"--shots {shots} is more than the {counts[short]} training samples of class "
            f"'{dataset.classes[short]}' at {split.name}."
        )
    random = np.random.RandomState(seed)

    def drawn(side: Index) -> Index:
        classes = (side[places] for places in members(dataset.label[side]))
        return np.sort(
            np.concatenate([shuffled_by_view(rows, split.view, random)[:shots] for rows in classes])
        )

    return replace(split, train=drawn(split.train), val=drawn(split.val))


def shuffled_by_view(rows: Index, view: Index, random: np.random.RandomState) -> Index:
    """In random order, but with one row of each view before any second one."""
    rows, repeat = random.permutation(rows), np.ones(len(rows), bool)
    repeat[np.unique(view[rows], return_index=True)[1]] = False
    return rows[np.argsort(repeat, kind="stable")]
