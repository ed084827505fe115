"""How long runs will take, from timing a few training steps of each architecture."""

import torch

from suite.measure.cost import example_inputs
from suite.measure.timing import time_calls
from suite.runs.plan import Plan
from suite.runtime.device import working_on
from suite.runtime.errors import reported_as_failure
from suite.runtime.progress import progress
from suite.train.batches import samples_an_epoch
from suite.train.loop import make_step
from suite.train.optimizers import make_optimizer

_OVERHEAD_SECONDS = 3  # building, counting and timing a model
_INFERENCE_SHARE = 1 / 3  # of the time of a training step


def estimate_seconds(plans: list[Plan], device: torch.device, threads: int) -> list[float]:
    """Each plan's time on one worker. With trials, or a protocol that stops early, it is an upper bound."""
    rates: dict[tuple[str, int, str], float] = {}
    seconds, own_threads = [], torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        with progress("Timing steps", len(plans)) as advance:
            for plan in plans:
                key = (
                    plan.config.architecture + plan.name,
                    plan.protocol.batch_size,
                    plan.protocol.precision,
                )
                if key not in rates:
                    rates[key] = _seconds_a_sample(plan, device)
                trained = samples_an_epoch(len(plan.split.train), plan.protocol)
                work = plan.protocol.epochs * (trained + _INFERENCE_SHARE * len(plan.split.val))
                seconds.append(rates[key] * work * (plan.request.trials or 1) + _OVERHEAD_SECONDS)
                advance()
    finally:
        torch.set_num_threads(own_threads)
    return seconds


def _seconds_a_sample(plan: Plan, device: torch.device) -> float:
    model = plan.blueprint.build().to(device).train()
    if model.is_classical:
        return 0.0
    batch = plan.protocol.batch_size
    inputs, label = example_inputs(model, batch, device), torch.zeros(batch, dtype=torch.int64, device=device)
    step = make_step(model, make_optimizer(model, plan.protocol), plan.protocol, device)
    with reported_as_failure(), working_on(device):
        return (
            time_calls(
                lambda: step(inputs, label), device, least=1 if device.type == "cpu" else 5, seconds=0.2
            )[1]
            / 1e3
            / batch
        )
