"""How many workers a sweep gets, and where."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import joblib
import psutil
import torch

from suite.runs.plan import Plan
from suite.studies import cluster
from suite.studies.local import LocalWorker
from suite.studies.pool import Worker
from zoo.errors import require

_WORKER_BYTES = 3 * 2**30  # set aside for each worker, beside its copy of the data


@dataclass(frozen=True)
class Crew:
    device: str  # as it was asked for
    here: torch.device
    jobs: int | None
    threads: int
    ray: str | None

    def __post_init__(self) -> None:
        require(
            self.threads >= 1 and (self.jobs is None or self.jobs >= 1),
            "--jobs and --threads must be 1 or more.",
        )

    @property
    def gpus(self) -> list[str]:
        if self.here.type != "cuda":
            return []
        return (
            [self.device] if ":" in self.device else [f"cuda:{n}" for n in range(torch.cuda.device_count())]
        )

    def local_jobs(self, plans: list[Plan]) -> int:
        """By default one for each GPU, or as many as the cores and the memory hold."""
        cores = joblib.cpu_count()  # within a container's quota
        data_bytes = max(sum(a.nbytes for a in plan.dataset.modalities.values()) for plan in plans)
        room = psutil.virtual_memory().available // (_WORKER_BYTES + data_bytes)
        return min(self.jobs or max(1, min(len(self.gpus) or cores // self.threads, room)), _trainings(plans))

    @contextmanager
    def workers(self, plans: list[Plan]) -> Iterator[list[Worker]]:
        if not self.ray:
            devices = self.gpus or ["cpu"]
            yield [LocalWorker(devices[job % len(devices)]) for job in range(self.local_jobs(plans))]
            return
        with cluster.connected(self.ray, cores=self.local_jobs(plans) * self.threads) as resources:
            gpus = 0 if self.device == "cpu" else int(resources.get("GPU", 0))
            require(
                gpus or not self.device.startswith("cuda"),
                f"--device {self.device} needs a GPU, and the cluster has none.",
            )
            shipped: dict[Any, Any] = {}
            count = self.jobs or gpus or max(1, int(resources.get("CPU", 0)) // self.threads)
            yield [cluster.RayWorker(gpus > 0, shipped) for _ in range(min(count, _trainings(plans)))]


def _trainings(plans: list[Plan]) -> int:
    return sum(plan.request.trials or 1 for plan in plans)
