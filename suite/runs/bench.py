"""`bench`: plan, train what is not stored yet, and measure."""

from functools import partial
from typing import Any

import torch

from suite.runs.experiment import carry_out
from suite.runs.plan import Plan, Planner, refreshed
from suite.runs.request import OPTIONS, Request, seed_range, spelled_out
from suite.runs.store import Run, Store
from suite.runs.timings import Timings
from suite.runtime.device import pick_device
from suite.runtime.files import DEFAULT_RESULTS, Location
from suite.runtime.progress import console, progress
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
    **options: Any,
) -> list[dict[str, Any]]:
    """Train, test and measure one combination with seeds 0 to `seeds` - 1, and return its run records.

    A run that `results` already holds is reused unless `force` is set. `optimize` adds the latency through
    `zoo.optimize`. The other keywords are the options of `zoo bench`.
    """
    chosen, store, planner = pick_device(device), Store(results), Planner()
    plans = [planner.plan(Request(hrrp, pc, fuse, **options, seed=seed)) for seed in seed_range(seeds)]
    plans[0].blueprint.build()  # a bad option shows before the results folder is made
    records, timed = [], Timings(chosen, optimize)
    for plan in plans:
        run = None if force else store.finished(plan.id)
        if run:
            run = refreshed(run, plan)
            console.print(f"Reusing run {plan.id} (seed {plan.request.seed}); --force trains it again.")
            run = timed.try_adding_to(run) or run  # a published one may lack the weights to time
        else:
            run = timed.add_to(_train_with_progress(plan, store, chosen, force))
        records.append(run.record.model_dump(mode="json"))
    return records


def _train_with_progress(plan: Plan, store: Store, device: torch.device, force: bool) -> Run:
    with (
        store.claim(plan.id),
        progress(f"{plan.model_specs}, seed {plan.request.seed}", plan.protocol.epochs) as advance,
    ):
        if not force and (run := store.finished(plan.id)):  # another process got there first
            return run
        shown = 0

        def show(history: History) -> None:
            nonlocal shown
            advance(
                history.epochs - shown,
                f"val loss {history.val_loss[-1]:.3f}, accuracy {history.val_accuracy[-1]:.1%}",
            )
            shown = history.epochs

        saved = None if force else store.checkpoint(plan.id)
        checkpoint = Checkpoint(saved, partial(store.save_checkpoint, plan.id), _CHECKPOINT_SECONDS)
        return store.save(carry_out(plan, device, checkpoint, show))
