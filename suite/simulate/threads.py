"""Independent jobs on all cores, with results that do not depend on how many there are."""

from collections.abc import Callable, Iterable
from concurrent.futures import CancelledError, ThreadPoolExecutor
from threading import Event

from joblib import cpu_count
from threadpoolctl import threadpool_limits

from zoo.errors import require

MAX_DEFAULT_THREADS = 8  # a solver thread can hold a gigabyte


def workers(threads: int | None) -> int:
    require(threads is None or threads >= 1, f"threads must be at least 1, not {threads}.")
    return threads or min(cpu_count(), MAX_DEFAULT_THREADS)


def map_in_threads[Item, Result](
    job: Callable[[Item, Callable[[], None]], Result],
    items: Iterable[Item],
    threads: int | None,
    advance: Callable[[], None],
) -> list[Result]:
    """`job(item, checkpoint)` for each item. After Ctrl-C or an error, `checkpoint()` ends the other jobs."""
    stopped = Event()

    def checkpoint() -> None:
        if stopped.is_set():
            raise CancelledError

    with threadpool_limits(1, "blas"):
        pool = ThreadPoolExecutor(workers(threads))
        try:
            results = []
            for result in pool.map(lambda item: job(item, checkpoint), items):
                results.append(result)
                advance()
            return results
        finally:
            stopped.set()
            pool.shutdown(cancel_futures=True)
