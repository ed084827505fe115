"""Profiles and clouds of unequal sizes, brought to one."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suite.data.limits import check_size

Array = NDArray[Any]
DEFAULT_POINTS = 256
MAX_KEPT_POINTS = 1024  # clouds that all have one size up to this keep it
_ROWS = 256  # at a time, so that a transposed copy stays in the cache


def pad_together(
    name: str, blocks: list[Array], cells: int, copied: Callable[[Array, int], None] = lambda *_: None
) -> Array:
    """Blocks (n, C, l) as one array (N, C, cells), each profile filled up with its lowest value.

    `blocks` is emptied on the way, and `copied(block, rows)` is told how far a long one is, to free memory.
    """
    dtype = np.dtype(np.complex64 if any(block.dtype.kind == "c" for block in blocks) else np.float32)
    shape = (sum(map(len, blocks)), blocks[0].shape[1], cells)
    check_size(name, shape[0] * shape[1] * cells * dtype.itemsize)
    if blocks[0].shape == shape and blocks[0].dtype == dtype and blocks[0].flags.carray:
        return blocks.pop()
    stack, row = np.empty(shape, dtype), 0
    blocks.reverse()
    with np.errstate(over="ignore"):  # reported later, as a value that is not finite
        while blocks:
            block = blocks.pop()
            for start in range(0, len(block), _ROWS):
                piece = block[start : start + _ROWS]
                rows, _, length = piece.shape
                stack[row : row + rows, :, :length] = piece
                if length < cells:
                    stack[row : row + rows, :, length:] = floor(piece)
                row += rows
                if start and not start % (16 * _ROWS):
                    copied(block, start)
    return stack


def floor(profiles: Array) -> Array:
    """Each profile's lowest finite value, or its weakest if it is complex."""
    level = np.abs(profiles) if profiles.dtype.kind == "c" else profiles
    return np.take_along_axis(profiles, np.where(np.isfinite(level), level, np.inf).argmin(-1)[..., None], -1)


def usual_size(sizes: Sequence[int]) -> int:
    """The size that clouds of these sizes are brought to."""
    return sizes[0] if len(set(sizes)) == 1 and sizes[0] <= MAX_KEPT_POINTS else DEFAULT_POINTS


def resampled(cloud: Array, size: int) -> Array:
    """A fixed random choice of the points, or all of them in turn."""
    return cloud[_chosen(len(cloud), size)]


def stack_clouds(name: str, clouds: Sequence[Array], size: int) -> Array:
    """(N, size, 3) in single precision, each centred while still in double."""
    check_size(name, len(clouds) * size * 12)
    stack = np.empty((len(clouds), size, 3), np.float32)
    for row, cloud in enumerate(clouds):
        points = resampled(cloud, size).astype(np.float64)
        stack[row] = points - points.mean(0)
    return stack


@functools.lru_cache(64)
def _chosen(count: int, size: int) -> Array:
    if count <= size:
        return np.arange(size) % count
    # RandomState's stream is frozen, so a cloud gives the same points under any NumPy.
    return np.sort(np.random.RandomState(count).permutation(count)[:size])
