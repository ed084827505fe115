"""k nearest neighbours, `LANES` queries at a time, with no distance matrix."""

import numpy as np
from numba import prange

from zoo.ops.cpu.runtime import Array, kernel, serial
from zoo.ops.cpu.vector_math import LANES, load, maximum, minimum, registers, splat, store

_TOGETHER = (0,) * 8  # points handled at once, so that their chains of sums overlap


@serial
def _search(points: Array, queries: Array, out: Array) -> None:
    count, width = points.shape
    k, together = out.shape[1], len(_TOGETHER)
    query = np.zeros((width, LANES), np.float32)
    for lane in range(len(queries)):
        for c in range(width):
            query[c, lane] = queries[lane, c]
    distances = np.empty((count + together, LANES), np.float32)
    smallest = np.full((k, LANES), np.inf, np.float32)  # sorted, in each lane
    for first in range(0, count, together):
        squares = registers(_TOGETHER)
        for c in range(width):
            coordinate = load(query, (c, 0))
            for j in range(together):
                # Differences, unlike a Gram matrix, make equal points tie exactly.
                offset = coordinate - points[np.uint64(min(first + j, count - 1)), np.uint64(c)]
                squares[j] += offset * offset
        for j in range(together):
            squares[j] = squares[j] if first + j < count else splat(np.inf)
            store(distances, (first + j, 0), squares[j])
        for rank in range(k):  # an insertion sort with no branch
            held = load(smallest, (rank, 0))
            for j in range(together):
                held, squares[j] = minimum(squares[j], held), maximum(squares[j], held)
            store(smallest, (rank, 0), held)
    picked = np.zeros(count + 1, np.int64)
    for lane in range(len(queries)):
        limit, found = smallest[k - 1, lane], np.uint64(0)
        for j in range(count):
            picked[found] = j
            found += np.uint64(distances[j, lane] <= limit)
        # Of points that tie for last place, the first are taken. NaN leaves stale but valid indices.
        surplus, rank = np.int64(found) - k, k
        for place in range(max(np.int64(found), k) - 1, -1, -1):
            if surplus > 0 and distances[picked[place], lane] == limit:
                surplus -= 1
            elif rank > 0:
                rank -= 1
                out[lane, rank] = picked[place]


@kernel
def nearest(points: Array, queries: Array, out: Array) -> None:
    blocks = (queries.shape[1] + LANES - 1) // LANES
    for job in prange(len(points) * blocks):
        b, first = np.int64(job) // blocks, np.int64(job) % blocks * LANES
        _search(points[b], queries[b, first : first + LANES], out[b, first : first + LANES])
