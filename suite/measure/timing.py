"""Wall-clock time of a call, after warm-up, with the device synchronised around each one."""

import gc
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

SECONDS = 1.0


def time_calls(
    call: Callable[[], Any], device: torch.device, least: int, seconds: float | None = None
) -> tuple[float, float, float]:
    """The lower quartile, median and upper quartile in milliseconds of at least `least` calls."""

    def durations(count: int, seconds: float) -> list[float]:
        times: list[float] = []
        end = time.perf_counter() + seconds
        while len(times) < count or time.perf_counter() < end:
            start = time.perf_counter()
            call()
            if device.type == "cuda":
                torch.cuda.synchronize(device)
            times.append(time.perf_counter() - start)
        return times

    seconds = SECONDS if seconds is None else seconds
    durations(1, 0)  # alone, since compiling a kernel would use up the warm-up
    durations(1, seconds / 4)
    collecting = gc.isenabled()
    gc.disable()
    try:
        low, median, high = np.quantile(durations(least, seconds), [0.25, 0.5, 0.75]) * 1e3
    finally:
        if collecting:
            gc.enable()
    return float(low), float(median), float(high)
