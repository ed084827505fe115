"""Large arrays read so that about one single-precision copy of them is ever in memory."""

import math
import mmap
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

CHUNK = 2**21  # values converted at a time
_NARROW = 12  # an axis this short may hold coordinates, whose digits must be kept


def read_in_slabs(
    shape: Sequence[int], dtype: np.dtype[Any], slab: Callable[[slice], NDArray[Any]], unit: int = 1
) -> NDArray[Any]:
    """An array from consecutive slabs of its first axis, each a multiple of `unit` long."""
    size = math.prod(shape)
    if size <= CHUNK or dtype.kind not in "iufc":
        return slab(slice(0, shape[0]))
    if len(shape) > 1 and not any(3 <= length <= _NARROW for length in shape) and dtype.kind in "fc":
        dtype = np.dtype(np.complex64 if dtype.kind == "c" else np.float32)
    # Pages of its own, with the samples one after the other, so that `release` can give them back.
    pages = mmap.mmap(-1, size * dtype.itemsize, access=mmap.ACCESS_COPY)
    values: NDArray[Any] = np.ndarray(shape, dtype, pages, order="F" if shape[-1] > shape[0] * 8 else "C")
    step = unit * max(1, CHUNK * shape[0] // size // unit, 16 * (not values.flags.c_contiguous) // unit)
    with np.errstate(over="ignore"):  # reported later, as a value that is not finite
        for start in range(0, shape[0], step):
            values[start : start + step] = slab(slice(start, min(start + step, shape[0])))
    return values


def release(block: NDArray[Any], rows: int) -> None:
    """Free the first `rows` of `block`, if `read_in_slabs` made it. They must not be read again."""
    whole = block
    while isinstance(whole.base, np.ndarray):
        whole = whole.base
    if (
        isinstance(whole.base, mmap.mmap)
        and not isinstance(whole, np.memmap)
        and hasattr(mmap, "MADV_DONTNEED")
    ):
        first = -(-(block.ctypes.data - whole.ctypes.data) // mmap.PAGESIZE)
        last = (block[min(rows, len(block) - 1) :].ctypes.data - whole.ctypes.data) // mmap.PAGESIZE
        if last > first:
            whole.base.madvise(mmap.MADV_DONTNEED, first * mmap.PAGESIZE, (last - first) * mmap.PAGESIZE)
