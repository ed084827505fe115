"""Long work in pieces, on all cores. Finished pieces outlive a stop, in the user's cache."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import joblib
import numpy as np
from numpy.typing import NDArray
from platformdirs import user_cache_path

from suite.data.npz import read_arrays
from suite.runtime.files import atomic_file
from suite.simulate.threads import workers
from zoo import __version__
from zoo.errors import ZooError

Arrays = dict[str, NDArray[Any]]
Job = tuple[Any, ...]  # a function that returns `Arrays`, and all that it depends on


class Pieces:
    def __init__(self) -> None:
        self.folder = user_cache_path("hrrp-zoo", appauthor=False) / "unfinished"
        self.used: list[Path] = []

    def done(self, jobs: Sequence[Job], processes: int | None = 1) -> Iterator[Arrays]:
        """The result of each job, in order. None stands for all cores."""
        calls = [joblib.delayed(_recalled_or_done)(self._path(job), job) for job in jobs]
        count = min(workers(processes), len(jobs))
        yield from joblib.Parallel(count, return_as="generator", batch_size=1, idle_worker_timeout=2)(calls)

    def kept(self, problem: object, solve: Callable[[], Arrays]) -> Arrays:
        """One piece, solved in this process."""
        return _recalled_or_done(self._path(problem), (solve,))

    def _path(self, problem: object) -> Path:
        self.used.append(self.folder / f"{joblib.hash((__version__, problem), 'sha1')}.npz")
        return self.used[-1]


@contextmanager
def resumable() -> Iterator[Pieces]:
    """The pieces are dropped once the block has ended well."""
    yield (pieces := Pieces())
    for path in pieces.used:
        with suppress(OSError):
            path.unlink()


def joined(results: list[Arrays]) -> Arrays:
    return {key: np.concatenate([arrays[key] for arrays in results]) for key in results[0]}


def _recalled_or_done(path: Path, job: Job) -> Arrays:
    with suppress(Exception):  # absent or damaged, and damage can raise nearly anything
        return read_arrays(path)
    function: Callable[..., Arrays] = job[0]
    arrays = function(*job[1:])
    with suppress(OSError, ZooError), atomic_file(path) as scratch:  # a read-only home keeps nothing
        np.savez(scratch, allow_pickle=False, **arrays)
    return arrays
