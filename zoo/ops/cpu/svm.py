"""Support vector machines on one shared kernel matrix, by the working-set rule of Fan, Chen and Lin 2005.

It is LIBSVM's method and tolerance. LIBSVM would work the kernel out again for each class, a number at a
time.
"""

from typing import Any

import numpy as np
from numba import prange

from zoo.ops.cpu.runtime import Array, inlined, kernel, serial
from zoo.ops.cpu.vector_math import LANES, load, maximum, minimum, splat, store, where_above

_TOLERANCE, _MOST_STEPS = 1e-3, 10**7
_OUT = np.float32(1e30)  # added to what may not be chosen


@inlined
def _best(values: Array, places: Array, scratch: Array) -> tuple[Any, float]:
    store(scratch, (0, 0), values)
    store(scratch, (1, 0), places)
    lane = np.argmax(scratch[0])
    return np.int64(scratch[1, lane]), scratch[0, lane]


@serial
def _solve(gram: Array, signs: Array, penalty: float, weights: Array) -> float:
    """Fills `weights` with each sample's α·y, and gives the intercept. The kernel's diagonal is 1."""
    count, width = gram.shape
    place, scratch = np.arange(width).astype(np.float32), np.empty((2, LANES), np.float32)
    lowest, highest = np.minimum(0, signs * penalty), np.maximum(0, signs * penalty)
    residual, no_rise, no_fall = np.zeros(width, np.float32), np.full(width, _OUT), np.full(width, _OUT)
    for n in range(count):
        residual[n], no_rise[n], no_fall[n] = signs[n], _OUT * (signs[n] < 0), _OUT * (signs[n] > 0)
    i, j, step, fresh, top, bottom = 0, 0, 0.0, True, 0.0, 0.0
    for _ in range(_MOST_STEPS):
        best, where = splat(-np.inf), splat(0)
        for n in range(0, width, LANES):
            moved = load(residual, (n,)) - (load(gram, (i, n)) - load(gram, (j, n))) * step
            store(residual, (n,), moved)
            moved -= load(no_rise, (n,))
            best, where = maximum(moved, best), where_above(moved, best, load(place, (n,)), where)
        i, top = _best(best, where, scratch)
        best, where, least = splat(-np.inf), splat(0), splat(np.inf)
        for n in range(0, width, LANES):
            value = load(residual, (n,)) + load(no_fall, (n,))
            gap, least = maximum(splat(top) - value, 0), minimum(value, least)
            gain = gap * gap / maximum(splat(1) - load(gram, (i, n)), 1e-12)
            best, where = maximum(gain, best), where_above(gain, best, load(place, (n,)), where)
        j, bottom = _best(best, where, scratch)[0], -_best(splat(0) - least, where, scratch)[1]
        if not top - bottom >= _TOLERANCE:
            if fresh:
                break
            _work_out(gram, signs, weights, residual)  # rounding has built up in it
            step, fresh = 0.0, True
            continue
        step = (top - residual[j]) / max(2 - 2 * np.float64(gram[i, j]), 1e-12)
        step, fresh = min(step, highest[i] - weights[i], weights[j] - lowest[j]), False
        weights[i] = highest[i] if step >= highest[i] - weights[i] else weights[i] + step
        weights[j] = lowest[j] if step >= weights[j] - lowest[j] else weights[j] - step
        for n in (i, j):
            no_rise[n], no_fall[n] = _OUT * (weights[n] >= highest[n]), _OUT * (weights[n] <= lowest[n])
    free = (no_rise + no_fall) == 0
    return residual[free].astype(np.float64).mean() if free.any() else (top + bottom) / 2


@serial
def _work_out(gram: Array, signs: Array, weights: Array, residual: Array) -> None:
    exact = signs.copy()
    for m in np.flatnonzero(weights):
        row = gram[m]
        for n in range(len(exact)):
            exact[n] -= weights[m] * row[n]
    residual[: len(exact)] = exact


@kernel
def solve_each(gram: Array, signs: Array, penalty: float, weights: Array, intercepts: Array) -> None:
    """A machine for each row of `signs`. The rows of `gram` are padded to whole vectors, and `weights` are
    0."""
    for machine in prange(len(signs)):
        intercepts[machine] = _solve(gram, signs[machine], penalty, weights[machine])
