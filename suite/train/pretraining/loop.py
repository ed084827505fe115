"""The pretraining loop. Its validation data are simulated episodes that it never trains on."""

import math
import time
from collections.abc import Callable

import torch

from suite.runtime.errors import RunFailed
from suite.runtime.idle import busy
from suite.runtime.seeding import seeded
from suite.train.checkpoint import Checkpoint, History, State
from suite.train.pretraining.batches import Batches
from suite.train.pretraining.objective import Objective

REVISION = 1  # of the corpus, the batches, the objective and this loop
ROUND = 50  # steps between checkpoints
RATE, WARM_UP, WEIGHT_DECAY = 5e-3, 0.05, 0.05


def pretrain(
    objective: Objective,
    batches: Batches,
    steps: int,
    device: torch.device,
    checkpoint: Checkpoint,
    on_round: Callable[[History], None],
) -> History:
    """The history's epochs are rounds."""
    objective.to(device)
    optimizer = torch.optim.AdamW(
        objective.parameters(), RATE, (0.9, 0.98), weight_decay=WEIGHT_DECAY, fused=True
    )
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min(1, (step + 1) / (WARM_UP * steps), (1 - step / steps) / (1 - WARM_UP))
    )
    checkpoint.restore(state := State(objective, optimizer, schedule))
    history, held_out = state.history, batches.at(1, 0).to(device)
    for first in range(history.epochs * ROUND, steps, ROUND):
        with seeded(batches.seed, 1, first), busy():
            started, losses = time.perf_counter(), []
            for step in range(first, min(first + ROUND, steps)):
                loss, _ = objective.train()(batches.at(0, step).to(device), batches.simulated)
                optimizer.zero_grad()
                loss.backward()
                optimizer.step()
                schedule.step()
                losses.append(loss.detach())
            with torch.no_grad():
                loss, accuracy = objective.eval()(held_out, batches.simulated)
        history.train_loss.append(torch.stack(losses).mean().item())
        history.val_loss.append(loss.item())
        history.val_accuracy.append(accuracy.item())
        history.seconds += time.perf_counter() - started
        if not math.isfinite(history.train_loss[-1]):
            raise RunFailed(f"Pretraining diverged after step {first:,}. Nothing was stored.")
        checkpoint.save_if_due(state)
        on_round(history)
    return history
