"""A training's state after an epoch, as safetensors, so that it can go on after an interruption."""

import json
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field

import torch
from safetensors import SafetensorError
from torch import Tensor, nn

from suite.runtime.weights import pack, unpack


@dataclass
class History:
    """What has happened so far, epoch by epoch."""

    train_loss: list[float] = field(default_factory=list)
    val_loss: list[float] = field(default_factory=list)
    val_accuracy: list[float] = field(default_factory=list)
    seconds: float = 0.0
    step: str = "eager"  # how steps are run, and on a GPU why they are not captured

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
    """Starts from `saved`, and hands the state to `write` after an epoch, at most every `interval` seconds.

    It deals in bytes, so that a worker on another machine needs no shared disk.
    """

    def __init__(self, saved: bytes | None, write: Callable[[bytes], None], interval: float) -> None:
        self.saved, self.write, self.interval, self.written_at = saved, write, interval, time.monotonic()

    def save_if_due(self, state: State) -> None:
        if time.monotonic() - self.written_at < self.interval:
            return
        optimizer = state.optimizer.state_dict()
        parts = {"model": state.model.state_dict(), "best": state.best, **optimizer["state"]}
        tensors = {f"{part}/{key}": tensor for part, held in parts.items() for key, tensor in held.items()}
        rest = json.dumps([asdict(state.history), optimizer["param_groups"], state.schedule.state_dict()])
        self.write(pack(tensors | {"rest": torch.frombuffer(bytearray(rest.encode()), dtype=torch.uint8)}))
        self.written_at = time.monotonic()

    def restore(self, state: State) -> None:
        """Load the saved state, if there is a readable one. Starting over gives the same result."""
        try:
            tensors = unpack(self.saved or b"")
        except SafetensorError:
            return
        history, groups, schedule = json.loads(tensors.pop("rest").numpy().tobytes())
        parts: dict[str, dict[str, Tensor]] = {}
        for name, tensor in tensors.items():
            part, _, key = name.partition("/")
            parts.setdefault(part, {})[key] = tensor.clone()
        state.model.load_state_dict(parts.pop("model"))
        state.history, state.best = History(**history), parts.pop("best", {})
        moments = {int(number): held for number, held in parts.items()}
        state.optimizer.load_state_dict({"state": moments, "param_groups": groups})
        state.schedule.load_state_dict(schedule)
