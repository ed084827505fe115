"""The training loop. It is handed training and validation rows, and never sees the test's."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.modules.batchnorm import _BatchNorm

from suite.runtime.errors import RunFailed
from suite.runtime.idle import busy
from suite.runtime.seeding import seeded
from suite.train.batches import Epochs, Labelled, Rows
from suite.train.checkpoint import Checkpoint, History, State
from suite.train.first_fit import MOST_ROWS, fit_readout
from suite.train.graphed_step import GraphedStep
from suite.train.losses import balancing_weights
from suite.train.optimizers import make_optimizer, make_schedule
from suite.train.protocols import Protocol
from suite.train.step import Step
from zoo.contracts import Adapts, WeighsClasses, has_hook
from zoo.layers import Readout
from zoo.model import Classifier
from zoo.ops.dispatch import is_plain

REVISION = 1  # of splitting, augmentation, this loop and the metrics; see `zoo.register`
_BLOWN_UP = 100  # a last epoch whose loss is this many times that of guessing has diverged
_ADAPTED_TO = 4_096  # samples


@torch.no_grad()
def logits_of(model: Classifier, rows: Rows) -> Tensor:
    """The model's logits for every row, on the CPU."""
    model.eval()
    return torch.cat([model(**rows.take(chunk)) for chunk in rows.chunks()]).float().cpu()


@torch.no_grad()
def features_of(model: Classifier, rows: Rows) -> tuple[Tensor, Tensor]:
    """Likewise its features, and its logits."""
    model.eval()
    features, logits = zip(*(model.features_and_logits(**rows.take(c)) for c in rows.chunks()), strict=True)
    return torch.cat(features).float().cpu(), torch.cat(logits).float().cpu()


def validation_scores(model: Classifier, rows: Rows, label: Tensor) -> tuple[float, float]:
    """The cross-entropy and the accuracy. Under a loss that counts every class alike, both do so too."""
    logits = logits_of(model, rows)
    right = (logits.argmax(1) == label).double()
    if not has_hook(model.criterion, WeighsClasses):
        return F.cross_entropy(logits, label).item(), right.mean().item()
    weights = balancing_weights(label.bincount(minlength=model.num_classes))
    return F.cross_entropy(logits, label, weights).item(), np.average(right, weights=weights[label]).item()


def train(
    model: Classifier,
    training: Labelled,
    validation: Labelled,
    protocol: Protocol,
    seed: int,
    checkpoint: Checkpoint | None = None,
    on_epoch: Callable[[History], None] = lambda history: None,
) -> History:
    """Train `model`, and leave it with the weights of the epoch that had the lowest validation loss."""
    _adapt_input(model, training[0])
    if model.is_classical:
        return _fit(model, (training[0].noisy(protocol.snr), training[1]), seed)
    if model.settled and isinstance(model.head, Readout) and not model.frames:
        _fit_head(model, model.head, training[0].noisy(protocol.snr), training[1])
    epochs, held_out = Epochs(*training, protocol, seed, model.input), validation[0].noisy(protocol.snr)
    optimizer = make_optimizer(model, protocol)
    state = State(model, optimizer, make_schedule(optimizer, protocol, len(epochs.sizes)))
    if checkpoint:
        checkpoint.restore(state)
    history, step = state.history, make_step(model, optimizer, protocol, epochs.rows.device)
    while history.epochs < protocol.epochs and history.epochs - history.best_epoch < (
        protocol.patience or math.inf
    ):
        with seeded(seed, history.epochs + 1), busy():  # by epoch, so that a resumed run draws the same
            started = time.perf_counter()
            history.train_loss.append(train_epoch(state, step, epochs))
            history.step = step.how
            loss, accuracy = validation_scores(model, held_out, validation[1])
        history.val_loss.append(loss)
        history.val_accuracy.append(accuracy)
        _check_finite(history)
        if history.best_epoch == history.epochs:
            state.best = {key: tensor.clone() for key, tensor in model.state_dict().items()}
        history.seconds += time.perf_counter() - started
        if checkpoint:
            checkpoint.save_if_due(state)
        on_epoch(history)
    if history.train_loss[-1] > _BLOWN_UP * math.log(model.num_classes):
        raise _diverged(history, history.train_loss[-1])
    model.load_state_dict(state.best)
    return history


def make_step(
    model: Classifier, optimizer: torch.optim.Optimizer, protocol: Protocol, device: torch.device
) -> Step:
    kind = GraphedStep if device.type == "cuda" and not is_plain() and protocol.optimizer != "sgd" else Step
    return kind(model, optimizer, protocol)


def train_epoch(state: State, step: Step, epochs: Epochs) -> float:
    model = state.model.train()
    total = torch.zeros((), device=epochs.rows.device)  # read once an epoch, so that a GPU never waits
    for inputs, label in epochs.batches(state.history.epochs):
        with unbiased_statistics(model, step=state.schedule.last_epoch + 1) as early:
            total.add_(step(inputs, label, usual=not early), alpha=len(label))
        state.schedule.step()
    return total.item() / epochs.samples


@contextmanager
def unbiased_statistics(model: torch.nn.Module, step: int) -> Iterator[bool]:
    """Average batch norms' first steps evenly. Their starting variance of 1 would otherwise outweigh the
    data's for dozens of steps, and in a short or few-shot run leave such models at chance.
    It yields whether it changed any."""
    norms = [norm for norm in model.modules() if isinstance(norm, _BatchNorm)] if step < 100 else []
    early = [(norm, norm.momentum) for norm in norms if norm.momentum and norm.momentum < 1 / step]
    for norm, _ in early:
        norm.momentum = 1 / step
    yield bool(early)
    for norm, momentum in early:
        norm.momentum = momentum


@torch.no_grad()
def _adapt_input(model: Classifier, rows: Rows) -> None:
    if any(has_hook(step, Adapts) for step in model.input.modules()):
        some = rows.take(slice(None, None, -(-rows.index.numel() // _ADAPTED_TO)))
        for key in some.keys() - {"aspect"}:
            model.input(key, some[key].flatten(0, rows.index.dim() - 1), adapting=True)


def _fit_head(model: Classifier, head: Readout, rows: Rows, label: Tensor) -> None:
    """A norm that is still as it was made passes on the pooled tokens."""
    some = torch.randperm(len(rows), generator=torch.Generator().manual_seed(0))[:MOST_ROWS]
    fit_readout(head, features_of(model, rows.only(some))[0], label[some])
    model.settled += ("head",)


def _fit(model: Classifier, training: Labelled, seed: int) -> History:
    started, (rows, label) = time.perf_counter(), training
    profiles = torch.empty(len(rows), *model.input("hrrp", rows.take(slice(1))["hrrp"]).shape[1:])
    for chunk in rows.chunks():
        profiles[chunk] = model.input("hrrp", rows.take(chunk)["hrrp"])
    with seeded(seed, 1), busy():
        model.cpu().hrrp.fit(profiles, label)
    model.to(rows.device)
    return History(seconds=time.perf_counter() - started)


def _check_finite(history: History) -> None:
    for loss in (history.train_loss[-1], history.val_loss[-1]):
        if not math.isfinite(loss):
            raise _diverged(history, loss)


def _diverged(history: History, loss: float) -> RunFailed:
    return RunFailed(
        f"Training diverged: the loss was {loss:.3g} in epoch {history.epochs}. No score was stored. "
        "A lower learning rate may help, as in --protocol quick:lr=3e-4."
    )
