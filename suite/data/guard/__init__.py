"""The leak guard: finds copies and recordings from the samples themselves, however they came in."""

import re
from dataclasses import dataclass
from itertools import compress

import numpy as np

from suite.data.dataset import Dataset
from suite.data.guard.clumps import clumps
from suite.data.guard.copies import near_copies
from suite.data.guard.recordings import Flags, is_sweep, recorded, stretches
from suite.data.guard.sketches import Floats, sketch
from suite.data.guard.woven import woven_into
from suite.data.views import Index, equal_rows, linked, members, pair_codes

_TIME = re.compile("time|stamp|时间|(?<![a-z])(t|date|utc|secs?|seconds)(?![a-z])", re.IGNORECASE)


@dataclass(frozen=True)
class Ties:
    """What makes rows depend on one another."""

    view: Index  # a number for each row, shared by copies and by the rows of a `group`
    sequences: list[Index]  # the recordings that the dataset holds as `sequence`
    found: list[Index]  # the others

    @property
    def recordings(self) -> list[Index]:
        return self.sequences + self.found


def stated_ties(dataset: Dataset) -> Ties:
    """Only what the data's owner says: `group`, and a `sequence` that the importer did not add."""
    return Ties(linked(len(dataset), dataset.group), _sequences(dataset) * dataset.states_sequence, [])


def plain_ties(dataset: Dataset) -> Ties:
    """`group`, `sequence` and exact copies. A split that keeps to these alone is known by its name."""
    equal = [] if dataset.symmetric else map(equal_rows, dataset.modalities.values())
    return Ties(linked(len(dataset), *equal, dataset.group), _sequences(dataset), [])


def find_ties(dataset: Dataset, plain: Ties) -> Ties:
    """`plain`, with the near copies and the recordings that the samples show."""
    sketches = _sketches(dataset)
    view = _views(dataset, plain, sketches)
    free = np.ones(len(dataset), bool)
    for rows in plain.sequences:
        free[rows] = False
    runs = _runs(free, pair_codes(_blocks_of_given_split(dataset), dataset.label))
    found: list[Index] = []
    for clock in (np.arange(len(dataset)), *_clocks(dataset)):
        ordered = [rows[np.argsort(clock[rows], kind="stable")] for rows in runs]
        whole = recorded(dataset, [_once_each(rows, view) for rows in ordered])
        found += compress(ordered, whole)
        runs = [rows for rows, taken in zip(runs, whole, strict=True) if not taken]
    for rows in runs:
        found += stretches(dataset, sketches, _once_each(rows, view))
    ties = Ties(view, *([_played_once(rows, view) for rows in kind] for kind in (plain.sequences, found)))
    for values in sketches.values() if dataset.split is not None else ():
        ties = _rejoined(dataset, ties, values)
    return ties


def recorded_rows(dataset: Dataset, free: Flags, run: Index) -> Flags:
    """The `free` rows whose `run` is a recording. The importer asks, since only it knows where files end."""
    runs, found = _runs(free, run), np.zeros(len(dataset), bool)
    if any(recorded(dataset, runs)):  # the search for copies is the slow part
        view = _views(dataset, plain_ties(dataset), _sketches(dataset))
        for rows in compress(runs, recorded(dataset, [_once_each(rows, view) for rows in runs])):
            found[rows] = True
    return found


def _sketches(dataset: Dataset) -> dict[str, Floats]:
    return {key: sketch(key, values) for key, values in dataset.modalities.items()}


def _views(dataset: Dataset, plain: Ties, sketches: dict[str, Floats]) -> Index:
    if dataset.symmetric:
        return plain.view
    near = [near_copies(each, dataset.label) for each in sketches.values()]
    noisy = [clumps(key, values, dataset.label) for key, values in dataset.modalities.items()]
    return linked(len(dataset), plain.view, *near, *noisy)


def _clocks(dataset: Dataset) -> list[Index]:
    """The times and counters in `meta`, which give the order of rows that were shuffled."""
    clocks = []
    for name, values in dataset.meta.items():
        ticks, clock = np.unique(values, return_inverse=True)
        counts = values.dtype.kind in "iuf" and (ticks == np.round(ticks)).all()
        if _TIME.search(name) or (counts and len(ticks) >= np.bincount(dataset.label).max()):
            clocks.append(clock)
    return clocks


def _played_once(rows: Index, view: Index) -> Index:
    """A recording that is followed by copies of itself, with each copy moved beside its original."""
    _, first, kind = np.unique(view[rows], return_index=True, return_inverse=True)
    replayed = np.arange(len(rows)) - first[kind] > len(rows) // 10
    return rows[np.argsort(first[kind], kind="stable")] if replayed.mean() > 0.2 else rows


def _rejoined(dataset: Dataset, ties: Ties, sketches: Floats) -> Ties:
    """`ties`, with each recording whole again that the data's own split dealt out to its sides."""
    assert dataset.split is not None
    place, taken, whole = np.full(len(dataset), -1), np.zeros(len(dataset), bool), []
    trained = [r for r in ties.recordings if not dataset.split[r].any() and not is_sweep(dataset, r)]
    if not trained:
        return ties
    place[np.concatenate(trained)] = np.arange(sum(map(len, trained)))
    for rows in members(dataset.label):
        own, held = rows[place[rows] >= 0], rows[dataset.split[rows] > 0]
        own, held = own[np.argsort(place[own])], held[~np.isin(ties.view[held], ties.view[own])]
        once = _once_each(own, ties.view)
        woven, beside = woven_into(sketches[once], sketches[held])
        if len(woven):
            order = np.argsort(np.r_[place[own], place[once[beside]]], kind="stable")
            whole.append(np.r_[own, held[woven]][order])
            taken[whole[-1]] = True
    sequences, found = (
        [rest for rows in kind if len(rest := rows[~taken[rows]]) > 1]
        for kind in (ties.sequences, ties.found)
    )
    return Ties(ties.view, sequences, found + whole)


def _runs(free: Flags, run: Index) -> list[Index]:
    rows = np.flatnonzero(free)
    return [rows[places] for places in members(run[rows])]


def _once_each(rows: Index, view: Index) -> Index:
    """Copies that follow one another make no recording."""
    return rows[np.sort(np.unique(view[rows], return_index=True)[1])]


def _blocks_of_given_split(dataset: Dataset) -> Index:
    """Sides that follow one another were measured apart. Sides that alternate may cut through a recording."""
    place = np.zeros(len(dataset), np.int64)
    for rows in members(dataset.label):
        if dataset.split is not None and np.count_nonzero(np.diff(dataset.split[rows])) <= 2:
            place[rows] = dataset.split[rows]
    return place


def _sequences(dataset: Dataset) -> list[Index]:
    if dataset.sequence is None:
        return []
    return _runs(np.bincount(dataset.sequence)[dataset.sequence] > 1, dataset.sequence)
