"""What the Numba kernels share: compiler settings, and calling them on tensors with torch's threads."""

import os
import threading
from collections.abc import Callable
from functools import partial
from typing import Any

import numba
import torch
from numpy.typing import NDArray
from torch import Tensor

from zoo.compiled import njit
from zoo.ops.dispatch import is_recording, run_kernel

Array = NDArray[Any]

# Enough to vectorise sums, without assuming that NaN and infinity never occur: a diverged run must show.
_MATH = {"contract", "reassoc", "nsz", "arcp"}
kernel = njit(parallel=True, fastmath=_MATH, error_model="numpy")
serial: Any = njit(fastmath=_MATH, error_model="numpy")
inlined: Any = njit(fastmath=_MATH, error_model="numpy", forceinline=True)

# On OpenMP, Numba runs on torch's own threads. It would prefer TBB, whose pool would fight theirs.
_config: Any = numba.config
if "NUMBA_THREADING_LAYER_PRIORITY" not in os.environ:
    _config.THREADING_LAYER_PRIORITY = ["omp", "tbb", "workqueue"]
_caller = threading.local()  # as Numba's thread count is


def launch(function: Callable[..., Any], *arguments: Any) -> None:
    """Call a kernel with tensors as arrays. Outputs are contiguous tensors that the caller allocates."""
    if is_recording():
        dense = [a.contiguous() if isinstance(a, Tensor) else a for a in arguments]
        return run_kernel(partial(bind, function), dense)
    if torch.is_grad_enabled():  # as it is not inside an autograd function, where every microsecond counts
        arguments = tuple(a.detach() if isinstance(a, Tensor) else a for a in arguments)
    _call(function, [a.contiguous().numpy() if isinstance(a, Tensor) else a for a in arguments])


def bind(function: Callable[..., Any], *arguments: Any) -> Callable[[], None]:
    """`launch`, to be called later and often."""
    return partial(_call, function, [a.detach().numpy() if isinstance(a, Tensor) else a for a in arguments])


def _call(function: Callable[..., Any], arrays: list[Any]) -> None:
    threads = torch.get_num_threads()
    if getattr(_caller, "threads", None) != threads:
        numba.set_num_threads(min(threads, _config.NUMBA_NUM_THREADS))
        if torch.get_num_threads() != threads:  # starting Numba's pool resets the setting they share
            torch.set_num_threads(threads)
        _caller.threads = threads
    function(*arrays)


def check_index(index: Tensor, count: int) -> None:
    """Kernels check no bounds."""

    def check(values: Array) -> None:
        if values.min() < 0 or values.max() >= count:
            raise IndexError(
                f"Neighbours {values.min()}..{values.max()} are outside a cloud of {count} points."
            )

    launch(check, index)
