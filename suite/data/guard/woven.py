"""Rows that were taken out of a recording: each lies between two rows that now follow one another."""

import numpy as np

from suite.data.guard.neighbours import nearest, spread_over
from suite.data.guard.sketches import Floats
from suite.data.views import Index

_FEWEST = 8  # rows, of the recording and between them
_PROBES = 128
# A row's squared distances to two others, over theirs to each other: 1 or less on the way, 2 if unrelated.
_ON_THE_WAY = 1.3


def woven_into(recording: Floats, others: Floats) -> tuple[Index, Index]:
    """Which of `others` belong in `recording`, and beside which of its rows. None do, unless most do."""
    none = np.zeros(0, np.int64)
    if len(recording) < 2 * _FEWEST or len(others) < _FEWEST:
        return none, none
    some = spread_over(len(recording), _PROBES)
    places, distances = nearest(recording[some], recording, 2)
    if np.mean(np.abs(places[:, 1] - some) <= 2) < 0.5:  # it does not drift, so no row has a place in it
        return none, none
    probes = others[spread_over(len(others), _PROBES)]
    place, between = nearest(probes, recording, 1)[0][:, 0], np.zeros(len(probes), bool)
    for other in (np.maximum(place - 1, 0), np.minimum(place + 1, len(recording) - 1)):
        ends = recording[place], recording[other]
        detour = sum(np.square(probes - end).sum(1) for end in ends)
        between |= detour < _ON_THE_WAY * np.square(ends[0] - ends[1]).sum(1)
    if between.mean() < 0.5:
        return none, none
    places, apart = nearest(others, recording, 1)
    near = np.flatnonzero(apart[:, 0] <= 2 * np.median(distances[:, 1]))
    return near, places[near, 0]
