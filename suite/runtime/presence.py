"""Tells this user's other processes on the machine what this one is doing, through empty files.

Unlike a lock, such a file stops counting while its process is suspended, as by Ctrl-Z.
"""

import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

_HALTED = (psutil.STATUS_STOPPED, psutil.STATUS_TRACING_STOP)


@contextmanager
def present(activity: str) -> Iterator[str]:
    """Yields a ticket. Those of one activity sort in the order in which they were taken."""
    ticket = f"{activity}.{time.monotonic_ns():020}.{os.getpid()}"
    path = _folder() / ticket
    with suppress(OSError):  # with no temporary folder to write in, a process works unseen
        path.parent.mkdir(mode=0o700, exist_ok=True)
        path.touch()
    try:
        yield ticket
    finally:
        with suppress(OSError):
            path.unlink()


def running(activity: str) -> list[str]:
    """The tickets of processes that are at `activity` now."""
    return [ticket for ticket, halted in _holders(activity) if not halted]


def suspended(activity: str) -> list[str]:
    return [ticket for ticket, halted in _holders(activity) if halted]


def _holders(activity: str) -> Iterator[tuple[str, bool]]:
    for path in _folder().glob(f"{activity}.*.*"):
        with suppress(OSError):  # it has just gone
            if (status := _status(int(path.suffix[1:]), path.stat().st_mtime)) == psutil.STATUS_ZOMBIE:
                path.unlink()
            else:
                yield path.name, status in _HALTED


def _status(pid: int, since: float) -> str:
    with suppress(psutil.Error):
        process = psutil.Process(pid)
        if process.create_time() < since + 2:  # or else it has only inherited the number
            return process.status()
    return psutil.STATUS_ZOMBIE


def _folder() -> Path:
    # The temporary folder is this machine's own, where a home folder may be shared by a cluster.
    return Path(tempfile.gettempdir()) / f"hrrp-zoo-{os.getuid() if os.name == 'posix' else 'user'}"
