"""A sweep as it goes: a bar for the whole, one for each run under way, and a line for each that ends."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.progress import Progress

from suite.runs.plan import Plan
from suite.runs.records import Record
from suite.runtime.progress import console
from suite.studies.curves import Curves
from suite.studies.jobs import Job
from suite.train.checkpoint import History


class LiveView:
    def __init__(self, bars: Progress, title: str, total: int, finished: int, curves: Curves) -> None:
        self.bars, self.curves = bars, curves
        self._whole = bars.add_task(title, total=total, completed=finished, note="runs")

    @contextmanager
    def under_way(self, job: Job) -> Iterator[Callable[[History], None]]:
        """Yield a function to call after each epoch."""
        name = ", ".join(filter(None, [job.owner.name, job.owner.split.name, job.owner.repeat, job.label]))
        bar = self.bars.add_task(f"  {name}", total=job.plan.protocol.epochs, note="")

        def advance(history: History) -> None:
            self.bars.update(bar, completed=history.epochs, note=f"val {history.val_accuracy[-1]:.1%}")
            self.curves.add(job.owner, history, job.label)

        try:
            yield advance
        finally:
            self.bars.remove_task(bar)

    def finished(self, plan: Plan, record: Record) -> None:
        self.curves.finish(plan, record.training)
        self._ended(f"done    {plan}: {record.metrics.accuracy:.1%}", "green")

    def failed(self, plan: Plan, reason: str) -> None:
        self.curves.finish(plan, History())
        self._ended(f"FAILED  {plan}: {reason}", "red")

    def _ended(self, line: str, style: str) -> None:
        self.bars.advance(self._whole)
        console.print(line, style=style, soft_wrap=True)
