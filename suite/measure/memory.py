"""The most memory that a call's tensors hold at once."""

import weakref
from collections.abc import Callable
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves


def peak_bytes(call: Callable[[], Any], device: torch.device) -> int:
    """Bytes above what was held before the call. On a CPU, a kernel's own scratch space is not seen."""
    if device.type == "cuda":
        torch.cuda.reset_peak_memory_stats(device)
        before = torch.cuda.memory_allocated(device)
        call()
        return torch.cuda.max_memory_allocated(device) - before
    with _Tracker() as tracker:
        call()
    return tracker.peak


class _Tracker(TorchDispatchMode):
    """Follows every storage that an operation makes until it is freed."""

    held = peak = 0

    def __torch_dispatch__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        # A tensor on NumPy's memory, as the ops' large ones are, is first seen as it is lifted into torch.
        given = {} if function is torch.ops.aten.lift_fresh.default else _storages((args, kwargs))
        result = function(*args, **(kwargs or {}))
        for address, storage in _storages(result).items():
            if address not in given:
                self._add(storage.nbytes())
                weakref.finalize(storage, self._add, -storage.nbytes())
        return result

    def _add(self, size: int) -> None:
        self.held += size
        self.peak = max(self.peak, self.held)


def _storages(tree: Any) -> dict[int, torch.UntypedStorage]:
    dense = (x for x in tree_leaves(tree) if isinstance(x, torch.Tensor) and x.layout == torch.strided)
    return {x.untyped_storage().data_ptr(): x.untyped_storage() for x in dense}
