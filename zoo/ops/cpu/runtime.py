"""What the Numba kernels share: compiler settings, and calling them on tensors with torch's threads."""

from collections.abc import Callable
from typing import Any

import numba
import torch
from numpy.typing import NDArray

Array = NDArray[Any]

# Enough to vectorise sums, without assuming that NaN and infinity never occur: a diverged run must show.
_MATH = {"contract", "reassoc", "nsz", "arcp"}
kernel = numba.njit(parallel=True, cache=True, fastmath=_MATH, error_model="numpy")
serial: Any = numba.njit(cache=True, fastmath=_MATH, error_model="numpy")


def launch(function: Callable[..., Any], *arguments: Any) -> None:
    """Call a kernel with tensors as arrays. Outputs are contiguous tensors that the caller allocates."""
    threads = torch.get_num_threads()
    numba.set_num_threads(min(threads, numba.config.NUMBA_NUM_THREADS))  # type: ignore[attr-defined]
    if torch.get_num_threads() != threads:  # starting Numba's pool resets the OpenMP setting they share
        torch.set_num_threads(threads)
    function(*(a.detach().contiguous().numpy() if isinstance(a, torch.Tensor) else a for a in arguments))
