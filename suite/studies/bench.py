"""`bench`: plan, train what is not stored yet, and measure."""

from functools import partial
from typing import Any

import torch

from suite.runs.plan import Plan, refreshed
from suite.runs.planner import Planner
from suite.runs.request import OPTIONS, Request, seed_range, spelled_out
from suite.runs.store import Run, Store
from suite.runs.tables import Records
from suite.runs.timings import Timings
from suite.runtime.device import pick_device
from suite.runtime.files import DEFAULT_RESULTS, Location
from suite.runtime.progress import console, progress
from suite.studies.crew import Crew
from suite.studies.curves import Curves
from suite.studies.jobs import Job
from suite.studies.run import sweep
from suite.studies.tuning import outcome_of
from suite.train.checkpoint import Checkpoint, History

_CHECKPOINT_SECONDS = 60


@spelled_out(OPTIONS)
def bench(
    hrrp: str | None = None,
    pc: str | None = None,
    fuse: str | None = None,
    *,
    seeds: int = 1,
    device: str = "auto",
    results: Location = DEFAULT_RESULTS,
    force: bool = False,
    optimize: bool = False,
    jobs: int | None = None,
    ray: str | None = None,
    tensorboard: Location | None = None,
    **options: Any,
) -> Records:
    """Train, test and measure one combination with seeds 0 to `seeds` - 1, and return its run records.

    A run that `results` already holds is reused unless `force` is set. `optimize` adds the latency through
    `zoo.optimize`. With `jobs` or `ray`, seeds, folds and trials go to workers of one thread each, as in
    `suite.run`. The other keywords are the options of `zoo bench`.
    """
    store, curves = Store(results), Curves(tensorboard)
    chosen, planner = pick_device("auto" if ray and device == "cuda" else device), Planner(store)
    requests = (Request(hrrp, pc, fuse, **options, seed=seed) for seed in seed_range(seeds))
    plans = [plan for request in requests for plan in planner.plans(request)]
    plans[0].blueprint.build()  # a bad option shows before the results folder is made
    if jobs is not None or ray:
        crew = Crew(device.lower(), chosen, jobs, 1, ray)
        return sweep(plans[0].name, plans, planner, crew, curves, force, optimize).or_failure()
    records, timed = Records(), Timings(chosen, optimize)
    for plan in plans:
        run = None if force else store.finished(plan.id)
        if run:
            run = refreshed(run, plan)
            console.print(f"Reusing run {plan.id} ({plan.repeat}); --force trains it again.")
            run = timed.try_adding_to(run) or run  # a published one may lack the weights to time
        else:
            run = timed.add_to(_train(plan, planner, store, partial(_do, store, chosen, curves), force))
        curves.finish(plan, run.record.training)
        records.append(run.record.model_dump(mode="json"))
    return records


def _train(plan: Plan, planner: Planner, store: Store, do: Any, force: bool) -> Run:
    with store.claim(plan.id):
        if force:
            store.drop_checkpoint(plan.id)
        elif run := store.finished(plan.id):  # another process got there first
            return run
        return store.save(outcome_of(plan, planner, store, do))


def _do(store: Store, device: torch.device, curves: Curves, job: Job) -> Any:
    owner, shown = job.owner, 0
    with progress(
        ", ".join(filter(None, [owner.name, owner.repeat, job.label])), job.plan.protocol.epochs
    ) as advance:

        def show(history: History) -> None:
            nonlocal shown
            advance(
                history.epochs - shown,
                f"val loss {history.val_loss[-1]:.3f}, accuracy {history.val_accuracy[-1]:.1%}",
            )
            curves.add(owner, history, job.label)
            shown = history.epochs

        save = partial(store.save_checkpoint, owner.id, part=job.part)
        checkpoint = Checkpoint(store.checkpoint(owner.id, job.part), save, _CHECKPOINT_SECONDS)
        return job.work(job.plan, device, checkpoint, show)
