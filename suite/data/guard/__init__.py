"""The leak guard: finds copies and recordings from the samples themselves, however they came in."""

from dataclasses import dataclass
from itertools import compress

import numpy as np

from suite.data.dataset import Dataset
from suite.data.guard.copies import near_copies
from suite.data.guard.recordings import Flags, recorded, stretches
from suite.data.guard.sketches import Floats, sketch
from suite.data.views import Index, equal_rows, linked, members, pair_codes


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
    distinct = [_once_each(rows, view) for rows in runs]
    found = []
    for rows, once, whole in zip(runs, distinct, recorded(dataset, distinct), strict=True):
        found += [rows] if whole else stretches(dataset, sketches, once)
    return Ties(view, plain.sequences, found)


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
    near = [] if dataset.symmetric else [near_copies(each, dataset.label) for each in sketches.values()]
    return linked(len(dataset), plain.view, *near)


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
