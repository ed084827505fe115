"""The optimiser and learning-rate schedule that a protocol asks for."""

import math
from typing import Any

import torch
from torch.optim import lr_scheduler

from suite.train.protocols import Protocol
from zoo.model import Classifier


def make_optimizer(model: Classifier, protocol: Protocol) -> torch.optim.Optimizer:
    """Parameters that a module names in `no_weight_decay()`, as timm's and Mamba's do, are not decayed."""
    exempt = {
        f"{prefix}.{name}"
        for prefix, module in model.named_modules()
        if hasattr(module, "no_weight_decay")
        for name in module.no_weight_decay()
    }
    rates = {"hrrp": protocol.hrrp_lr, "pc": protocol.pc_lr}
    groups: dict[tuple[float, float], list[Any]] = {}
    for name, parameter in model.named_parameters():
        if parameter.requires_grad:
            rate = rates.get(name.partition(".")[0]) or protocol.lr
            groups.setdefault((rate, 0.0 if name in exempt else protocol.weight_decay), []).append(parameter)
    kind = torch.optim.AdamW if protocol.optimizer == "adamw" else torch.optim.Adam
    return kind(
        [{"params": members, "lr": rate, "weight_decay": decay} for (rate, decay), members in groups.items()],
        fused=all(parameter.is_floating_point() for parameter in model.parameters()),
    )


def make_schedule(
    optimizer: torch.optim.Optimizer, protocol: Protocol, steps_an_epoch: int
) -> lr_scheduler.LRScheduler:
    """A schedule to be stepped after every batch."""
    if protocol.schedule == "one-cycle":
        peaks = [group["lr"] for group in optimizer.param_groups]
        return lr_scheduler.OneCycleLR(optimizer, peaks, total_steps=protocol.epochs * steps_an_epoch)
    turn = math.pi / protocol.epochs if protocol.schedule == "cosine" else 0.0
    return lr_scheduler.LambdaLR(optimizer, lambda step: (1 + math.cos(turn * (step // steps_an_epoch))) / 2)
