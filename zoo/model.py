"""Classifier = input step + encoders + fuser + head."""

from collections.abc import Mapping
from contextlib import ExitStack
from functools import partial
from threading import get_ident
from typing import Any, cast

import torch
from torch import Tensor, nn

from zoo.contracts import Classical, GivesLogits, OwnHead, OwnLabelledLoss, OwnLoss, TakesOneAlone, has_hook
from zoo.errors import ZooError, require
from zoo.heads import encoder_head, for_other_classes, fuser_head, last_layers
from zoo.inputs import scale_clouds, scale_profiles
from zoo.layers import Linear
from zoo.specs import Spec, resolve, signature_of

FUSION_DIM = 64
REVISION = 1  # of the input step, projections and heads; see `zoo.register`
_ATTRIBUTES = {"hrrp": "hrrp", "pc": "pc", "fuse": "fuser"}


class Classifier(nn.Module):
    """Maps raw profiles, clouds or both to logits. Build one with `create_model`."""

    def __init__(
        self, parts: dict[str, Spec], num_classes: int, hrrp_length: int, channels: int, num_points: int
    ) -> None:
        super().__init__()
        self.channels, self.hrrp_length, self.num_points = channels, hrrp_length, num_points
        self.num_classes = num_classes
        self.classes = [str(index) for index in range(num_classes)]  # a trained run has their names
        self.hrrp, self.pc, self.fuser = (self._build(parts.get(kind), num_classes) for kind in _ATTRIBUTES)
        self._given_classes = [
            spec for spec in parts.values() if "num_classes" in signature_of(spec.entry.load()).parameters
        ]
        if self.fuser is not None:
            require(not self.is_classical, f"'{parts['hrrp']}' takes HRRP alone: leave out pc and fuse.")
            self.hrrp_projection = Linear(self.hrrp.out_dim, FUSION_DIM)
            self.pc_projection = Linear(self.pc.out_dim, FUSION_DIM)
        self.head = self._build_head(num_classes)
        size_lazy_layers(self, self.input_shapes)

    @property
    def is_classical(self) -> bool:
        """Whether the model is fitted in one call of its encoder's `fit`, with no epochs."""
        return has_hook(self.hrrp, Classical)

    @property
    def takes_one_alone(self) -> bool:
        """Whether a fused model still answers when either modality is left out."""
        return has_hook(self.fuser, TakesOneAlone)

    @property
    def has_default_head(self) -> bool:
        """Whether the model is one encoder that names no head."""
        return self.fuser is None and not any(has_hook(part, OwnHead) for part in (self.hrrp, self.pc))

    @property
    def input_shapes(self) -> dict[str, tuple[int, ...]]:
        """Of one sample, for each modality that the model takes."""
        return self.inputs_from({"hrrp": (self.channels, self.hrrp_length), "points": (self.num_points, 3)})

    def inputs_from(self, offered: Mapping[str, Any]) -> dict[str, Any]:
        """Those of "hrrp" and "points" that are on offer, and that the model takes."""
        encoders = {"hrrp": self.hrrp, "points": self.pc}
        return {
            key: offered[key]
            for key, part in encoders.items()
            if part is not None and offered.get(key) is not None
        }

    def forward(self, hrrp: Tensor | None = None, points: Tensor | None = None) -> Tensor:
        """`hrrp` (B, C, L) or (B, L) and `points` (B, N, 3), in any units -> logits (B, classes)."""
        if self.fuser is None:
            return self.head(
                self._encode_clouds(points) if self.hrrp is None else self._encode_profiles(hrrp)
            )
        both = not self.takes_one_alone or (hrrp is None) == (points is None)
        hrrp_tokens = self.hrrp_projection(self._encode_profiles(hrrp)) if both or points is None else None
        point_tokens = self.pc_projection(self._encode_clouds(points)) if both or hrrp is None else None
        return self.head(self.fuser(hrrp_tokens, point_tokens))

    def forward_features(self, hrrp: Tensor | None = None, points: Tensor | None = None) -> Tensor:
        """What the last linear layer takes, (B, features). A fuser that has several gives theirs joined."""
        gives_logits = has_hook(self.fuser, GivesLogits)
        layers = last_layers(self.fuser if gives_logits else self.head, self.num_classes)
        require(layers, "This model has no last linear layer, so it has no features to give.")
        taken, caller = [], get_ident()

        def take(_: nn.Module, inputs: tuple[Tensor, ...]) -> None:
            if get_ident() == caller:  # another thread may be running the model too
                taken.append(inputs[0].flatten(1))

        with ExitStack() as hooks:
            for layer in layers if gives_logits else layers[-1:]:
                hooks.enter_context(layer.register_forward_pre_hook(take))
            self(hrrp, points)
        require(taken, "This model never calls its last layer as a module, so it has no features to give.")
        return torch.cat(taken, 1)

    def reset_classifier(self, num_classes: int) -> None:
        """Start afresh every weight whose shape follows the number of classes, and keep all the others."""
        require(num_classes >= 1, f"num_classes must be at least 1, not {num_classes}.")
        device, dtype = next(self.parameters(), torch.empty(0)).device, self._dtype
        for spec in self._given_classes:
            name, build = _ATTRIBUTES[spec.entry.kind], partial(self._build, spec)
            old = getattr(self, name)
            new = build(num_classes) if self.is_classical else for_other_classes(old, build, num_classes)
            setattr(self, name, new.train(old.training))
        self.head = for_other_classes(self.head, self._build_head, num_classes).train(self.head.training)
        self.num_classes, self.classes = num_classes, [str(index) for index in range(num_classes)]
        # Not `to(dtype)`, which would drop the imaginary part of complex weights.
        for part in (self.hrrp, self.pc, self.fuser, self.head):
            if part is not None:
                part._apply(lambda x: x.to(device, dtype if x.dtype == torch.float32 else None))

    def aux_loss(self, label: Tensor | None = None) -> Tensor | float:
        """The components' own losses from the last forward pass, which training adds to its loss."""
        return sum((own_loss(part, label) for part in (self.hrrp, self.pc, self.fuser)), 0.0)

    def _build(self, spec: Spec | None, num_classes: int) -> Any:
        sizes = {
            "hrrp": {"channels": self.channels, "length": self.hrrp_length},
            "pc": {"num_points": self.num_points},
            "fuse": {"dim": FUSION_DIM},
        }
        return spec and build_part(spec, num_classes=num_classes, **sizes[spec.entry.kind])

    def _build_head(self, num_classes: int) -> nn.Module:
        if self.fuser is not None:
            return fuser_head(self.fuser, num_classes)
        return encoder_head(self.pc if self.hrrp is None else self.hrrp, num_classes)

    def _encode_profiles(self, hrrp: Tensor | None) -> Tensor:
        if hrrp is None:
            raise ZooError("This model needs range profiles: call it with hrrp=.")
        expected = (self.channels, self.hrrp_length)
        if ((1, hrrp.shape[1]) if hrrp.dim() == 2 else tuple(hrrp.shape[1:])) != expected:
            raise ZooError(
                f"This model takes profiles of shape (B, {expected[0]}, {expected[1]}), not "
                f"{tuple(hrrp.shape)}. Build it with the data's channels and hrrp_length."
            )
        return self.hrrp(scale_profiles(hrrp).to(self._dtype))

    def _encode_clouds(self, points: Tensor | None) -> Tensor:
        if points is None:
            raise ZooError("This model needs point clouds: call it with points=.")
        if points.dim() != 3 or points.shape[2] != 3:
            raise ZooError(f"Point clouds must have shape (B, N, 3), not {tuple(points.shape)}.")
        return self.pc(scale_clouds(points).to(self._dtype))

    @property
    def _dtype(self) -> torch.dtype:
        """Inputs take it after scaling, so that float64 survey coordinates keep their detail."""
        for parameter in self.parameters():
            if parameter.is_floating_point():
                return parameter.dtype
        return torch.float32


