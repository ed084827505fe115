"""Holds a component against its protocol in `zoo.contracts`, and each hook against its own."""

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
    Pretrained,
    TakesCosines,
    TakesOneAlone,
    has_hook,
)
from zoo.errors import ZooError, require
from zoo.model import build_part
from zoo.pretrained import load_pretrained
from zoo.specs import Spec, signature_of

_CLASSES = 3
_NETWORKS = {"hrrp", "pc", "fuse"}


def contract(probe: Probe) -> None:
    kind = probe.spec.entry.kind
    part = build_part(probe.spec, num_classes=_CLASSES, length=probe.size, num_points=probe.size)
    width = part.out_dim
    require(hasattr(width, "__index__") and width >= 1, f"out_dim must be a whole number, not {width!r}.")
    _check_call(part, CONTRACTS[kind], "forward")
    _check_hooks(part, kind)
    require(
        not has_hook(part, GivesLogits) or width == _CLASSES,
        "With gives_logits, out_dim must be num_classes. Name that in the constructor.",
    )
    if has_hook(part, TakesOneAlone):
        _check_each_alone(part, probe)


def plain_contract(spec: Spec) -> None:
    """Of an input step, a temporal head, an aspect module or a loss."""
    part = spec.build(num_classes=_CLASSES, dim=8, counts=torch.ones(_CLASSES), smoothing=0.0)
    require(isinstance(part, torch.nn.Module), f"The {spec.entry} must be a torch.nn.Module.")
    extra = {"features": None} if spec.entry.kind == "loss" and "features" in _names(part.forward) else {}
    _check_call(part, CONTRACTS[spec.entry.kind], "forward", **extra)
    _check_hooks(part, spec.entry.kind)


def _check_hooks(part: Any, kind: str) -> None:
    for name, (hook, kinds) in HOOKS.items():
        if not has_hook(part, hook) or (kind in _NETWORKS and not _NETWORKS & {*kinds}):
            continue  # a network is free to use the names of other kinds' hooks
        require(
            kind in kinds, f"{name} has an effect on kind {' and '.join(kinds)} only. Rename or remove it."
        )
        if hasattr(hook, name):
            labelled = hook is OwnLoss and callable(part.aux_loss) and "label" in _names(part.aux_loss)
            _check_call(part, OwnLabelledLoss if labelled else hook, name)
        elif hook is Pretrained:
            require(hasattr(type(part), name), f"{name} must be set on the class: see {_where(hook)}.")
            load_pretrained(part)
        elif hook is not TakesCosines:
            require(getattr(part, name) is True, f"{name} must be True or False: see {_where(hook)}.")
    for module in part.modules():
        if has_hook(module, ExemptFromDecay):
            _check_call(module, ExemptFromDecay, "no_weight_decay")
            require(
                not isinstance(module.no_weight_decay(), str), "no_weight_decay() must return a set of names."
            )


def _check_call(part: Any, protocol: type, name: str, **further: Any) -> None:
    """Whether the method takes the arguments of the protocol's."""
    wanted = list(inspect.signature(getattr(protocol, name)).parameters)[1:]
    try:
        signature_of(getattr(part, name)).bind(*wanted, **further)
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
