"""One trial of a tuned run: a `fit` that may be cut short, and what is kept of it."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from itertools import accumulate
from statistics import median

import torch

from suite.runs.experiment import test
from suite.runs.fit import Fitted, fit
from suite.runs.plan import Plan
from suite.runs.records import Trial
from suite.runs.store import Outcome
from suite.runtime.errors import RunFailed
from suite.runtime.weights import pack, unpack
from suite.train.checkpoint import Checkpoint, History
from suite.train.loop import validation_scores
from zoo.errors import ZooError
from zoo.ops.dispatch import kernels_used

Bar = list[tuple[float, float]]  # for each epoch: the accuracy and the loss that a trial should have reached
_GRACE = 1 / 3  # of its epochs, in which no trial is pruned


@dataclass
class Tried:
    trial: Trial
    history: History = field(default_factory=History)
    kernels: dict[str, str] = field(default_factory=dict)
    weights: bytes = b""  # of a complete trial

    def to_bytes(self) -> bytes:
        about = [self.trial.model_dump(), asdict(self.history), self.kernels, len(self.weights)]
        return json.dumps(about).encode() + b"\n" + self.weights

    @classmethod
    def from_bytes(cls, content: bytes | None) -> "Tried | None":
        about, _, weights = (content or b"").partition(b"\n")
        with suppress(ValueError, TypeError):  # absent or damaged
            trial, history, kernels, size = json.loads(about)
            return cls(Trial(**trial), History(**history), kernels, weights) if size == len(weights) else None
        return None


class _Pruned(RunFailed):
    pass


def bar_of(complete: list[History]) -> Bar:
    """The median rule: the middle of what earlier trials had reached by each epoch."""
    curves = [_best_so_far(history) for history in complete]
    epochs = zip(*curves, strict=False) if len(curves) > 1 else ()
    return [(median(accuracy for accuracy, _ in each), median(loss for _, loss in each)) for each in epochs]


def try_out(
    bar: Bar, plan: Plan, device: torch.device, checkpoint: Checkpoint, on_epoch: Callable[[History], None]
) -> Tried:
    """Its number and settings are for the caller to fill in."""

    def judge(history: History) -> None:
        # Every epoch is looked at again, so that a resumed trial is cut where an unbroken one was.
        for epoch, (own, wanted) in enumerate(zip(_best_so_far(history), bar, strict=False), 1):
            if (
                _GRACE * plan.protocol.epochs <= epoch < plan.protocol.epochs
                and own[0] <= wanted[0]
                and own[1] > wanted[1]
            ):
                loss, val_loss, accuracy = (
                    curve[:epoch] for curve in (history.train_loss, history.val_loss, history.val_accuracy)
                )
                raise _Pruned(History(loss, val_loss, accuracy, history.seconds))

    def watch(history: History) -> None:
        on_epoch(history)
        judge(history)

    try:
        with kernels_used() as kernels:
            training, (rows, label) = plan.sides(device)
            model, history = fit(plan.blueprint, plan.protocol, training, (rows, label), checkpoint, watch)
        judge(history)
    except _Pruned as pruned:
        return Tried(_described("pruned", pruned.args[0]), pruned.args[0])
    except (RunFailed, ZooError) as error:
        return Tried(Trial(number=0, settings={}, state="failed", error=str(error)))
    trial = _described("complete", history)
    if model.is_classical:
        trial.val_loss, trial.val_accuracy = validation_scores(model, rows.noisy(plan.protocol.snr), label)
    return Tried(trial, history, kernels, pack(model.state_dict()))


def test_winner(winner: Tried, plan: Plan, device: torch.device, *_: object) -> Outcome:
    model = plan.blueprint.build()
    model.load_state_dict(unpack(winner.weights))
    return test(plan, Fitted(model, winner.history), device, winner.kernels)


def _described(state: str, history: History) -> Trial:
    best = history.best_epoch - 1
    scores = (
        {"val_accuracy": history.val_accuracy[best], "val_loss": history.val_loss[best]}
        if history.epochs
        else {}
    )
    facts = {
        "number": 0,
        "settings": {},
        "state": state,
        "epochs": history.epochs,
        "seconds": history.seconds,
    }
    return Trial.model_validate(facts | scores)


def _best_so_far(history: History) -> Bar:
    return list(zip(accumulate(history.val_accuracy, max), accumulate(history.val_loss, min), strict=True))
