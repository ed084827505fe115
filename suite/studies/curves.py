"""Training curves for TensorBoard, written as they grow."""

import re
import threading
from pathlib import Path
from typing import Any

from suite.runs.plan import Plan
from suite.runtime.files import Location, check_writable

_CURVES = {
    "loss/training": "train_loss",
    "loss/validation": "val_loss",
    "accuracy/validation": "val_accuracy",
}


class Curves:
    """A subfolder for each run, and one in that for each trial. With no `folder`, it does nothing."""

    def __init__(self, folder: Location | None) -> None:
        self.folder = None if folder is None else Path(folder).expanduser()
        self._writers: dict[Path, tuple[Any, int]] = {}  # with the epochs that each has written
        self._lock = threading.Lock()
        if self.folder:
            check_writable(self.folder / "events", overwrite=True)

    def add(self, plan: Plan, history: Any, label: str = "") -> None:
        """`history` is a `History`, or a record's `training`."""
        if not self.folder:
            return
        from torch.utils.tensorboard import SummaryWriter

        path = self._path(plan) / label.replace(" ", "-")
        with self._lock:
            # With purge_step, TensorBoard drops what an earlier try at the same run wrote.
            writer, written = self._writers.get(path) or (SummaryWriter(str(path), purge_step=1), 0)
            for tag, name in _CURVES.items():
                for epoch, value in enumerate(getattr(history, name)[written:], written + 1):
                    writer.add_scalar(tag, value, epoch)
            writer.flush()
            self._writers[path] = writer, max(written, history.epochs)

    def finish(self, plan: Plan, training: Any) -> None:
        """With the curves of the run's record, which a reused run has too."""
        if self.folder:
            self.add(plan, training)
            with self._lock:
                for path in [path for path in self._writers if path.is_relative_to(self._path(plan))]:
                    self._writers.pop(path)[0].close()

    def _path(self, plan: Plan) -> Path:
        assert self.folder
        words = re.sub(r"[^A-Za-z0-9+=.-]+", "_", f"{plan.name} {plan.repeat}")[:120].strip("._")
        return self.folder / f"{words}_{plan.id}"
