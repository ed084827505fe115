"""Keeps latencies honest when several of a user's processes share a machine.

Training holds a shared lock for each epoch, and timing an exclusive one. So a measurement waits for the
epochs under way, and trainings pause for the few seconds that it takes.
"""

import os
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from filelock import ReadWriteLock, Timeout

from suite.progress import console

_PATIENCE_SECONDS = 10


@contextmanager
def busy() -> Iterator[None]:
    with _lock() as lock, lock.read_lock():
        yield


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


def _lock() -> closing[ReadWriteLock]:
    # The temporary folder is this machine's own, where a home folder may be shared by a cluster.
    user = os.getuid() if os.name == "posix" else "user"
    return closing(ReadWriteLock(Path(tempfile.gettempdir()) / f"hrrp-zoo-{user}.lock", is_singleton=False))
