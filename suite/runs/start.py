"""What a model starts from, beyond its code and its seed: weights that it loads, and files that it is given.

They are part of a run's id. A stored run needs none of them, since its own weights replace them.
"""

import hashlib
from collections.abc import Buffer, Callable
from os.path import isfile
from pathlib import Path

import torch
from torch import Tensor

from suite.measure.cost import example_inputs
from suite.runtime.seeding import seeded
from zoo.model import Classifier
from zoo.plugins import BUILT_IN
from zoo.specs import Spec, option_defaults

PRETRAINED = "pretrained"  # timm's name for the option that loads weights


def may_load_weights(spec: Spec) -> bool:
    return spec.entry.owner != BUILT_IN or bool(spec.options.get(PRETRAINED))


def start_of(parts: dict[str, Spec], build: Callable[[int], Classifier]) -> dict[str, str]:
    """Digests of the files that options name, as "hrrp.weights", and of loaded "parameters"."""
    start = {
        f"{kind}.{key}": _digest(Path(value).expanduser().read_bytes())
        for kind, spec in parts.items()
        if spec.entry.owner != BUILT_IN
        for key, value in (option_defaults(spec.entry) | spec.options).items()
        if isinstance(value, str | Path) and isfile(Path(value).expanduser())  # noqa: PTH113  (never raises)
    }
    first, second = ([x.detach().cpu() for x in build(seed).parameters()] for seed in (0, 1))
    if loaded := [x for x, other in zip(first, second, strict=False) if torch.equal(x, other) and _learnt(x)]:
        start["parameters"] = _digest(
            b"".join(x.flatten().view(torch.uint8).numpy().tobytes() for x in loaded)
        )
    return start


@torch.no_grad()
def probe(model: Classifier) -> list[float]:
    """Logits by which to know that a model has been brought back whole. It must be on the CPU."""
    with seeded(0):
        return model.eval()(**example_inputs(model, 2)).nan_to_num().flatten().tolist()


def _learnt(x: Tensor) -> bool:
    """Other values that no seed moves are set by a rule, and repeat: a norm's ones, an identity."""
    return x.numel() > 16 and len((x.real if x.is_complex() else x).unique()) > min(x.numel() // 2, 256)


def _digest(content: Buffer) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
