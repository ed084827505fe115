"""Trains a list of plans on several workers, and stores each as it finishes."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from queue import LifoQueue
from typing import Any, Protocol

from filelock import Timeout

from suite.data.dataset import Dataset
from suite.runs.plan import Plan
from suite.runs.planner import Planner
from suite.runtime.errors import RunFailed
from suite.studies.jobs import Job
from suite.studies.live import LiveView
from suite.studies.tuning import outcome_of
from suite.studies.worker import Event, Order, WorkerLost, pack_job
from suite.train.checkpoint import History
from zoo.errors import ZooError

_CHECKPOINT_SECONDS = 1
_TRIES = 3  # for a run whose worker is lost


class Worker(Protocol):
    def run(self, order: Order, dataset: Dataset) -> Iterator[Event]: ...

    def stop(self) -> None: ...


class Pool:
    """A thread leads each run that is under way, and borrows a worker for each of its jobs."""

    def __init__(self, planner: Planner, threads: int, view: LiveView, force: bool) -> None:
        self.planner, self.store, self.threads, self.view = planner, planner.sources.store, threads, view
        self.force = force
        self.failures: dict[str, str] = {}  # why, by run id
        self._stopping, self._packing = threading.Event(), threading.Lock()
        self._idle: LifoQueue[Worker] = LifoQueue()

    def train(self, plans: Sequence[Plan], workers: Sequence[Worker]) -> None:
        waiting = deque(plans)
        for worker in workers:
            self._idle.put(worker)
        with ThreadPoolExecutor(len(workers)) as trials, ThreadPoolExecutor(len(workers)) as leaders:
            try:
                for shift in [leaders.submit(self._lead, waiting, trials) for _ in workers]:
                    shift.result()
            finally:
                self._stopping.set()
                for worker in workers:
                    worker.stop()

    def _lead(self, waiting: deque[Plan], trials: ThreadPoolExecutor) -> None:
        while not self._stopping.is_set():
            try:
                plan = waiting.popleft()
            except IndexError:
                break
            try:
                with self.store.claim(plan.id, wait=False):
                    run = None if self.force else self.store.finished(plan.id)
                    run = run or self.store.save(
                        outcome_of(plan, self.planner, self.store, self._do, trials.map)
                    )
                    self.view.finished(plan, run.record)
            except Timeout:  # another sweep has it: come back to it after the rest
                waiting.append(plan)
                time.sleep(0.2)
            except (RunFailed, ZooError, OSError) as error:
                if not self._stopping.is_set():
                    self.failures[plan.id] = str(error)
                    self.view.failed(plan, str(error))

    def _do(self, job: Job) -> Any:
        with self._packing:
            packed = pack_job(job)
        worker = self._idle.get()
        try:
            with self.view.under_way(job) as advance:
                return self._on(worker, job, packed, advance)
        except BaseException:
            worker.stop()  # a failure can leave a process, or its GPU, in a bad state
            raise
        finally:
            self._idle.put(worker)

    def _on(self, worker: Worker, job: Job, packed: bytes, advance: Callable[[History], None]) -> Any:
        for tries_left in reversed(range(_TRIES)):
            if self._stopping.is_set():
                break
            order = Order(
                packed, self.store.checkpoint(job.owner.id, job.part), self.threads, _CHECKPOINT_SECONDS
            )
            try:
                for kind, content in worker.run(order, job.plan.dataset):
                    if kind == "done":
                        return content
                    if kind == "failed" or self._stopping.is_set():
                        raise RunFailed(content if kind == "failed" else "Interrupted.")
                    if kind == "checkpoint":
                        self.store.save_checkpoint(job.owner.id, content, job.part)
                    else:
                        advance(content)
            except WorkerLost:
                worker.stop()
                if not tries_left:
                    raise
        raise WorkerLost("The worker ended without a result.")
