"""Workers on Ray. Data, plugins, checkpoints and results all travel through it: no disk is shared."""

import logging
import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from queue import SimpleQueue
from typing import Any
from unittest import mock

from suite.data.dataset import Dataset
from suite.studies.worker import Event, Order, WorkerLost, fulfil
from zoo.errors import ZooError, require

_PRIVATE = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on any system, Ray's switch for staying on loopback
}


@contextmanager
def connected(address: str, cores: int) -> Iterator[dict[str, float]]:
    """Join the Ray at `address`, or start a private one with `cores` for "local". Yields its resources."""
    require(find_spec("ray"), "--ray needs Ray. In the checkout, run: pip install '.[ray]'")
    with ExitStack() as stack:
        if address == "local":
            stack.enter_context(mock.patch.dict(os.environ, _PRIVATE))
        import ray

        if not ray.is_initialized():
            stack.callback(ray.shutdown)
            _start_private(cores) if address == "local" else _join(address)
        yield ray.cluster_resources()


def _start_private(cores: int) -> None:
    import ray

    # With its dashboard and usage reports off, Ray still starts a server that asks the clouds' metadata
    # addresses where it is. No option stops that, so the server is not started.
    with (
        mock.patch("ray._private.node.Node.start_api_server"),
        mock.patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
    ):
        ray.init(
            "local", num_cpus=cores, include_dashboard=False, logging_level=logging.ERROR, log_to_driver=False
        )


def _join(address: str) -> None:
    import ray

    try:
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (ConnectionError, ValueError) as error:
        raise ZooError(f"Cannot reach Ray at '{address}': {error}") from None


class RayWorker:
    """One place in the cluster. `shipped` is shared, so that each dataset is sent once."""

    def __init__(self, on_gpu: bool, shipped: dict[Dataset, Any]) -> None:
        self.on_gpu, self.shipped = on_gpu, shipped
        self._task: Any = None

    def run(self, order: Order, dataset: Dataset) -> Iterator[Event]:
        import ray

        if dataset not in self.shipped:
            self.shipped[dataset] = ray.put(dataset)
        # The sweep retries by itself, from the newest checkpoint.
        remote = ray.remote(num_cpus=order.threads, num_gpus=int(self.on_gpu), max_retries=0)(_events)
        try:
            self._task = remote.remote(order, self.shipped[dataset], "cuda" if self.on_gpu else "cpu")
            for event in self._task:
                yield ray.get(event)
        except ray.exceptions.RayError as error:
            raise WorkerLost(f"Ray lost the worker: {str(error).strip().splitlines()[-1]}") from None

    def stop(self) -> None:
        import ray

        if (task := self._task) is not None:
            self._task = None
            ray.cancel(task, force=True)


def _events(order: Order, dataset: Dataset, device: str) -> Iterator[Event]:
    events: SimpleQueue[Event] = SimpleQueue()
    threading.Thread(target=fulfil, args=(order, dataset, device, events.put), daemon=True).start()
    kind = None
    while kind not in ("done", "failed"):
        kind, _ = event = events.get()
        yield event
