"""A worker in a process of its own on this machine, so that a crash takes down one run only."""

import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import IO, Any

from suite.data.dataset import Dataset
from suite.studies.worker import Event, Order, WorkerLost, fulfil


class LocalWorker:
    def __init__(self, device: str) -> None:
        self.device = device
        self._process: subprocess.Popen[bytes] | None = None
        self._holds: Dataset | None = None

    def run(self, order: Order, dataset: Dataset) -> Iterator[Event]:
        """The events of one run. A caller that stops before the last must `stop` the worker."""
        if self._process is None:
            # Not multiprocessing, which would run the caller's script again. -P keeps the current folder's
            # files from shadowing modules.
            command = [sys.executable, "-P", "-m", __name__, self.device]
            threads = dict.fromkeys(
                ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"), str(order.threads)
            )
            environment = (
                os.environ | threads | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
            )
            pipe = subprocess.PIPE
            self._process = subprocess.Popen(
                command, stdin=pipe, stdout=pipe, env=environment, start_new_session=True
            )
        process = self._process
        assert process.stdin and process.stdout
        try:
            _write(process.stdin, (order, None if dataset is self._holds else dataset))
            self._holds = dataset
            while True:
                yield pickle.load(process.stdout)
        except (EOFError, BrokenPipeError, pickle.UnpicklingError, ValueError):  # the last after `stop`
            code = process.wait()
            how = f"was killed ({signal.strsignal(-code)})" if code < 0 else f"exited with code {code}"
            raise WorkerLost(f"The training process {how}.") from None

    def stop(self) -> None:
        """End the process. The next run starts a new one."""
        process, self._process, self._holds = self._process, None, None
        if process:
            with suppress(BrokenPipeError), process:  # which closes its pipes, and waits
                process.kill()


def _write(pipe: IO[bytes], message: Any) -> None:
    pickle.dump(message, pipe, pickle.HIGHEST_PROTOCOL)
    pipe.flush()


def _serve(device: str) -> None:
    # Numba takes "forkserver" for "fork" and makes a semaphore, which a killed worker would leak.
    multiprocessing.set_start_method("spawn")
    events = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a model prints must not land among the events
    threading.Thread(target=_end_with, args=(os.getppid(),), daemon=True).start()
    dataset = None
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        order, new = pickle.load(sys.stdin.buffer)
        dataset = dataset if new is None else new
        assert dataset is not None
        fulfil(order, dataset, device, lambda event: _write(events, event))


def _end_with(parent: int) -> None:
    """A sweep that is killed outright cannot stop its workers."""
    while parent == os.getppid():
        time.sleep(0.5)
    os._exit(1)


if __name__ == "__main__":
    _serve(sys.argv[1])
