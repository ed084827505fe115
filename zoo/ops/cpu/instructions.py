"""The five instructions of a fused program, which works on one flat array of memory.

An instruction is a line of integers: a kind, an operation, a count of jobs, and the fields that its function
names. It owns some rows of a table, each of which holds the addresses that one run of values needs. Shapes,
strides, windows and padding are all in those addresses. A load may pass a run's end, and a store never does.
"""

from typing import Any

import numpy as np

from zoo.ops.cpu.activations import normal, sigmoid, tanh
from zoo.ops.cpu.runtime import Array, inlined, serial
from zoo.ops.cpu.tiles import PANEL, TILE, parts
from zoo.ops.cpu.vector_math import (
    LANES,
    at,
    exp,
    fence,
    lane_sum,
    load,
    maximum,
    minimum,
    or_nan,
    registers,
    splat,
    sqrt,
    store,
    store_first,
    swapped,
    where_above,
)

MAP, WINDOW, NORM, PRODUCT, THIN_PRODUCT = range(5)
COPY, ADD, SUBTRACT, MULTIPLY, DIVIDE, MAX, MIN, GREATER, EQUAL = range(9)
LEAKY, SIGMOID, TANH, SILU, GELU, ABS, SIGN, SQRT, LOG1P, SOFTMAX = range(9, 19)
FIELDS = 12
TILE_ROWS, THIN_PANELS = len(TILE) // 2, 4
LONGEST_RUN = 512  # of a map
SCRATCH = 3 * (LONGEST_RUN + LANES)  # for each thread
_ROOTS, _LARGEST = 8, np.finfo(np.float32).max
_PLACES = np.arange(LANES, dtype=np.float32)


@inlined
def _entry(table: Array, place: int) -> Any:
    return np.int64(table[np.uint64(place)])


@inlined
def _apply(operation: int, a: Any, b: Any) -> Any:
    if operation == COPY:
        return a
    if operation == ADD:
        return a + b
    if operation == SUBTRACT:
        return a - b
    if operation == MULTIPLY:
        return a * b
    if operation == DIVIDE:
        return a / b
    if operation == MAX:
        return or_nan(a, maximum(a, b))
    if operation == MIN:
        return or_nan(a, minimum(a, b))
    if operation == GREATER:
        return where_above(a, b, 1, 0)
    if operation == EQUAL:
        return where_above(
            1, where_above(a, b, 1, 0) + where_above(b, a, 1, 0) + or_nan(a, or_nan(b, 0)), 1, 0
        )
    if operation == LEAKY:
        return where_above(a, 0, a, a * b)
    if operation == SIGMOID:
        return sigmoid(a)
    if operation == TANH:
        return tanh(a)
    if operation == SILU:
        return a * sigmoid(a)
    if operation == GELU:
        return a * normal(a)[0]
    if operation == ABS:
        return maximum(0 - a, a)
    if operation == SIGN:
        return where_above(a, 0, 1, where_above(0, a, -1, 0))
    if operation == SQRT:
        return sqrt(a)
    return _log1p(a)


@inlined
def _log1p(x: Any) -> Any:
    """2·atanh(r), with r kept small by taking square roots of 1 + x first."""
    small = x
    for _ in range(_ROOTS):
        small = small / (1 + sqrt(1 + small))
    r = small / (2 + small)
    found = 2.0 ** (_ROOTS + 1) * r * (1 + r * r * (1 / 3 + r * r * (1 / 5 + r * r * (1 / 7 + r * r / 9))))
    return where_above(x, _LARGEST, x, where_above(x, -1, found, found - np.inf))


@inlined
def _gathered(memory: Array, place: int, step: int, count: int, spare: int) -> tuple[int, int]:
    """Where a run can be loaded as vectors, and 0 if it is all one number, or else 1."""
    if step == 1:
        return place, 1
    if step == 0:
        store(memory, (spare,), splat(at(memory, (place,))))
        return spare, 0
    for n in range(count):
        memory[np.uint64(spare + n)] = at(memory, (place + n * step,))
    return spare, 1


