"""The optimiser and learning-rate schedule that a protocol asks for."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.optim import lr_scheduler

from suite.train.protocols import Protocol
from zoo.contracts import ExemptFromDecay, has_hook
from zoo.model import Classifier

_KINDS: dict[str, Any] = {
    "adamw": torch.optim.AdamW,
    "adam": torch.optim.Adam,
    "sgd": partial(torch.optim.SGD, momentum=0.9),
}


def make_optimizer(model: Classifier, protocol: Protocol) -> torch.optim.Optimizer:
    """Parameters that a module names in `no_weight_decay()`, as timm's and Mamba's do, are not decayed."""
    exempt = {
        f"{prefix}.{name}"
        for prefix, module in model.named_modules()
        if has_hook(module, ExemptFromDecay)
        for name in module.no_weight_decay()
    }
    rates = {"hrrp": protocol.hrrp_lr, "pc": protocol.pc_lr}
    groups: dict[tuple[float, float], list[Any]] = {}
    for name, parameter in model.named_parameters():
        if parameter.requires_grad:
            rate = rates.get(name.partition(".")[0]) or protocol.lr
            groups.setdefault((rate, 0.0 if name in exempt else protocol.weight_decay), []).append(parameter)
    return _KINDS[protocol.optimizer](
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


class AdamOnDevice:
    """The update of `make_optimizer`'s optimiser, on its own state, for a CUDA graph.

    Torch's takes β₁ as a Python number, which a graph would freeze and the one-cycle schedule moves.
    """

    def __init__(self, optimizer: torch.optim.Optimizer) -> None:
        self.optimizer = optimizer
        # Those that the last step reached, as torch has it.
        self.groups = [[p for p in group["params"] if p.grad is not None] for group in optimizer.param_groups]
        self.parameters = [parameter for group in self.groups for parameter in group]
        self.settings = self.parameters[0].new_zeros(len(self.groups), 2)

    def send_settings(self) -> None:
        """Copy the schedule's present rate and β₁ to the device."""
        now = [(group["lr"], group["betas"][0]) for group in self.optimizer.param_groups]
        self.settings.copy_(torch.tensor(now), non_blocking=True)

    @torch.no_grad()
    def update(self, gradients: Sequence[Tensor]) -> None:
        remaining = iter(gradients)
        for group, weights, (rate, beta1) in zip(
            self.optimizer.param_groups, self.groups, self.settings, strict=True
        ):
            if not weights:
                continue
            # In the weights' own layout, or torch would go tensor by tensor.
            grads: Any = [next(remaining).contiguous() for _ in weights]
            counts, means, squares = (
                [self.optimizer.state[weight][key] for weight in weights]
                for key in ("step", "exp_avg", "exp_avg_sq")
            )
            beta2, decay = group["betas"][1], group["weight_decay"]
            if group["decoupled_weight_decay"]:
                torch._foreach_mul_(weights, 1 - rate * decay)
            else:
                grads = torch._foreach_add(grads, weights, alpha=decay)
            torch._foreach_add_(counts, 1)
            torch._foreach_mul_(means, beta1)
            torch._foreach_add_(means, torch._foreach_mul(grads, 1 - beta1))
            torch._foreach_mul_(squares, beta2)
            torch._foreach_addcmul_(squares, grads, grads, 1 - beta2)
            divisors = torch._foreach_sqrt(squares)
            torch._foreach_div_(divisors, (1 - beta2 ** counts[0]).sqrt())
            torch._foreach_add_(divisors, group["eps"])
            torch._foreach_addcdiv_(
                weights, torch._foreach_mul(means, -rate / (1 - beta1 ** counts[0])), divisors
            )
