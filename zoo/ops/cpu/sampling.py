"""Farthest-point sampling, vectorised along the points."""

import numpy as np
from numba import prange
from torch import Tensor

from zoo.ops.cpu.runtime import Array, kernel, launch


def farthest(points: Tensor, first: Tensor, count: int) -> Tensor:
    chosen = first.new_empty(len(points), count)
    launch(_farthest, points.transpose(1, 2), first, chosen)
    return chosen


@kernel
def _farthest(axes: Array, first: Array, chosen: Array) -> None:
    size = axes.shape[2]
    for b in prange(len(axes)):
        x, y, z = axes[b, 0], axes[b, 1], axes[b, 2]
        # Distances are never negative, so their bits order as they do, and an integer maximum vectorises.
        gap = np.empty(size, np.int32)
        for i in range(size):
            gap[i] = 0x7F800000  # infinity
        last = first[b]
        for slot in range(chosen.shape[1]):
            chosen[b, slot] = last
            x0, y0, z0 = x[last], y[last], z[last]
            widest = np.int32(-(2**31))
            for i in range(size):
                dx, dy, dz = x[i] - x0, y[i] - y0, z[i] - z0
                nearest = min(gap[i], np.float32(dx * dx + dy * dy + dz * dz).view(np.int32))
                gap[i] = nearest
                widest = max(widest, nearest)
            last = 0
            while gap[last] != widest:
                last += 1
