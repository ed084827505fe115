"""Independent jobs on all cores, with results that do not depend on how many there are."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import CancelledError, ThreadPoolExecutor
from threading import Event

from threadpoolctl import threadpool_limits

from zoo.errors import require

MAX_DEFAULT_THREADS = 8  # a solver thread can hold a gigabyte


def map_in_threads[Item, Result](
    job: Callable[[Item, Callable[[], None]], Result],
    items: Iterable[Item],
    threads: int | None,
    advance: Callable[[], None],
) -> list[Result]:
    """`job(item, checkpoint)` for each item. After Ctrl-C or an error, `checkpoint()` ends the other jobs."""
    require(threads is None or threads >= 1, f"threads must be at least 1, not {threads}.")
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    stopped = Event()

    def checkpoint() -> None:
        if stopped.is_set():
            raise CancelledError

    with threadpool_limits(1, "blas"):
        pool = ThreadPoolExecutor(threads or min(cores, MAX_DEFAULT_THREADS))
        try:
            results = []
            for result in pool.map(lambda item: job(item, checkpoint), items):
                results.append(result)
                advance()
            return results
        finally:
            stopped.set()
            pool.shutdown(cancel_futures=True)
