"""The heart of the convolutions and recurrences: twelve vectors of sums that stay in registers.

Arrays are flat, and tables say where each term's factors lie, so no operand is ever rearranged for it.
"""

from typing import Any

import numpy as np

from zoo.ops.cpu.runtime import Array, inlined
from zoo.ops.cpu.vector_math import LANES, at, fence, load, store

TILE = (0,) * 12
TWO, THREE = (0,) * 2, (0,) * 3  # a tile's width in vectors, as tuples so that the compiler unrolls it
PANEL = 2 * LANES


@inlined
def accumulate(
    sums: Any, wide: Any, a: Array, first: int, last: int, a_row: int, a_terms: Array,
    b: Array, column: int, b_terms: Array,
) -> None:  # fmt: skip
    """sums[r, v] += Σⱼ a[(first + r)·a_row + a_terms[j]] · b[b_terms[j] + column + v·LANES :].

    Rows past `last` repeat it.
    """
    for j in range(np.uint64(len(b_terms))):
        left, right = a_terms[j], b_terms[j] + column
        for r in range(len(TILE) // len(wide)):
            factor = at(a, (min(first + r, last) * a_row + left,))
            for v in range(len(wide)):
                sums[r * len(wide) + v] += load(b, (right + v * LANES,)) * factor
        if len(wide) == 2:
            fence()


@inlined
def copy(source: Array, start: int, target: Array, place: int, count: int) -> None:
    whole = count // LANES * LANES
    for n in range(0, whole, LANES):
        store(target, (place + n,), load(source, (start + n,)))
    for n in range(whole, count):
        target[np.uint64(place + n)] = at(source, (start + n,))


@inlined
def parts(count: int, size: int) -> int:
    return (count + size - 1) // size
