"""Recordings: runs of rows, each much nearer to the next than to distant ones."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suite.data.dataset import Dataset
from suite.data.guard.neighbours import spread_over
from suite.data.guard.sketches import Floats, features
from suite.data.views import Index

Flags = NDArray[np.bool_]
_PAIRS = 256  # tried in each run
_SHORTEST_STRETCH = 8  # rows of a recording among independent ones
_MOST_INTERLEAVED = 16  # tracks of one class that take turns


def recorded(dataset: Dataset, runs: list[Index]) -> list[bool]:
    """Which runs of rows are recordings. An ordered sweep of aspect is none: `angle:B` is its split."""
    found = np.zeros(len(runs), bool)
    for key in dataset.modalities if runs else ():
        wins = [_next_is_nearer(dataset, key, rows) for rows in runs]
        found |= [_beats_chance(won) for won in wins]
        found |= np.array([len(won) > 0 for won in wins]) & _beats_chance(np.concatenate(wins))
        for place in np.flatnonzero(~found):
            found[place] = _tracks(dataset, key, runs[place]) > 1
    return [bool(near) and not is_sweep(dataset, rows) for near, rows in zip(found, runs, strict=True)]


def stretches(dataset: Dataset, sketches: Mapping[str, Floats], rows: Index) -> list[Index]:
    """The recordings among rows that are mostly independent."""
    if len(rows) < 2 * _SHORTEST_STRETCH:
        return []
    steps = np.zeros(len(rows) - 1, bool)
    for values in (values[rows] for values in sketches.values()):
        far = np.linalg.norm(values - values[_distant(np.arange(len(rows)), len(rows))], axis=1)
        steps |= np.linalg.norm(np.diff(values, axis=0), axis=1) < np.quantile(far, 0.1) * 2 / 3
    starts, ends = np.flatnonzero(np.diff(steps, prepend=False, append=False)).reshape(-1, 2).T
    long = ends + 1 - starts >= _SHORTEST_STRETCH
    found = [rows[start : end + 1] for start, end in zip(starts[long], ends[long], strict=True)]
    if found and is_sweep(dataset, rows):  # a piece of it, as where it turns back, may not look like one
        return []
    # A large block of rows that are all alike, as those of one SNR are, is none.
    return [
        stretch
        for stretch in found
        if (
            recorded(dataset, [stretch])[0]
            if 8 * len(stretch) > len(rows)
            else not is_sweep(dataset, stretch)
        )
    ]


def is_scattered(dataset: Dataset, rows: Index, sides: NDArray[Any]) -> bool:
    """Whether `sides` changes more than twice within one unbroken piece of a recording."""
    tracks = max(_tracks(dataset, key, rows) for key in dataset.modalities)
    return any(_is_track_scattered(dataset, rows[first::tracks], sides) for first in range(tracks))


def _is_track_scattered(dataset: Dataset, rows: Index, sides: NDArray[Any]) -> bool:
    changes = np.flatnonzero(np.diff(sides[rows]))[: 4 * _PAIRS]
    if len(changes) <= 2:
        return False
    some, unbroken = _some(len(rows) - 1), np.zeros(len(changes), bool)
    for key in dataset.modalities:
        near, far = (
            np.median(_distances(dataset, key, rows[some], rows[other]))
            for other in (some + 1, _distant(some, len(rows)))
        )
        if near < 0.97 * far:
            unbroken |= _distances(dataset, key, rows[changes], rows[changes + 1]) < (near + far) / 2
    return any(end - start > 3 for start, end in pairwise([-1, *np.flatnonzero(~unbroken), len(changes)]))


def is_sweep(dataset: Dataset, rows: Index) -> bool:
    """Whether it is an orderly change of aspect, and not time, that makes neighbours alike."""
    if dataset.aspect_deg is None:
        return False
    aspect, each = dataset.aspect_deg[rows], np.arange(len(rows))
    angles = np.unique(aspect)
    for values in dataset.meta.values():  # a grid of aspects by elevations, say
        count = len(np.unique(values[rows]))
        if min(count, len(angles)) > 1 and len(rows) <= count * len(angles) <= 1.2 * len(rows):
            return True
    steps = (np.diff(aspect) + 180) % 360 - 180
    moves = steps[steps != 0]
    onward = max((moves > 0).sum(), (moves < 0).sum()) >= 0.9 * len(moves)
    # Within a stop at one aspect, a turntable's rows are all alike, and a recording goes on drifting.
    stops = np.r_[0, np.flatnonzero(steps) + 1, len(rows)]
    last = np.repeat(stops[1:], np.diff(stops)) - 1
    early = each[last - each >= 2]
    other = early + np.random.RandomState(0).randint(2, last[early] - early + 1)
    if _any_nearer(dataset, rows[early], rows[early + 1], rows[other], 0.1):
        return False
    # A turntable that comes back to an aspect shows what it showed before.
    order = np.argsort(aspect % 360, kind="stable")
    returns = np.flatnonzero(np.abs(np.diff(order)) > max(len(rows) // 8, 2 * np.diff(stops).max()))
    if len(returns) <= 2 + len(angles) // 10:
        return bool(onward)
    gaps = np.diff(angles)
    even = np.isclose(gaps, np.median(gaps), rtol=0.01).mean() >= 0.8
    here, again = order[returns], order[returns + 1]
    anywhere = np.random.RandomState(0).randint(len(rows), size=len(here))
    return bool(onward or even) and _any_nearer(dataset, rows[here], rows[again], rows[anywhere], 0.25)


def _any_nearer(dataset: Dataset, here: Index, near: Index, far: Index, margin: float) -> bool:
    trios = [rows[_some(len(here))] for rows in (here, near, far)] if len(here) else []
    return bool(trios) and any(
        _beats_chance(_is_nearer(dataset, key, *trios), margin) for key in dataset.modalities
    )


def _next_is_nearer(dataset: Dataset, key: str, rows: Index) -> Flags:
    if len(rows) < 4:
        return np.zeros(0, bool)
    some = _some(len(rows) - 1)
    return _is_nearer(dataset, key, rows[some], rows[some + 1], rows[_distant(some, len(rows))])


def _tracks(dataset: Dataset, key: str, rows: Index) -> int:
    """How many recordings take turns in `rows`: the lag at which rows are nearest, if it is a clear one."""
    most = min(_MOST_INTERLEAVED, len(rows) // 12)
    if most < 2:
        return 1
    some = spread_over(len(rows) - most, _PAIRS // 4)
    places = np.column_stack([some[:, None] + np.arange(most + 1), _distant(some, len(rows))])
    found = features(key, dataset.modalities[key][rows[places.ravel()]]).reshape(*places.shape, -1)
    distances = np.linalg.norm(found[:, 1:] - found[:, :1], axis=2)
    lag = int(np.median(distances[:, :-1], 0).argmin())
    return lag + 1 if _beats_chance(distances[:, lag] < distances[:, -1], 0.35, 2.5) else 1


def _is_nearer(dataset: Dataset, key: str, here: Index, near: Index, far: Index) -> Flags:
    return _distances(dataset, key, here, near) < _distances(dataset, key, here, far)


def _distances(dataset: Dataset, key: str, one: Index, other: Index) -> Floats:
    values = dataset.modalities[key]
    return np.linalg.norm(features(key, values[one]) - features(key, values[other]), axis=1)


def _some(count: int) -> Index:
    return spread_over(count, _PAIRS)


def _distant(places: Index, count: int) -> Index:
    lags = np.random.RandomState(0).randint(max(2, count // 4), max(3, 3 * count // 4), len(places))
    return (places + lags) % count


def _beats_chance(won: Flags, margin: float = 0.1, errors: float = 1.75) -> bool:
    """By a clear margin, and by twice `errors` standard errors."""
    return len(won) > 0 and bool(won.mean() > 0.5 + max(margin, errors / np.sqrt(len(won))))
