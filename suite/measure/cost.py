"""What a model costs: parameters, arithmetic, time and memory."""

from timeit import timeit
from typing import Any

import torch
from torch import Tensor

import zoo
from suite.data.limits import MAX_CELLS, MAX_CHANNELS, MAX_CLASSES, MAX_POINTS
from suite.measure.figures import Cost
from suite.measure.flops import Macs, count_macs
from suite.measure.memory import peak_bytes
from suite.measure.timing import time_calls
from suite.runtime.device import PROCESS, describe_device, pick_device, working_on
from suite.runtime.errors import reported_as_failure
from suite.runtime.idle import idle, undisturbed
from zoo.errors import require
from zoo.model import Classifier, create_model
from zoo.ops.dispatch import kernels_used

THROUGHPUT_BATCH = 32
_SLOW_MS = 3000  # one call this long is steady enough


def example_inputs(model: Classifier, batch: int, device: torch.device | str = "cpu") -> dict[str, Tensor]:
    """Seeded random inputs of the sizes that `model` was built for."""
    random = torch.Generator().manual_seed(0)
    return {
        key: torch.rand(batch, *shape, generator=random).to(device)
        for key, shape in model.input_shapes.items()
    }


@torch.no_grad()
def feature_width(model: Classifier) -> int:
    """Of `forward_features`, for a model on the CPU. It is left in the modes that it was in."""
    modes = {module: module.training for module in model.modules()}
    width = model.eval().features_and_logits(**example_inputs(model, 2))[0].shape[1]
    for module, mode in modes.items():
        module.training = mode
    return width


def count_cost(model: Classifier) -> Cost:
    """The part of the cost that is the same on every device. It leaves `model` on the CPU."""
    try:
        with PROCESS:
            macs = count_macs(model.cpu(), **example_inputs(model, 1))
    except Exception as error:  # a plugin that cannot be traced still gets its other figures
        macs = Macs(0, 0, {}, [f"everything: tracing failed with {type(error).__name__}"])
    return Cost(
        params=sum(parameter.numel() for parameter in model.parameters()),
        macs=macs.textbook,
        executed_macs=macs.executed,
        macs_by_op=macs.by_op,
        uncounted=macs.uncounted,
    )


def measure_cost(model: Classifier, device: torch.device, counted: Cost, optimize: bool = False) -> Cost:
    """`counted`, with the time and memory of inference on `device`, and if asked its optimised latency."""
    model.to(device).eval()
    one, many = example_inputs(model, 1, device), example_inputs(model, THROUGHPUT_BATCH, device)
    with torch.no_grad(), working_on(device), idle():
        with kernels_used() as kernels:
            model(**one)
        (low, median, high), contended = undisturbed(
            lambda: time_calls(lambda: model(**one), device, least=20)
        )
        if device.type == "cpu" and median * THROUGHPUT_BATCH > _SLOW_MS:
            peak = peak_bytes(lambda: model(**many), device)  # which also warms it up
            batch_ms = 1e3 * timeit(lambda: model(**many), number=1)
        else:
            batch_ms = time_calls(lambda: model(**many), device, least=3)[1]
            peak = peak_bytes(lambda: model(**many), device)
    held = sum(tensor.nbytes for tensor in (*model.parameters(), *model.buffers(), *many.values()))
    measured = {
        "device": describe_device(device),
        "latency_ms": median,
        "latency_quartiles_ms": (low, high),
        "batch": THROUGHPUT_BATCH,
        "throughput": THROUGHPUT_BATCH / batch_ms * 1e3,
        "peak_memory_mb": (peak + held) / 1e6,
        "kernels": kernels,
        "contended": contended,
    }
    if optimize:
        with working_on(device), idle():
            fast = zoo.optimize(model, one.get("hrrp"), one.get("points"), one.get("aspect"))
            (_, fastest, _), busy = undisturbed(lambda: time_calls(lambda: fast(**one), device, least=20))
        measured |= {
            "optimized_latency_ms": median if fast.method == "eager" else fastest,
            "optimized_by": fast.method,
            "contended": contended or busy,
        }
    return counted.model_copy(update=measured)


def profile(
    hrrp: str | None = None,
    pc: str | None = None,
    fuse: str | None = None,
    *,
    classes: int = 3,
    length: int = 512,
    channels: int = 1,
    points: int = 256,
    device: str = "auto",
    optimize: bool = False,
) -> dict[str, Any]:
    """The cost of an untrained model, as `zoo profile --json` prints it."""
    chosen = pick_device(device)
    limits = {"classes": MAX_CLASSES, "length": MAX_CELLS, "channels": MAX_CHANNELS, "points": MAX_POINTS}
    for (name, limit), size in zip(limits.items(), (classes, length, channels, points), strict=True):
        require(1 <= size <= limit, f"--{name} must be from 1 to {limit:,}, not {size:,}.")
    with reported_as_failure():
        model = create_model(
            hrrp, pc, fuse, num_classes=classes, hrrp_length=length, channels=channels, num_points=points
        )
        return measure_cost(model, chosen, count_cost(model), optimize).model_dump(mode="json")