@inlined
def _map_by(
    operation: int, memory: Array, table: Array, line: Array, first: int, last: int, scratch: int
) -> None:
    start, out_step, a_step, b_step = line[3], line[6], line[7], line[8]
    for row in range(start + 4 * first, start + 4 * last, 4):
        out, count = _entry(table, row), _entry(table, row + 3)
        a, a_moves = _gathered(memory, _entry(table, row + 1), a_step, count, scratch)
        b, b_moves = _gathered(memory, _entry(table, row + 2), b_step, count, scratch + SCRATCH // 3)
        dense = out if out_step == 1 else scratch + 2 * SCRATCH // 3
        for n in range(0, count, LANES):
            value = _apply(operation, load(memory, (a + n * a_moves,)), load(memory, (b + n * b_moves,)))
            store_first(memory, (dense + n,), value, count - n)
        if out_step != 1:
            for n in range(count):
                memory[np.uint64(out + n * out_step)] = at(memory, (dense + n,))


@serial
def _map(memory: Array, table: Array, line: Array, first: int, last: int, scratch: int) -> None:
    """out = operation(a, b). A row is out, a, b and their length."""
    # These cost less than choosing among the operations would, so each has its own loop.
    if line[1] == COPY:
        _map_by(COPY, memory, table, line, first, last, scratch)
    elif line[1] == ADD:
        _map_by(ADD, memory, table, line, first, last, scratch)
    elif line[1] == MULTIPLY:
        _map_by(MULTIPLY, memory, table, line, first, last, scratch)
    elif line[1] == MAX:
        _map_by(MAX, memory, table, line, first, last, scratch)
    else:
        _map_by(line[1], memory, table, line, first, last, scratch)


@serial
def _window(memory: Array, table: Array, line: Array, first: int, last: int) -> None:
    """The largest or least of some runs, or their sum by weights. A row is out, bias, weights and the
    taps."""
    operation, start, width, count, weight_step = line[1], line[3], line[4], line[5], line[6]
    for row in range(start + first * width, start + last * width, width):
        out, bias, weights = _entry(table, row), _entry(table, row + 1), _entry(table, row + 2)
        for n in range(0, count, LANES):
            total = load(memory, (bias + n,))
            for tap in range(width - 3):
                value = load(memory, (_entry(table, row + 3 + tap) + n,))
                if operation == ADD:
                    total += value * load(memory, (weights + tap * weight_step + n,))
                else:
                    total = or_nan(
                        value, maximum(value, total) if operation == MAX else minimum(value, total)
                    )
            store_first(memory, (out + n,), total, count - n)


@inlined
def _load_first(memory: Array, place: int, count: int, rest: Any) -> Any:
    value = load(memory, (place,))
    return value if count >= LANES else where_above(count, load(_PLACES, (0,)), value, rest)


@serial
def _norm(memory: Array, table: Array, line: Array, first: int, last: int) -> None:
    """A layer norm, or the softmax of x times a number above 0. A row is out, x, ε or that number, and the
    layer norm's weights and bias."""
    operation, start, width, count = line[1], line[3], line[4], line[5]
    for row in range(start + first * width, start + last * width, width):
        out, x, number = _entry(table, row), _entry(table, row + 1), at(memory, (_entry(table, row + 2),))
        total = splat(0)
        if operation == SOFTMAX:
            top = splat(-np.inf)
            for n in range(0, count, LANES):
                top = maximum(top, _load_first(memory, x + n, count - n, top))
            for mask in (1, 2, 4, 8):
                top = maximum(top, swapped(top, mask))
            for n in range(0, count, LANES):
                exponent = (_load_first(memory, x + n, count - n, splat(-np.inf)) - top) * number
                value = where_above(-60, exponent, 0, exp(exponent))  # less would soon be denormal, and slow
                store_first(memory, (out + n,), value, count - n)
                total += value
            share = np.float32(1) / lane_sum(total)
            for n in range(0, count, LANES):
                store_first(memory, (out + n,), load(memory, (out + n,)) * share, count - n)
        else:
            for n in range(0, count, LANES):
                total += _load_first(memory, x + n, count - n, splat(0))
            mean, total = splat(lane_sum(total) / np.float32(count)), splat(0)
            for n in range(0, count, LANES):
                value = _load_first(memory, x + n, count - n, mean) - mean
                total += value * value
            share = np.float32(1) / np.sqrt(lane_sum(total) / np.float32(count) + number)
            weights, bias = _entry(table, row + 3), _entry(table, row + 4)
            for n in range(0, count, LANES):
                value = (load(memory, (x + n,)) - mean) * share * load(memory, (weights + n,))
                store_first(memory, (out + n,), value + load(memory, (bias + n,)), count - n)


@inlined
def _three(table: Array, place: int, step: int) -> tuple[int, int, int]:
    return _entry(table, place), _entry(table, place + step), _entry(table, place + 2 * step)


@serial
def _product(memory: Array, table: Array, line: Array, first: int, last: int) -> None:
    """out = bias + Σ over taps of a·B, for a tile of rows and a panel of B's columns in each job.

    A row is out, bias, B, and `a` for each tap. The rows of a tile share their B.
    """
    jobs, start, width, count = line[2], line[3], line[4], line[5]
    depth, a_step, b_step, panel_step, by_rows = line[6], line[7], line[8], line[9], line[10]
    panels = parts(count, PANEL)
    inner = np.uint32(panels if by_rows else jobs // panels)
    for job in range(first, last):
        slow, fast = np.int64(np.uint32(job) // inner), np.int64(np.uint32(job) % inner)
        tile, panel = (slow, fast) if by_rows else (fast, slow)
        top, left, sums = start + tile * TILE_ROWS * width, panel * PANEL, registers(TILE)
        b = _entry(table, top + 2) + panel * panel_step
        for tap in range(top + 3, top + width):
            rows = _three(table, tap, width) + _three(table, tap + 3 * width, width)
            along = 0
            for _ in range(depth):
                one, two = load(memory, (b,)), load(memory, (b + LANES,))
                for r in range(TILE_ROWS):
                    factor = at(memory, (rows[r] + along,))
                    sums[2 * r] += one * factor
                    sums[2 * r + 1] += two * factor
                along, b = along + a_step, b + b_step
                fence()
        for j in range(len(TILE)):
            row, n = top + j // 2 * width, left + j % 2 * LANES
            value = sums[j] + load(memory, (_entry(table, row + 1) + n,))
            store_first(memory, (_entry(table, row) + n,), value, max(0, count - n))


@serial
def _thin_product(memory: Array, table: Array, line: Array, first: int, last: int) -> None:
    """The same for too few rows to fill a tile: a job is one row and several panels."""
    start, width, count = line[3], line[4], line[5]
    depth, a_step, b_step, panel_step = line[6], line[7], line[8], line[9]
    panels = parts(count, PANEL)
    across = parts(panels, THIN_PANELS)
    for job in range(first, last):
        row, panel, sums = start + job // across * width, job % across * THIN_PANELS, registers(TILE)
        b = _entry(table, row + 2)
        for tap in range(row + 3, row + width):
            a = _entry(table, tap)
            for _ in range(depth):
                factor = at(memory, (a,))
                for j in range(2 * THIN_PANELS):
                    place = b + min(panel + j // 2, panels - 1) * panel_step + j % 2 * LANES
                    sums[j] += load(memory, (place,)) * factor
                a, b = a + a_step, b + b_step
        for j in range(2 * THIN_PANELS):
            n = panel * PANEL + j * LANES
            if n < count:
                value = sums[j] + load(memory, (_entry(table, row + 1) + n,))
                store_first(memory, (_entry(table, row) + n,), value, count - n)


@inlined
def execute(memory: Array, table: Array, line: Array, piece: int, pieces: int, scratch: int) -> None:
    """One of so many equal shares of an instruction's jobs."""
    kind, jobs = line[0], line[2]
    first, last = (0, jobs) if pieces == 1 else (jobs * piece // pieces, jobs * (piece + 1) // pieces)
    if kind == MAP:
        _map(memory, table, line, first, last, scratch)
    elif kind == WINDOW:
        _window(memory, table, line, first, last)
    elif kind == NORM:
        _norm(memory, table, line, first, last)
    elif kind == PRODUCT:
        _product(memory, table, line, first, last)
    else:
        _thin_product(memory, table, line, first, last)
