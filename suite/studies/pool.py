"""Trains a list of plans on several workers, and stores each as it finishes."""

import threading
import time
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Protocol

from filelock import Timeout

from suite.data.dataset import Dataset
from suite.runs.plan import Plan
from suite.runs.records import Record
from suite.runs.store import Store
from suite.runtime.errors import RunFailed
from suite.studies.live import LiveView
from suite.studies.worker import Event, Order, WorkerLost, pack_plan
from zoo.errors import ZooError

_CHECKPOINT_SECONDS = 1
_TRIES = 3  # for a run whose worker is lost


class Worker(Protocol):
    def run(self, order: Order, dataset: Dataset) -> Iterator[Event]: ...

    def stop(self) -> None: ...


class Pool:
    def __init__(self, store: Store, threads: int, view: LiveView, force: bool) -> None:
        self.store, self.threads, self.view, self.force = store, threads, view, force
        self.failures: dict[str, str] = {}  # why, by run id
        self._stopping, self._packing = threading.Event(), threading.Lock()

    def train(self, plans: Sequence[Plan], workers: Sequence[Worker]) -> None:
        waiting = deque(plans)
        with ThreadPoolExecutor(len(workers)) as executor:
            try:
                for shift in [executor.submit(self._work, worker, waiting) for worker in workers]:
                    shift.result()
            finally:
                self._stopping.set()
                for worker in workers:
                    worker.stop()

    def _work(self, worker: Worker, waiting: deque[Plan]) -> None:
        while not self._stopping.is_set():
            try:
                plan = waiting.popleft()
            except IndexError:
                break
            try:
                with self.store.claim(plan.id, wait=False):
                    run = None if self.force else self.store.finished(plan.id)
                    self.view.finished(plan, run.record if run else self._train(worker, plan))
            except Timeout:  # another sweep has it: come back to it after the rest
                waiting.append(plan)
                time.sleep(0.2)
            except (RunFailed, ZooError, OSError) as error:
                worker.stop()  # a failure can leave a process, or its GPU, in a bad state
                if not self._stopping.is_set():
                    self.failures[plan.id] = str(error)
                    self.view.failed(plan, str(error))
        worker.stop()

    def _train(self, worker: Worker, plan: Plan) -> Record:
        with self._packing:
            packed = pack_plan(plan)
        self.view.started(plan)
        for tries_left in reversed(range(_TRIES)):
            order = Order(packed, self.store.checkpoint(plan.id), self.threads, _CHECKPOINT_SECONDS)
            try:
                for kind, content in worker.run(order, plan.dataset):
                    if kind == "done":
                        return self.store.save(content).record
                    if kind == "failed" or self._stopping.is_set():
                        raise RunFailed(content if kind == "failed" else "Interrupted.")
                    if kind == "checkpoint":
                        self.store.save_checkpoint(plan.id, content)
                    else:
                        self.view.advanced(plan, content)
            except WorkerLost:
                worker.stop()
                if not tries_left or self._stopping.is_set():
                    raise
        raise WorkerLost("The worker ended without a result.")
