"""Training, validation and test rows. A split depends on the data alone, never on a model or its seed."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from suite.data.dataset import Dataset
from suite.data.views import Index, linked, members, views
from zoo.errors import ZooError, require, unknown

TRAIN, VAL, TEST = range(3)
Sides = NDArray[np.int8]
_HELD_OUT = 0.15


@dataclass(frozen=True)
class Split:
    """Row numbers for each side. `view` numbers every row, alike for rows that are not independent."""

    name: str
    train: Index
    val: Index
    test: Index
    view: Index
    moved: int  # rows taken from their own side to join a copy on an earlier one


def split_name(dataset: Dataset, spec: str | None) -> str:
    """`spec` in its one spelling, or the data's default, once the data is known to allow it."""
    if spec is None:
        if dataset.split is not None:
            return "given"
        return "angle:9" if dataset.aspect_deg is not None and not _turns_in_sequence(dataset) else "random"
    kind, _, size = spec.strip().lower().partition(":")
    if kind == "angle":
        try:
            block = float(size)
        except ValueError:
            block = math.nan
        require(
            0 < block <= 360, f"The split '{spec}' needs a block size of up to 360 degrees, as in angle:9."
        )
        require(dataset.aspect_deg is not None, f"{dataset.name} has no aspect angles: use --split random.")
        return f"angle:{block:g}"
    if kind not in ("random", "given") or size:
        raise unknown("split", spec, ["angle:9", "random", "given"])
    require(
        kind == "random" or dataset.split is not None,
        f"{dataset.name} has no split of its own: leave out --split.",
    )
    return kind


def make_split(dataset: Dataset, spec: str | None = None) -> Split:
    """Split `dataset` by "angle:B", "random" or "given", with all copies of a view on one side."""
    name, view = split_name(dataset, spec), views(dataset)
    recordings = _recordings(dataset)
    if name == "random":
        sides = _stratified(dataset, np.arange(len(dataset)), view, recordings, test_share=_HELD_OUT)
    elif name == "given":
        sides = _given(dataset, view, recordings)
    else:
        assert dataset.aspect_deg is not None
        sides = _by_angle(dataset.aspect_deg, float(name.partition(":")[2]))
    kept = _keep_together(sides, view)
    train, val, test = (np.flatnonzero(kept == side) for side in (TRAIN, VAL, TEST))
    split = Split(
        name, train, val, test, _with_time_blocks(view, recordings, kept), int((kept != sides).sum())
    )
    _check(dataset, split, copies=len(dataset) - int(view.max()) - 1)
    return split


def resampling_views(dataset: Dataset) -> Index:
    """`Split.view` for a dataset that is scored whole."""
    return _with_time_blocks(views(dataset), _recordings(dataset), np.zeros(len(dataset), np.int8))


def few_shot(dataset: Dataset, split: Split, shots: int, seed: int) -> Split:
    """`split` with `shots` training rows of each class, drawn by `seed` from different views first."""
    chosen, random = [], np.random.RandomState(seed)
    for places in members(dataset.label[split.train]):
        rows = random.permutation(split.train[places])
        require(
            len(rows) >= shots,
            f"--shots {shots} is more than the {len(rows)} training samples of class "
            f"'{dataset.classes[dataset.label[rows[0]]]}' at {split.name}.",
        )
        repeat = np.ones(len(rows), bool)
        repeat[np.unique(split.view[rows], return_index=True)[1]] = False
        chosen.append(rows[np.argsort(repeat, kind="stable")[:shots]])
    return replace(split, train=np.sort(np.concatenate(chosen)))


def _by_angle(aspect: NDArray[np.float64], block: float) -> Sides:
    aspect = np.where((aspect < 0) | (aspect > 360), aspect % 360, aspect)
    # Rounding keeps an angle that lies on a boundary there, even if it was stored in float32.
    ninths = np.ceil(np.round(aspect * 9 / block, 4)).astype(np.int64)
    ninth = np.where(ninths == 0, 0, (ninths - 1) % 9)
    return np.digitize(ninth, [5, 7]).astype(np.int8)


