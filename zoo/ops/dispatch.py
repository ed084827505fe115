"""Chooses between an op's tuned kernel and its plain-torch form, and notes which ran."""

import os
import sys
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from importlib import import_module
from typing import Any

import torch
from torch import Tensor

WIDEST_VECTOR = 16  # floats. Kernels that go by whole vectors take multiples of this many channels

Binder = Callable[..., Callable[[], Any]]
KernelRecorder = Callable[[Binder, Sequence[Any]], None]

_plain = ContextVar("plain", default=os.environ.get("ZOO_KERNELS") == "plain")
_used: ContextVar[dict[str, str] | None] = ContextVar("used", default=None)
_recorder: ContextVar[KernelRecorder | None] = ContextVar("recorder", default=None)
_declined: ContextVar[Collection[str]] = ContextVar("declined", default=())
_openmp_is_lost = False


def _after_fork() -> None:
    """OpenMP's threads do not survive a fork. Numba would end the child, and torch would wait for them."""
    global _openmp_is_lost
    if "zoo.ops.cpu.runtime" in sys.modules:
        _openmp_is_lost = True
        torch.set_num_threads(1)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


@contextmanager
def plain() -> Iterator[None]:
    """Run every op in its plain-torch form. `ZOO_KERNELS=plain` does so for a whole process."""
    token = _plain.set(True)
    try:
        yield
    finally:
        _plain.reset(token)


@contextmanager
def declining(ops: Collection[str]) -> Iterator[None]:
    """Run these ops in their plain form on a CPU, and the others as usual."""
    token = _declined.set(ops)
    try:
        yield
    finally:
        _declined.reset(token)


@contextmanager
def kernels_used() -> Iterator[dict[str, str]]:
    """Collect {op: backend} for the tuned kernels that run inside the block."""
    used: dict[str, str] = {}
    token = _used.set(used)
    try:
        yield used
    finally:
        _used.reset(token)


def is_plain() -> bool:
    return _plain.get()


def tunable(x: Tensor) -> bool:
    """Whether a kernel may take `x`. Tracers, compilers and exporters cannot see into one."""
    if torch.compiler.is_compiling() or torch.jit.is_tracing() or is_plain():
        return False
    return x.dtype == torch.float32 and x.numel() > 0 and not torch.is_autocast_enabled(x.device.type)


def note(op: str, backend: str) -> None:
    """Report that `op` runs on a tuned kernel."""
    if (used := _used.get()) is not None:
        used[op] = backend


def use_numba(op: str, x: Tensor) -> bool:
    """Whether `op` should run its Numba kernel on `x`. A yes is noted."""
    chosen = x.is_cpu and not _openmp_is_lost and tunable(x) and op not in _declined.get()
    if chosen:
        note(op, "numba")
    return chosen


def cuda_choice(module: str, device: torch.device, *sizes: int) -> Any:
    """By name, since those modules check their kernels against the ops' plain forms."""
    return import_module(f"zoo.ops.cuda.{module}").choose(device, *sizes)


def cuda_kernel(op: str, module: str, x: Tensor, *sizes: int) -> Callable[..., Any] | None:
    """The checked kernel that `zoo.ops.cuda.<module>` has for `x` and `sizes`, if any. One is noted."""
    if not (x.is_cuda and tunable(x)):
        return None
    backend, _, kernel = cuda_choice(module, x.device, *sizes)
    if kernel:
        note(op, backend)
    return kernel


def without_autocast(x: Tensor) -> AbstractContextManager[object]:
    """Lets kernels run under mixed precision. Otherwise it does nothing, and leaves no mark on a trace."""
    kind = x.device.type
    mixed = kind in ("cpu", "cuda") and torch.is_autocast_enabled(kind)
    return torch.autocast(kind, enabled=False) if mixed else nullcontext()


@contextmanager
def kernels_through(recorder: KernelRecorder) -> Iterator[None]:
    """Hand every kernel launch inside the block to `recorder`. Torch's own tracers cannot see them."""
    token = _recorder.set(recorder)
    try:
        yield
    finally:
        _recorder.reset(token)


def is_recording() -> bool:
    return not torch.compiler.is_compiling() and _recorder.get() is not None


def run_kernel(bind: Binder, arguments: Sequence[Any]) -> None:
    """Run `bind(*arguments)()`. At inference a kernel writes only to `empty` tensors, and fills them."""
    if recorder := _recorder.get():
        recorder(bind, arguments)
    else:
        bind(*arguments)()
