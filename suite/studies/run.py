"""`run`: check a whole suite, train what is not stored yet, then measure on the idle device."""

from dataclasses import dataclass, field
from typing import Any

from suite.runs.plan import Plan, refreshed
from suite.runs.planner import Planner
from suite.runs.request import OPTIONS, OVERRIDES, spelled_out
from suite.runs.store import Run, Store
from suite.runs.tables import Records
from suite.runs.timings import measure_runs
from suite.runtime.device import pick_device
from suite.runtime.errors import RunFailed
from suite.runtime.files import DEFAULT_RESULTS, Location
from suite.runtime.progress import bars, console
from suite.studies.crew import Crew
from suite.studies.curves import Curves
from suite.studies.estimate import estimate_seconds
from suite.studies.grid import Grid, read_grid
from suite.studies.live import LiveView
from suite.studies.pool import Pool
from zoo.errors import ZooError, require


@dataclass
class Sweep:
    """What a suite came to. A dry run fills only `planned`, and `seconds` with `jobs` runs at a time."""

    records: Records = field(default_factory=Records)
    failures: list[dict[str, str]] = field(default_factory=list)
    planned: list[dict[str, Any]] = field(default_factory=list)
    seconds: float = 0.0
    jobs: int = 0
    stored: list[Run] = field(default_factory=list, repr=False)

    def or_failure(self) -> Records:
        if self.failures:
            reasons = "".join(f"\n  {failure['run']}: {failure['error']}" for failure in self.failures)
            raise RunFailed(
                f"{len(self.failures)} of {len(self.failures) + len(self.records)} runs failed.{reasons}"
            )
        return self.records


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
    tensorboard: Location | None = None,
    **overrides: Any,
) -> Sweep:
    """Run a preset or a suite file. A run that fails is listed in `failures`, and stops no other.

    Each run trains on `threads` threads whatever `jobs` is, so the results do not depend on `jobs`.
    Options of `bench` other than the model's parts replace the suite's own.
    """
    grid, curves = read_grid(suite, seeds=seeds, **overrides), Curves(tensorboard)
    device, force = (device or grid.device or "auto").lower(), force or grid.force
    # A cluster's GPUs need not be on this machine, where latency is measured.
    crew = Crew(device, pick_device("auto" if ray and device == "cuda" else device), jobs, threads, ray)
    planner = Planner(store := Store(results or grid.results or DEFAULT_RESULTS))
    plans = _plans(grid, planner)
    if dry_run:
        return _forecast(plans, [plan for plan in plans if force or not store.finished(plan.id)], crew)
    return sweep(grid.title, plans, planner, crew, curves, force, optimize or grid.optimize)


def sweep(
    title: str, plans: list[Plan], planner: Planner, crew: Crew, curves: Curves, force: bool, optimize: bool
) -> Sweep:
    store = planner.sources.store
    waiting = [plan for plan in plans if force or not store.finished(plan.id)]
    for plan in waiting:
        if force:
            store.drop_checkpoint(plan.id)
        elif (store.folder / plan.id).exists():
            console.print(f"{store.folder / plan.id} is damaged, and is trained again.", soft_wrap=True)
    done = len(plans) - len(waiting)
    console.print(f"{title}: {len(plans)} runs, {done} of them stored already.", soft_wrap=True)
    failures: dict[str, str] = {}
    if waiting:
        with crew.workers(waiting) as workers, bars() as shown:
            pool = Pool(planner, crew.threads, LiveView(shown, title, len(plans), done, curves), force)
            pool.train(waiting, workers)
        failures = pool.failures
    finished, trained = [], {plan.id for plan in waiting}
    for plan in plans:
        if plan.id not in failures and (found := store.finished(plan.id)):
            finished.append(refreshed(found, plan))
            if plan.id not in trained:
                curves.finish(plan, found.record.training)
    measured = {each.record.id: each for each in measure_runs(finished, crew.here, optimize=optimize)}
    stored = [measured.get(each.record.id, each) for each in finished]
    return Sweep(
        records=Records(each.record.model_dump(mode="json") for each in stored),
        failures=[{"id": p.id, "run": str(p), "error": failures[p.id]} for p in plans if p.id in failures],
        stored=stored,
    )


def _plans(grid: Grid, planner: Planner) -> list[Plan]:
    """Every distinct run of the grid, or one message with all that is wrong in it."""
    built = set()
    plans: dict[str, Plan] = {}
    problems: dict[str, str] = {}
    for request, where in grid.requests.items():
        try:
            for plan in planner.plans(request):
                plans.setdefault(plan.id, plan)
            if (architecture := (plan.config.architecture, plan.name, plan.variant.task)) not in built:
                built.add(architecture)
                plan.blueprint.build()
        except ZooError as error:
            problems.setdefault(str(error), where)
        except RunFailed:
            pass  # a crash in a model's own code fails its runs, not the suite
    require(not problems, "\n".join(f"{where}: {problem}" for problem, where in list(problems.items())[:20]))
    return list(plans.values())


def _forecast(plans: list[Plan], waiting: list[Plan], crew: Crew) -> Sweep:
    seconds = dict(
        zip((plan.id for plan in waiting), estimate_seconds(waiting, crew.here, crew.threads), strict=True)
    )
    planned = [
        {
            "id": plan.id,
            "name": plan.name,
            "model": plan.model_specs.model_dump(),
            **plan.variant.chosen(),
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
    loads = [0.0] * crew.local_jobs(waiting or plans)
    for plan in waiting:  # each training goes to the worker that is free first
        for _ in range(trainings := plan.request.trials or 1):
            loads[loads.index(min(loads))] += seconds[plan.id] / trainings
    return Sweep(planned=planned, seconds=max(loads), jobs=len(loads))
