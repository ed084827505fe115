"""`run`: check a whole suite, train what is not stored yet, then measure on the idle device."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import joblib
import psutil
import torch

from suite.runs.plan import Plan, Planner, refreshed
from suite.runs.request import OPTIONS, OVERRIDES, spelled_out
from suite.runs.store import Run, Store
from suite.runs.timings import measure_runs
from suite.runtime.device import pick_device
from suite.runtime.errors import RunFailed
from suite.runtime.files import DEFAULT_RESULTS, Location
from suite.runtime.progress import bars, console
from suite.studies import cluster
from suite.studies.estimate import estimate_seconds
from suite.studies.grid import Grid, read_grid
from suite.studies.live import LiveView
from suite.studies.local import LocalWorker
from suite.studies.pool import Pool, Worker
from zoo.errors import ZooError, require

_WORKER_BYTES = 3 * 2**30  # set aside for each worker, beside its copy of the data


@dataclass
class Sweep:
    """What a suite came to. A dry run fills only `planned`, and `seconds` with `jobs` runs at a time."""

    records: list[dict[str, Any]] = field(default_factory=list)
    failures: list[dict[str, str]] = field(default_factory=list)
    planned: list[dict[str, Any]] = field(default_factory=list)
    seconds: float = 0.0
    jobs: int = 0
    stored: list[Run] = field(default_factory=list, repr=False)


@spelled_out(OVERRIDES, lambda name: (OPTIONS[name].kind | None, None))
def run(
    suite: Location,
    *,
    seeds: int | None = None,
    device: str | None = None,
    results: Location | None = None,
    jobs: int | None = None,
    threads: int = 1,
    ray: str | None = None,
    force: bool = False,
    optimize: bool = False,
    dry_run: bool = False,
    **overrides: Any,
) -> Sweep:
    """Run a preset or a suite file. A run that fails is listed in `failures`, and stops no other.

    Each run trains on `threads` threads whatever `jobs` is, so the results do not depend on `jobs`.
    Options of `bench` other than the model's parts replace the suite's own.
    """
    require(threads >= 1 and (jobs is None or jobs >= 1), "--jobs and --threads must be 1 or more.")
    grid = read_grid(suite, seeds=seeds, **overrides)
    device, force = (device or grid.device or "auto").lower(), force or grid.force
    # A cluster's GPUs need not be on this machine, where latency is measured.
    here = pick_device("auto" if ray and device == "cuda" else device)
    store, plans = Store(results or grid.results or DEFAULT_RESULTS), _plans(grid)
    waiting = [plan for plan in plans if force or not store.finished(plan.id)]
    if dry_run:
        return _forecast(plans, waiting, here, threads, jobs or _default_jobs(waiting, device, here, threads))
    for plan in waiting:
        if force:
            store.drop_checkpoint(plan.id)
        elif (store.folder / plan.id).exists():
            console.print(f"{store.folder / plan.id} is damaged, and is trained again.", soft_wrap=True)
    console.print(
        f"{grid.title}: {len(plans)} runs, {len(plans) - len(waiting)} of them stored already.",
        soft_wrap=True,
    )
    failures: dict[str, str] = {}
    if waiting:
        with _workers(waiting, device, here, jobs, threads, ray) as workers, bars() as shown:
            pool = Pool(
                store, threads, LiveView(shown, grid.title, len(plans), len(plans) - len(waiting)), force
            )
            pool.train(waiting, workers)
        failures = pool.failures
    finished = [
        refreshed(found, plan)
        for plan in plans
        if plan.id not in failures and (found := store.finished(plan.id))
    ]
    measured = {
        each.record.id: each for each in measure_runs(finished, here, optimize=optimize or grid.optimize)
    }
    stored = [measured.get(each.record.id, each) for each in finished]
    return Sweep(
        records=[each.record.model_dump(mode="json") for each in stored],
        failures=[{"id": p.id, "run": str(p), "error": failures[p.id]} for p in plans if p.id in failures],
        stored=stored,
    )


def _plans(grid: Grid) -> list[Plan]:
    """Every distinct run of the grid, or one message with all that is wrong in it."""
    planner, built = Planner(), set()
    plans: dict[str, Plan] = {}
    problems: dict[str, str] = {}
    for request, where in grid.requests.items():
        try:
            plan = planner.plan(request)
            plans.setdefault(plan.id, plan)
            if (architecture := plan.config.architecture) not in built:
                built.add(architecture)
                plan.blueprint.build()
        except ZooError as error:
            problems.setdefault(str(error), where)
        except RunFailed:
            pass  # a crash in a model's own code fails its runs, not the suite
    require(not problems, "\n".join(f"{where}: {problem}" for problem, where in list(problems.items())[:20]))
    return list(plans.values())


def _gpus(device: str, here: torch.device) -> list[str]:
    if here.type != "cuda":
        return []
    return [device] if ":" in device else [f"cuda:{index}" for index in range(torch.cuda.device_count())]


def _default_jobs(plans: list[Plan], device: str, here: torch.device, threads: int) -> int:
    """One for each GPU, or as many as the cores and the memory hold."""
    cores = joblib.cpu_count()  # within a container's quota
    data_bytes = max((sum(a.nbytes for a in plan.dataset.modalities.values()) for plan in plans), default=0)
    room = psutil.virtual_memory().available // (_WORKER_BYTES + data_bytes)
    return max(1, min(len(_gpus(device, here)) or cores // threads, room))


@contextmanager
def _workers(
    plans: list[Plan], device: str, here: torch.device, jobs: int | None, threads: int, ray: str | None
) -> Iterator[list[Worker]]:
    local_jobs = min(jobs or _default_jobs(plans, device, here, threads), len(plans))
    if not ray:
        devices = _gpus(device, here) or ["cpu"]
        yield [LocalWorker(devices[job % len(devices)]) for job in range(local_jobs)]
        return
    with cluster.connected(ray, cores=local_jobs * threads) as resources:
        gpus = 0 if device == "cpu" else int(resources.get("GPU", 0))
        require(
            gpus or not device.startswith("cuda"), f"--device {device} needs a GPU, and the cluster has none."
        )
        shipped: dict[Any, Any] = {}
        count = min(jobs or gpus or max(1, int(resources.get("CPU", 0)) // threads), len(plans))
        yield [cluster.RayWorker(gpus > 0, shipped) for _ in range(count)]


def _forecast(plans: list[Plan], waiting: list[Plan], device: torch.device, threads: int, jobs: int) -> Sweep:
    seconds = dict(
        zip((plan.id for plan in waiting), estimate_seconds(waiting, device, threads), strict=True)
    )
    planned = [
        {
            "id": plan.id,
            "model": plan.model_specs.model_dump(),
            "data": plan.dataset.name,
            "split": plan.split.name,
            "protocol": plan.protocol_spec.entry.name,
            "overrides": plan.overrides,
            "seed": plan.request.seed,
            "stored": plan.id not in seconds,
            "seconds": seconds.get(plan.id, 0.0),
        }
        for plan in plans
    ]
    loads = [0.0] * min(jobs, len(plans))
    for duration in seconds.values():  # each run goes to the worker that is free first
        loads[loads.index(min(loads))] += duration
    return Sweep(planned=planned, seconds=max(loads), jobs=len(loads))
