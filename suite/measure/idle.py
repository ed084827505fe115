"""Keeps latencies honest when several processes share a machine.

Training holds a shared lock for each epoch, and timing an exclusive one. So a measurement waits for the
epochs under way, and trainings pause for the few seconds that it takes. Other programs cannot be
paused, only noticed.
"""

import os
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from filelock import ReadWriteLock, Timeout

from suite.progress import console

_PATIENCE_SECONDS = 10
_NAP_SECONDS = 0.25
_ATTEMPTS = 3
_TOLERATED_SHARE = 0.2


@contextmanager
def busy() -> Iterator[None]:
    with _lock() as lock:
        while True:
            with suppress(Timeout):
                lock.acquire_read(blocking=False)
                break
            time.sleep(_NAP_SECONDS)  # the lock's own waiting wakes often enough to slow what is timed
        try:
            yield
        finally:
            lock.release()


@contextmanager
def idle() -> Iterator[None]:
    with _lock() as lock:
        try:
            lock.acquire_write(_PATIENCE_SECONDS)
        except Timeout:
            console.print("Waiting for another run's epoch to end, to measure latency on an idle machine.")
            lock.acquire_write()
        try:
            yield
        finally:
            lock.release()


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


def _lock() -> closing[ReadWriteLock]:
    # The temporary folder is this machine's own, where a home folder may be shared by a cluster.
    user = os.getuid() if os.name == "posix" else "user"
    return closing(ReadWriteLock(Path(tempfile.gettempdir()) / f"hrrp-zoo-{user}.lock", is_singleton=False))