def build_part(spec: Spec, **sizes: int) -> Any:
    """The component of `spec`, given those of `sizes` that it names."""
    part = spec.build(**sizes)
    require(isinstance(part, nn.Module), f"The {spec.entry} must be a torch.nn.Module.")
    require(hasattr(part, "out_dim"), f"The {spec.entry} must state out_dim, the width of its output.")
    return part


def size_lazy_layers(model: nn.Module, shapes: Mapping[str, tuple[int, ...]]) -> None:
    """Layers such as `nn.LazyLinear` have no weights to count, copy or store until they have run once."""
    if any(map(nn.parameter.is_lazy, (*model.parameters(), *model.buffers()))):
        modes = {module: module.training for module in model.modules()}
        with torch.no_grad():
            model.eval()(**{key: torch.rand(2, *shape) for key, shape in shapes.items()})
        for module, mode in modes.items():
            module.training = mode


def own_loss(part: object, label: Tensor | None) -> Tensor | float:
    """A component's `aux_loss`, which is given the labels if it names them."""
    if not has_hook(part, OwnLoss):
        return 0.0
    if "label" not in signature_of(part.aux_loss).parameters:
        return part.aux_loss()
    if label is None:
        raise ZooError(f"The loss of {type(part).__name__} needs the labels: call aux_loss(label).")
    return cast(OwnLabelledLoss, part).aux_loss(label=label)


def resolve_parts(hrrp: str | None, pc: str | None, fuse: str | None) -> dict[str, Spec]:
    """The specs of the parts that are given, by kind, once they are known to make a model."""
    parts = {
        kind: resolve(kind, text) for kind, text in {"hrrp": hrrp, "pc": pc, "fuse": fuse}.items() if text
    }
    require(hrrp or pc, "Name an encoder: --hrrp, --pc or both. `zoo list` shows them.")
    if hrrp and pc:
        require(fuse, "Two encoders need a fuser: add --fuse, e.g. bica or concat.")
    else:
        missing = "--pc" if hrrp else "--hrrp"
        require(not fuse, f"The fuser '{fuse}' joins two modalities: add {missing}, or leave out --fuse.")
    return parts


def create_model(
    hrrp: str | None = None,
    pc: str | None = None,
    fuse: str | None = None,
    *,
    num_classes: int,
    hrrp_length: int = 512,
    channels: int = 1,
    num_points: int = 256,
) -> Classifier:
    """A classifier from one encoder with its published head, or from two encoders and a fuser."""
    sizes = {
        "num_classes": num_classes,
        "hrrp_length": hrrp_length,
        "channels": channels,
        "num_points": num_points,
    }
    for name, size in sizes.items():
        require(size >= 1, f"{name} must be at least 1, not {size}.")
    return Classifier(resolve_parts(hrrp, pc, fuse), **sizes)
