"""Holds an encoder or a fuser against its protocol in `zoo.contracts`, and each hook against its own."""

import inspect
from typing import Any

import torch

from suite.plugin.probe import Probe
from zoo.contracts import (
    CONTRACTS,
    HOOKS,
    ExemptFromDecay,
    GivesLogits,
    OwnLabelledLoss,
    OwnLoss,
    TakesOneAlone,
    has_hook,
)
from zoo.errors import ZooError, require
from zoo.model import build_part
from zoo.specs import signature_of

_CLASSES = 3


def contract(probe: Probe) -> None:
    kind = probe.spec.entry.kind
    part = build_part(probe.spec, num_classes=_CLASSES, length=probe.size, num_points=probe.size)
    width = part.out_dim
    require(hasattr(width, "__index__") and width >= 1, f"out_dim must be a whole number, not {width!r}.")
    _check_call(part, CONTRACTS[kind], "forward")
    for name, (hook, kinds) in HOOKS.items():
        if not has_hook(part, hook):
            continue
        require(
            kind in kinds, f"{name} has an effect on kind {' and '.join(kinds)} only. Rename or remove it."
        )
        if hasattr(hook, name):
            labelled = hook is OwnLoss and callable(part.aux_loss) and "label" in _names(part.aux_loss)
            _check_call(part, OwnLabelledLoss if labelled else hook, name)
        else:
            require(getattr(part, name) is True, f"{name} must be True or False: see {_where(hook)}.")
    for module in part.modules():
        if has_hook(module, ExemptFromDecay):
            _check_call(module, ExemptFromDecay, "no_weight_decay")
            require(
                not isinstance(module.no_weight_decay(), str), "no_weight_decay() must return a set of names."
            )
    require(
        not has_hook(part, GivesLogits) or width == _CLASSES,
        "With gives_logits, out_dim must be num_classes. Name that in the constructor.",
    )
    if has_hook(part, TakesOneAlone):
        _check_each_alone(part, probe)


def _check_call(part: Any, protocol: type, name: str) -> None:
    """Whether the method takes the arguments of the protocol's."""
    wanted = list(inspect.signature(getattr(protocol, name)).parameters)[1:]
    try:
        signature_of(getattr(part, name)).bind(*wanted)
    except TypeError:
        raise ZooError(f"It must be called as {name}({', '.join(wanted)}): see {_where(protocol)}.") from None


@torch.no_grad()
def _check_each_alone(part: Any, probe: Probe) -> None:
    hrrp, points = probe.batch(2)[0].values()
    for given in ((hrrp, None), (None, points)):
        try:
            fits = part.eval()(*given).shape == (2, part.out_dim)
        except (TypeError, AttributeError):
            fits = False
        require(fits, "With takes_one_alone, forward() must give (B, out_dim) when either input is None.")


def _names(function: Any) -> list[str]:
    return list(signature_of(function).parameters)


def _where(protocol: type) -> str:
    return f"zoo.contracts.{protocol.__name__}"
