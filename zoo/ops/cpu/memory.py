"""Large CPU tensors whose memory is used again, as CUDA's allocator has it.

The C library returns a large block to the system as soon as it is freed, so each training step would fault
its temporaries in anew. That takes as long as the step's arithmetic.
"""

import math
import weakref
from collections import defaultdict
from contextlib import suppress

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from zoo.ops.dispatch import is_recording

LARGE = 2**21  # bytes
_CPU = torch.device("cpu")
MOST_KEPT = 2**30  # bytes of blocks that no tensor is using
_ALIGNMENT = 64  # as torch's own

# By size, a power of two, with the size freed longest ago first.
# The part of a block that is never touched takes no memory.
_idle: dict[int, list[NDArray[np.uint8]]] = defaultdict(list)


def empty(*shape: int) -> Tensor:
    """An uninitialised float32 tensor."""
    size = 4 * math.prod(shape)
    if not LARGE <= size <= MOST_KEPT // 2 or is_recording():
        return torch.empty(shape, dtype=torch.float32, device=_CPU)
    rounded = 1 << (size - 1).bit_length()
    try:
        block = _idle[rounded].pop()
    except IndexError:
        block = np.empty(rounded + _ALIGNMENT, np.uint8)
    array = np.ndarray(shape, np.float32, block.data, -block.ctypes.data % _ALIGNMENT)
    # Torch holds `array` for as long as any tensor or view has this memory.
    weakref.finalize(array, _keep, rounded, block).atexit = False
    return torch.from_numpy(array)


def _keep(rounded: int, block: NDArray[np.uint8]) -> None:
    """This runs on any thread at any moment, so a block changes hands only by one `pop` or `append`."""
    _idle[rounded] = blocks = _idle.pop(rounded, [])
    blocks.append(block)
    excess = sum(size * len(blocks) for size, blocks in list(_idle.items())) - MOST_KEPT
    for size, blocks in list(_idle.items()):
        with suppress(IndexError):
            while excess > 0:
                blocks.pop()
                excess -= size