def _given(dataset: Dataset, view: Index, recordings: list[Index]) -> Sides:
    assert dataset.split is not None
    sides = dataset.split.copy()
    for rows in recordings:
        require(
            np.count_nonzero(np.diff(sides[rows])) <= 2,
            f"The split of {dataset.name} scatters the rows of one sequence, which are near copies, over "
            "several sides. Use --split random, which cuts sequences in time.",
        )
    if not (sides == VAL).any():
        pool = np.flatnonzero(_keep_together(sides, view) == TRAIN)
        sides[pool] = _stratified(dataset, pool, view, recordings, test_share=0)[pool]
    return sides


def _stratified(
    dataset: Dataset, pool: Index, view: Index, recordings: list[Index], test_share: float
) -> Sides:
    """Share out `pool`, class by class. A long recording is cut in time; a short one stays whole."""
    sides, free = np.zeros(len(dataset), np.int8), np.zeros(len(dataset), bool)
    free[pool] = True
    class_sizes = np.bincount(dataset.label[pool], minlength=len(dataset.classes))
    short = np.arange(len(dataset))
    for rows in recordings:
        rows = rows[free[rows]]
        if len(rows) >= 3 and len(rows) > _HELD_OUT * class_sizes[dataset.label[rows]].min():
            for places in members(dataset.label[rows]):
                sides[rows[places]] = _in_order(len(places), test_share)
            free[rows] = False
        else:
            short[rows] = rows[:1]
    loose = np.flatnonzero(free)
    _, first, unit = np.unique(
        linked(len(dataset), view, short)[loose], return_index=True, return_inverse=True
    )
    unit_sides, random = (
        np.zeros(len(first), np.int8),
        np.random.RandomState(0),
    )  # a stream that NumPy has frozen
    for units in members(dataset.label[loose[first]]):
        unit_sides[random.permutation(units)] = _in_order(len(units), test_share)
    sides[loose] = unit_sides[unit]
    return sides


def _in_order(count: int, test_share: float) -> Sides:
    """Training, then validation, then test, with one of each where there are enough."""
    test = min(max(1, round(count * test_share)), count - 1) if test_share else 0
    val = min(max(1, round(count * _HELD_OUT)), count - test - 1)
    return np.repeat(np.arange(3, dtype=np.int8), [count - val - test, val, test])


def _keep_together(sides: Sides, view: Index) -> Sides:
    earliest = np.full(view.max() + 1, TEST, np.int8)
    np.minimum.at(earliest, view, sides)
    return earliest[view]


def _recordings(dataset: Dataset) -> list[Index]:
    if dataset.sequence is None:
        return []
    rows = np.flatnonzero(np.bincount(dataset.sequence)[dataset.sequence] > 1)
    return [rows[places] for places in members(dataset.sequence[rows])]


def _turns_in_sequence(dataset: Dataset) -> bool:
    """Whether blocks of aspect would scatter the rows of a recording."""
    aspect = dataset.aspect_deg
    return aspect is not None and any(np.ptp(aspect[rows]) > 0 for rows in _recordings(dataset))


def _with_time_blocks(view: Index, recordings: list[Index], sides: Sides) -> Index:
    """Neighbouring rows of a recording are not independent, so intervals resample runs of them: a side's
    n recorded rows count as runs of about √n."""
    block = np.arange(len(view))
    recorded = np.bincount(np.concatenate([sides[rows] for rows in recordings] or [sides[:0]]), minlength=3)
    for rows in recordings:
        for places in members(sides[rows]):
            run = math.isqrt(recorded[sides[rows[places[0]]]])
            block[rows[places]] = rows[places[np.arange(len(places)) // run * run]]
    return linked(len(view), view, block) if recordings else view


def _check(dataset: Dataset, split: Split, copies: int) -> None:
    where = f"The split {split.name} of {dataset.name}"
    cause = (
        f" {copies} of its {len(dataset)} rows are copies or share a group, and stay together."
        if copies
        else ""
    )
    fix = "Add samples, or use " + (
        "another split." if split.name == "random" else "another split, such as random."
    )
    for side, rows in (("training", split.train), ("validation", split.val), ("test", split.test)):
        require(len(rows), f"{where} leaves no {side} samples.{cause} {fix}")
    trained = np.unique(dataset.label[split.train])
    for missing in np.setdiff1d(dataset.label, trained):
        raise ZooError(f"{where} leaves class '{dataset.classes[missing]}' no training samples.{cause} {fix}")
    require(len(trained) > 1, f"{dataset.name} holds one class only: there is nothing to tell apart.")
