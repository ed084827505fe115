"""A sweep as it goes: a bar for the whole, one for each run under way, and a line for each that ends."""

from rich.progress import Progress, TaskID

from suite.runs.plan import Plan
from suite.runs.records import Record
from suite.runtime.progress import console
from suite.train.checkpoint import History


class LiveView:
    def __init__(self, bars: Progress, title: str, total: int, finished: int) -> None:
        self.bars = bars
        self._whole = bars.add_task(title, total=total, completed=finished, note="runs")
        self._running: dict[str, TaskID] = {}

    def started(self, plan: Plan) -> None:
        name = f"  {plan.model_specs}, {plan.split.name}, seed {plan.request.seed}"
        self._running[plan.id] = self.bars.add_task(name, total=plan.protocol.epochs, note="")

    def advanced(self, plan: Plan, history: History) -> None:
        self.bars.update(
            self._running[plan.id], completed=history.epochs, note=f"val {history.val_accuracy[-1]:.1%}"
        )

    def finished(self, plan: Plan, record: Record) -> None:
        self._ended(plan, f"done    {plan}: {record.metrics.accuracy:.1%}", "green")

    def failed(self, plan: Plan, reason: str) -> None:
        self._ended(plan, f"FAILED  {plan}: {reason}", "red")

    def _ended(self, plan: Plan, line: str, style: str) -> None:
        if plan.id in self._running:
            self.bars.remove_task(self._running.pop(plan.id))
        self.bars.advance(self._whole)
        console.print(line, style=style, soft_wrap=True)
