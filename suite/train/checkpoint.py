"""A training's state after an epoch, in one safetensors file, so that it can go on after an interruption."""

import json
import time
from dataclasses import asdict, dataclass, field
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor, nn

from suite.files import atomic_file
from suite.weights import pack


@dataclass
class History:
    """What has happened so far, epoch by epoch."""

    train_loss: list[float] = field(default_factory=list)
    val_loss: list[float] = field(default_factory=list)
    val_accuracy: list[float] = field(default_factory=list)
    seconds: float = 0.0

    @property
    def epochs(self) -> int:
        return len(self.val_loss)

    @property
    def best_epoch(self) -> int:
        """The epoch, from 1, with the lowest validation loss."""
        return self.val_loss.index(min(self.val_loss)) + 1 if self.val_loss else 0


@dataclass
class State:
    model: nn.Module
    optimizer: torch.optim.Optimizer
    schedule: torch.optim.lr_scheduler.LRScheduler
    history: History = field(default_factory=History)
    best: dict[str, Tensor] = field(default_factory=dict)


class Checkpoint:
    """Saves after an epoch if `interval` seconds have passed since it last did."""

    def __init__(self, path: Path, interval: float) -> None:
        self.path, self.interval, self.saved_at = path, interval, time.monotonic()

    def save_if_due(self, state: State) -> None:
        if time.monotonic() - self.saved_at < self.interval:
            return
        optimizer = state.optimizer.state_dict()
        parts = {"model": state.model.state_dict(), "best": state.best, **optimizer["state"]}
        tensors = {f"{part}/{key}": tensor for part, held in parts.items() for key, tensor in held.items()}
        rest = [asdict(state.history), optimizer["param_groups"], state.schedule.state_dict()]
        with atomic_file(self.path) as scratch:
            scratch.write_bytes(pack(tensors, {"state": json.dumps(rest)}))
        self.saved_at = time.monotonic()

    def restore(self, state: State) -> None:
        """Load the saved state, if there is a readable one. Starting over gives the same result."""
        parts: dict[str, dict[str, Tensor]] = {"model": {}, "best": {}}
        try:
            with safe_open(self.path, "pt") as file:
                history, groups, schedule = json.loads(file.metadata()["state"])
                for name in file.keys():  # noqa: SIM118
                    part, _, key = name.partition("/")
                    parts.setdefault(part, {})[key] = file.get_tensor(name).clone()
        except (FileNotFoundError, SafetensorError):
            return
        state.model.load_state_dict(parts.pop("model"))
        state.history, state.best = History(**history), parts.pop("best")
        state.optimizer.load_state_dict(
            {"state": {int(i): held for i, held in parts.items()}, "param_groups": groups}
        )
        state.schedule.load_state_dict(schedule)
