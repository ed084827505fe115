"""Choosing a device, naming it, and setting the process up for fair, fast work on it."""

import ctypes
import platform
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from zoo.errors import require, unknown
from zoo.ops.cuda.precision import true_float32

# Random generators and torch's settings belong to the whole process, so threads take turns at a model.
PROCESS = threading.RLock()


def pick_device(name: str = "auto") -> torch.device:
    """ "auto" is CUDA where there is one, else the CPU."""
    name = str(name).strip().lower()
    if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", name):
        raise unknown("device", name, ["auto", "cpu", "cuda", "cuda:0"])
    count = torch.cuda.device_count() if name != "cpu" and torch.cuda.is_available() else 0
    if name == "cpu" or (name == "auto" and not count):
        return torch.device("cpu")
    index = int(name.partition(":")[2] or 0)
    require(
        count, f"--device {name} needs a GPU, and torch finds none. Use --device cpu; `zoo doctor` says more."
    )
    require(index < count, f"There is no GPU {name}: this machine has cuda:0 to cuda:{count - 1}.")
    return torch.device("cuda", index)


def describe_device(device: torch.device) -> str:
    """The hardware and settings that a latency belongs to. Only equal descriptions are compared."""
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    cpu, threads = torch.cpu.get_capabilities(), torch.get_num_threads()
    name = cpu.get("cpu_name") or platform.machine()
    return f"{name} ({torch.backends.cpu.get_cpu_capability()}, {threads} thread{'s' * (threads > 1)})"


@contextmanager
def working_on(device: torch.device) -> Iterator[None]:
    """While the block lasts, keep to true float32, and keep a GPU current or a CPU's freed memory."""
    with PROCESS, true_float32(), torch.cuda.device(device) if device.type == "cuda" else _memory_kept():
        yield


@contextmanager
def _memory_kept() -> Iterator[None]:
    """glibc hands large blocks back to the kernel at once, so every step would fault its pages in anew."""
    if platform.libc_ver()[0] == "glibc":
        libc, (trim_threshold, mmap_threshold, mmap_max) = ctypes.CDLL(None), (-1, -3, -4)
        libc.mallopt(mmap_max, 0)
        libc.mallopt(trim_threshold, 2**30)
        try:
            yield
        finally:
            for setting, value in ((mmap_max, 65_536), (mmap_threshold, 2**25), (trim_threshold, 2**26)):
                libc.mallopt(setting, value)
            libc.malloc_trim(0)
    else:
        yield
