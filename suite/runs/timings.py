"""Gives stored runs their cost on a device."""

from functools import partial

import torch

from suite.measure.cost import measure_cost
from suite.measure.figures import Cost
from suite.runs.records import Record
from suite.runs.store import WEIGHTS, Run
from suite.runs.trained import edited_parts, restore, untrained
from suite.runtime.device import describe_device
from suite.runtime.errors import RunFailed, reported_as_failure
from suite.runtime.progress import console, progress
from zoo.errors import ZooError, require


class Timings:
    """Gives runs their cost on `device`, and stores it. Each architecture is timed once.

    A cost that a run already has is kept, unless `again` is set.
    """

    def __init__(self, device: torch.device, optimize: bool = False, again: bool = False) -> None:
        self.device, self.optimize, self.again = device, optimize, again
        self.costs: dict[tuple[str, int], Cost] = {}

    def add_to(self, run: Run) -> Run:
        # The counts tell apart classical models that were fitted to different data.
        key = (run.record.built.architecture, run.record.cost.macs)
        stored = run.record.costs.get(describe_device(self.device))
        if stored and not self.again and (stored.optimized_by or not self.optimize):
            self.costs.setdefault(key, stored)
            return Run(run.folder, run.record.with_cost(stored))
        if key not in self.costs:
            self.costs[key] = self._measure(run)
        cost = self.costs[key]
        if stored and not cost.optimized_by:  # a figure that was not measured again is not lost
            cost = cost.with_optimized_of(stored)
        return run.amend(partial(Record.with_cost, cost=cost))

    def try_adding_to(self, run: Run) -> Run | None:
        """A run that cannot be measured is named on standard error."""
        try:
            return self.add_to(run)
        except (ZooError, RunFailed, OSError) as error:
            console.print(f"Not measured: {run.folder}: {error}", soft_wrap=True)
            return None

    def _measure(self, run: Run) -> Cost:
        edited = edited_parts(run.record)
        require(not edited, f"The code of {edited} has changed since run {run.record.id} was trained.")
        # A network's speed does not depend on its weights. A classical model's size does.
        record = run.record
        restored = record.training.epochs == 0 or (record.probe and (run.folder / WEIGHTS).is_file())
        model = restore(run) if restored else untrained(record)
        with reported_as_failure():
            return measure_cost(model, self.device, run.record.cost.untimed(), self.optimize)


def measure_runs(
    runs: list[Run], device: torch.device, again: bool = False, optimize: bool = False
) -> list[Run]:
    """The runs with their cost on `device`. One that cannot be measured is named and left out."""
    measured, timings = list[Run](), Timings(device, optimize, again)
    with progress("Measuring", len(runs)) as advance:
        for run in runs:
            measured += filter(None, [timings.try_adding_to(run)])
            advance()
    return measured
