"""Keeps latencies honest when several processes share a machine.

A training says so for each epoch, and a timing waits for the epochs under way, while trainings pause for the
few seconds that it takes. Nobody waits for a process that is suspended. Other programs cannot be paused, only
noticed.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from suite.runtime.presence import present, running
from suite.runtime.progress import console

_PATIENCE_SECONDS = 10
_NAP_SECONDS = 0.1  # waking more often would slow what is timed
_ATTEMPTS = 3
_TOLERATED_SHARE = 0.2


@contextmanager
def busy() -> Iterator[None]:
    while True:
        with present("training"):  # before looking, so that of two who start together one sees the other
            if not running("timing"):
                yield
                return
        while running("timing"):
            time.sleep(_NAP_SECONDS)


@contextmanager
def idle() -> Iterator[None]:
    with present("timing") as ticket:
        patience = time.monotonic() + _PATIENCE_SECONDS
        while running("training") or min(running("timing"), default=ticket) < ticket:
            if time.monotonic() > patience:
                console.print("Waiting for another run's epoch to end, to time on an idle machine.")
                patience = float("inf")
            time.sleep(_NAP_SECONDS)
        yield


def undisturbed[Result](measure: Callable[[], Result]) -> tuple[Result, bool]:
    """Repeat `measure` until no other program takes its cores, or give up. Also says whether one did."""
    for _ in range(_ATTEMPTS):
        started, before = time.perf_counter(), _seconds_without_a_core()
        result = measure()
        waited, elapsed = _seconds_without_a_core() - before, time.perf_counter() - started
        if waited < _TOLERATED_SHARE * elapsed:
            return result, False
    return result, True


def _seconds_without_a_core() -> float:
    """How long this process's threads have been ready to run but not running. Only Linux tells."""
    nanoseconds = 0
    for path in Path("/proc/self/task").glob("*/schedstat"):
        with suppress(OSError):  # the thread has just ended
            nanoseconds += int(path.read_text().split()[1])
    return nanoseconds / 1e9
