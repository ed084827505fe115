"""`bench`: plan, train what is not stored yet, and measure."""

from functools import partial
from typing import Any

import torch

from suite.data.loading import DataSource
from suite.device import pick_device
from suite.experiment import carry_out
from suite.files import DEFAULT_RESULTS
from suite.plan import Plan, Planner, Request, seed_range
from suite.progress import console, progress
from suite.store import Location, Run, Store
from suite.train.checkpoint import Checkpoint, History
from suite.trained import Timings, refreshed

_CHECKPOINT_SECONDS = 60


def bench(
    hrrp: str | None = None,
    pc: str | None = None,
    fuse: str | None = None,
    *,
    data: DataSource = "pec3",
    split: str | None = None,
    protocol: str = "quick",
    epochs: int | None = None,
    shots: int | None = None,
    precision: str | None = None,
    independent: bool = False,
    seeds: int = 1,
    device: str = "auto",
    results: Location = DEFAULT_RESULTS,
    force: bool = False,
    optimize: bool = False,
) -> list[dict[str, Any]]:
    """Train, test and measure one combination with seeds 0 to `seeds` - 1, and return its run records.

    A run that `results` already holds is reused unless `force` is set. `optimize` adds the latency through
    `zoo.optimize`. `independent` overrides the leak guard.
    """
    chosen, store, planner = pick_device(device), Store(results), Planner()
    requests = [
        Request(hrrp, pc, fuse, data, split, protocol, epochs, shots, seed, precision, independent)
        for seed in seed_range(seeds)
    ]
    plans = [planner.plan(request) for request in requests]
    plans[0].build_model()  # a bad option shows before the results folder is made
    records, timed = [], Timings(chosen, optimize)
    for plan in plans:
        run = None if force else store.finished(plan.id)
        if run:
            run = refreshed(run, plan)
            console.print(f"Reusing run {plan.id} (seed {plan.request.seed}); --force trains it again.")
        else:
            run = _train_with_progress(plan, store, chosen, force)
        records.append(timed.add_to(run).record.model_dump(mode="json"))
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
