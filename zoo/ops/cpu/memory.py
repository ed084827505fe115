"""Large CPU tensors without the page faults.

The C library returns a large block to the system as soon as it is freed, so each training step would fault
its temporaries in again, 4 kB at a time. That takes as long as the step's arithmetic.
"""

import ctypes
import mmap

import torch
from torch import Tensor

LARGE = 2**22  # bytes: two huge pages


def empty(*shape: int) -> Tensor:
    """An uninitialised float32 tensor, on huge pages if it is large and the system has them."""
    tensor = torch.empty(shape, dtype=torch.float32, device="cpu")
    if tensor.nbytes >= LARGE and hasattr(mmap, "MADV_HUGEPAGE"):
        first_page = ctypes.c_void_p(tensor.data_ptr() & -mmap.PAGESIZE)
        ctypes.CDLL(None).madvise(first_page, ctypes.c_size_t(tensor.nbytes), mmap.MADV_HUGEPAGE)
    return tensor
