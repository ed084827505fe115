"""Wall-clock time of calls, with the device synchronised after each."""

import statistics
import time
from collections.abc import Callable, Mapping
from typing import Any

import torch

Call = Callable[[], Any]


def durations(call: Call, device: torch.device, least: int = 1, seconds: float = 0.0) -> list[float]:
    """The milliseconds of each of at least `least` calls, made for at least `seconds`."""
    times: list[float] = []
    end = time.perf_counter() + seconds
    while len(times) < least or time.perf_counter() < end:
        start = time.perf_counter()
        call()
        if device.type == "cuda":
            torch.cuda.synchronize(device)
        times.append(1e3 * (time.perf_counter() - start))
    return times


def medians_in_turns(
    calls: Mapping[str, Call], device: torch.device, rounds: int, least: int = 1, seconds: float = 0.0
) -> dict[str, float]:
    """The median milliseconds of each call. They take turns, so that all meet the same machine."""
    times: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(rounds):
        for name, call in calls.items():
            times[name] += durations(call, device, least, seconds)
    return {name: statistics.median(found) for name, found in times.items()}
