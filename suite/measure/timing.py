"""The spread of a call's time, after warm-up."""

import gc

import numpy as np
import torch

from zoo.timing import Call, durations

SECONDS = 1.0


def time_calls(
    call: Call, device: torch.device, least: int, seconds: float | None = None
) -> tuple[float, float, float]:
    """The lower quartile, median and upper quartile in milliseconds of at least `least` calls."""
    seconds = SECONDS if seconds is None else seconds
    durations(call, device)  # alone, since compiling a kernel would use up the warm-up
    durations(call, device, seconds=seconds / 4)
    collecting = gc.isenabled()
    gc.disable()
    try:
        low, median, high = np.quantile(durations(call, device, least, seconds), [0.25, 0.5, 0.75])
    finally:
        if collecting:
            gc.enable()
    return float(low), float(median), float(high)
