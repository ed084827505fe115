"""Classifier = input step + encoders + aspect modules + fuser + head + temporal head."""

from collections.abc import Mapping
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from threading import get_ident
from typing import Any, Literal, Self, cast

import torch
from torch import Tensor, nn
from torch.nn.modules.batchnorm import _BatchNorm

from zoo.contracts import Classical, GivesLogits, OwnHead, OwnLabelledLoss, OwnLoss, TakesOneAlone, has_hook
from zoo.errors import ZooError, require
from zoo.heads import encoder_head, ending_in_cosines, for_other_classes, fuser_head, last_layers
from zoo.layers import Linear
from zoo.novelty import Novelty
from zoo.preprocessing.chain import InputSteps
from zoo.pretrained import load_pretrained, none_come_with, weights_file
from zoo.specs import Spec, resolve, resolve_chain, signature_of

FUSION_DIM, FRAME_DIM = 64, 64
MAX_FRAMES = 1_024
REVISION = 1  # of the input step, projections and heads; see `zoo.register`
_ATTRIBUTES = {"hrrp": "hrrp", "pc": "pc", "fuse": "fuser"}


class Classifier(nn.Module):
    """Maps raw profiles, clouds or both to logits. Build one with `create_model`.

    `scale` is that of the profiles, and with `cosine_scale` the last layer gives that many times a cosine.
    """

    def __init__(
        self,
        parts: dict[str, Spec],
        num_classes: int,
        hrrp_length: int,
        channels: int,
        num_points: int,
        scale: str = "linear",
        cosine_scale: float | None = None,
    ) -> None:
        super().__init__()
        self.channels, self.hrrp_length, self.num_points = channels, hrrp_length, num_points
        self.num_classes, self._parts, self._cosine_scale = num_classes, parts, cosine_scale
        self.classes = [str(index) for index in range(num_classes)]  # a trained run has their names
        self.frames: int | None = parts["temporal"].option("frames") if "temporal" in parts else None
        self.input = InputSteps([_module(s) for s in parts.values() if s.entry.kind == "input"], scale)
        self._encoded_shape = self._shape_after_input()
        self.hrrp, self.pc, self.fuser = (self._build(parts.get(kind), num_classes) for kind in _ATTRIBUTES)
        self._check_parts()
        if self.fuser is not None:
            self.hrrp_projection = Linear(self.hrrp.out_dim, FUSION_DIM)
            self.pc_projection = Linear(self.pc.out_dim, FUSION_DIM)
        self.head = self._build_head(num_classes)
        self.temporal = self._build_temporal(num_classes) if self.frames else None
        encoders = {kind: getattr(self, kind) for kind in ("hrrp", "pc") if {kind, "aspect"} <= parts.keys()}
        self.aspect = nn.ModuleDict({k: _module(parts["aspect"], dim=e.out_dim) for k, e in encoders.items()})
        self.novelty: Novelty | None = None  # of a model that can answer "unknown"
        self.criterion: nn.Module | None = None  # a loss, which is here only while it trains the model
        self.frozen: tuple[str, ...] = ()
        self.settled: tuple[str, ...] = ()  # parts that train with their batch norms' statistics as they are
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
        """Of one sample in real numbers, for each input that the model takes."""
        window, parts = (self.frames,) if self.frames else (), (2,) * self.input.takes_phase
        shapes = {
            "hrrp": (self.channels, self.hrrp_length, *parts),
            "points": (self.num_points, 3),
            "aspect": (),
        }
        return {key: (*window, *shape) for key, shape in self.inputs_from(shapes).items()}

    def inputs_from(self, offered: Mapping[str, Any]) -> dict[str, Any]:
        """Those of "hrrp", "points" and "aspect" that are on offer, and that the model takes."""
        takes = {"hrrp": self.hrrp is not None, "points": self.pc is not None, "aspect": len(self.aspect) > 0}
        return {key: offered[key] for key in takes if takes[key] and offered.get(key) is not None}

    def forward(
        self, hrrp: Tensor | None = None, points: Tensor | None = None, aspect: Tensor | None = None
    ) -> Tensor:
        """`hrrp` (B, C, L) or (B, L) and `points` (B, N, 3), in any units -> logits (B, classes).

        `aspect` (B,) is in degrees. With a temporal head, each has the frames as its second dimension.
        """
        if self.temporal is None:
            return self._one_frame(hrrp, points, aspect)
        windows = self.inputs_from({"hrrp": hrrp, "points": points, "aspect": aspect})
        for key, x in windows.items():
            if x.dim() < (2 if key == "aspect" else 3) or x.shape[1] != self.frames:
                raise ZooError(
                    f"This model takes {key} as (B, {self.frames} frames, …), not {tuple(x.shape)}."
                )
        features = self._one_frame(**{key: x.flatten(0, 1) for key, x in windows.items()})
        return self.temporal(features.reshape(-1, self.frames or 1, features.shape[1]))

    def forward_features(
        self, hrrp: Tensor | None = None, points: Tensor | None = None, aspect: Tensor | None = None
    ) -> Tensor:
        """What the last linear layer takes, (B, features). A fuser that has several gives theirs joined."""
        features, logits = self.features_and_logits(hrrp=hrrp, points=points, aspect=aspect)
        require(features is not logits, "This model has no last linear layer, so it has no features to give.")
        return features

    def features_and_logits(self, **inputs: Tensor | None) -> tuple[Tensor, Tensor]:
        """From one pass. The logits stand in for the features of a model that calls no last linear layer."""
        several = has_hook(self.fuser, GivesLogits) and self.temporal is None
        top = self.fuser if several else self.head if self.temporal is None else self.temporal
        layers, taken, caller = last_layers(top, self.num_classes), [], get_ident()

        def take(_: nn.Module, given: tuple[Tensor, ...]) -> None:
            if get_ident() == caller:  # another thread may be running the model too
                taken.append(given[0].flatten(1))

        with ExitStack() as hooks:
            for layer in layers if several else layers[-1:]:
                hooks.enter_context(layer.register_forward_pre_hook(take))
            logits = self(**inputs)
        return torch.cat(taken, 1) if taken else logits, logits

    def reset_classifier(self, num_classes: int) -> None:
        """Start afresh every weight whose shape follows the number of classes, and keep all the others."""
        require(num_classes >= 1, f"num_classes must be at least 1, not {num_classes}.")
        device, dtype = next(self.parameters(), torch.empty(0)).device, self._dtype
        builders: dict[str, Any] = {
            name: partial(self._build, self._parts[kind])
            for kind, name in _ATTRIBUTES.items()
            if kind in self._parts and follows_classes(self._parts[kind])
        }
        builders |= {"head": self._build_head} | ({"temporal": self._build_temporal} if self.frames else {})
        for name, build in builders.items():
            old, whole = getattr(self, name), self.is_classical and name == "hrrp"
            new = build(num_classes) if whole else for_other_classes(old, build, num_classes)
            # Not `to(dtype)`, which would drop the imaginary part of complex weights.
            new._apply(lambda x: x.to(device, dtype if x.dtype == torch.float32 else None))
            setattr(self, name, new.train(old.training))
        self.num_classes, self.classes = num_classes, [str(index) for index in range(num_classes)]
        self.novelty = None

    def freeze(self, *encoders: str) -> None:
        """Keep "hrrp", "pc" or both as they are in training, the statistics of their norms included."""
        self.frozen = encoders
        for name in encoders:
            getattr(self, name).requires_grad_(False).eval()

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        for name in self.frozen:
            getattr(self, name).eval()
        for layer in (layer for name in self.settled for layer in getattr(self, name).modules()):
            if isinstance(layer, _BatchNorm):
                layer.eval()
        return self

    def aux_loss(self, label: Tensor | None = None) -> Tensor | float:
        """The components' own losses from the last forward pass, which training adds to its loss."""
        if label is not None and self.frames:
            label = label[:, None].expand(-1, self.frames).flatten()
        parts = (getattr(self, name) for name in _ATTRIBUTES.values() if name not in self.frozen)
        return sum((own_loss(part, label) for part in parts), 0.0)

    def _check_parts(self) -> None:
        others = [f"--{kind}" for kind in ("pc", "temporal", "aspect") if kind in self._parts]
        if self.is_classical and others:
            raise ZooError(f"'{self._parts['hrrp']}' takes HRRP alone: leave out {' and '.join(others)}.")
        for steps, encoder, option in (("hrrp", self.hrrp, "--hrrp"), ("points", self.pc, "--pc")):
            wanted = "profiles" if steps == "hrrp" else "clouds"
            require(
                encoder is not None or not self.input[steps],
                f"--input has a step for {wanted}: add {option}.",
            )

    def _shape_after_input(self) -> tuple[int, ...]:
        """The channels and cells that the HRRP encoder gets."""
        if not self.input.hrrp:
            return self.channels, self.hrrp_length
        shape = (2, self.channels, self.hrrp_length, *(2,) * self.input.takes_phase)
        found = self.input("hrrp", torch.rand(shape, generator=torch.Generator().manual_seed(0))).shape
        require(len(found) == 3, f"The input steps must give (B, channels, cells), not {tuple(found)}.")
        return tuple(found[1:])

    def _build(self, spec: Spec | None, num_classes: int) -> Any:
        sizes = {
            "hrrp": dict(zip(("channels", "length"), self._encoded_shape, strict=True)),
            "pc": {"num_points": self.num_points},
            "fuse": {"dim": FUSION_DIM},
        }
        return spec and build_part(spec, num_classes=num_classes, **sizes[spec.entry.kind])

    def _build_head(self, num_classes: int) -> nn.Module:
        """Under a temporal head it gives a frame's features, in place of logits."""
        outputs = FRAME_DIM if self.frames else num_classes
        if self.fuser is not None:
            head = fuser_head(self.fuser, outputs)
        else:
            head = encoder_head(self.pc if self.hrrp is None else self.hrrp, outputs)
        return head if self.frames else ending_in_cosines(head, num_classes, self._cosine_scale)

    def _build_temporal(self, num_classes: int) -> nn.Module:
        dim = num_classes if has_hook(self.fuser, GivesLogits) else FRAME_DIM
        joining = build_part(self._parts["temporal"], dim=dim)
        whole = nn.Sequential(joining, nn.Linear(joining.out_dim, num_classes))
        return ending_in_cosines(whole, num_classes, self._cosine_scale)

    def _one_frame(
        self, hrrp: Tensor | None = None, points: Tensor | None = None, aspect: Tensor | None = None
    ) -> Tensor:
        if self.fuser is None:
            return self.head(
                self._clouds(points, aspect) if self.hrrp is None else self._profiles(hrrp, aspect)
            )
        both = not self.takes_one_alone or (hrrp is None) == (points is None)
        hrrp_tokens = self.hrrp_projection(self._profiles(hrrp, aspect)) if both or points is None else None
        point_tokens = self.pc_projection(self._clouds(points, aspect)) if both or hrrp is None else None
        return self.head(self.fuser(hrrp_tokens, point_tokens))

    def _profiles(self, hrrp: Tensor | None, aspect: Tensor | None) -> Tensor:
        if hrrp is None:
            raise ZooError("This model needs range profiles: call it with hrrp=.")
        expected, found = (self.channels, self.hrrp_length), tuple(hrrp.shape[1:])
        found = found[:2] if self.input.takes_phase and found[2:] == (2,) else found
        if ((1, *found) if hrrp.dim() == 2 else found) != expected:
            raise ZooError(
                f"This model takes profiles of shape (B, {expected[0]}, {expected[1]}), not "
                f"{tuple(hrrp.shape)}. Build it with the data's channels and hrrp_length."
            )
        return self._seen_from(aspect, "hrrp", self.hrrp(self.input("hrrp", hrrp).to(self._dtype)))

    def _clouds(self, points: Tensor | None, aspect: Tensor | None) -> Tensor:
        if points is None:
            raise ZooError("This model needs point clouds: call it with points=.")
        if points.dim() != 3 or points.shape[2] != 3:
            raise ZooError(f"Point clouds must have shape (B, N, 3), not {tuple(points.shape)}.")
        return self._seen_from(aspect, "pc", self.pc(self.input("points", points).to(self._dtype)))

    def _seen_from(self, aspect: Tensor | None, encoder: str, tokens: Tensor) -> Tensor:
        if encoder not in self.aspect:
            return tokens
        if aspect is None or aspect.shape != tokens.shape[:1]:
            raise ZooError("This model needs each sample's aspect in degrees: call it with aspect=.")
        return self.aspect[encoder](tokens, aspect.to(self._dtype))

    @property
    def _dtype(self) -> torch.dtype:
        """Inputs take it after scaling, so that float64 survey coordinates keep their detail."""
        for parameter in self.parameters():
            if parameter.is_floating_point():
                return parameter.dtype
        return torch.float32


def build_part(spec: Spec, **sizes: int) -> Any:
    """The component of `spec`, given those of `sizes` that it names."""
    part = _module(spec, **sizes)
    require(hasattr(part, "out_dim"), f"The {spec.entry} must state out_dim, the width of its output.")
    return part


def _module(spec: Spec, **sizes: int) -> Any:
    part = spec.build(**sizes)
    require(isinstance(part, nn.Module), f"The {spec.entry} must be a torch.nn.Module.")
    return part


def follows_classes(spec: Spec) -> bool:
    """Whether a component is given the number of classes."""
    return "num_classes" in signature_of(spec.entry.load()).parameters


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


def resolve_parts(
    hrrp: str | None,
    pc: str | None,
    fuse: str | None,
    temporal: str | None = None,
    aspect: str | None = None,
    input: str | None = None,
) -> dict[str, Spec]:
    """The specs of the parts that are given, once they are known to make a model.

    They go by their kind, and input steps as "input 1", "input 2" and so on.
    """
    texts = {"hrrp": hrrp, "pc": pc, "fuse": fuse, "temporal": temporal, "aspect": aspect}
    parts = {kind: resolve(kind, text) for kind, text in texts.items() if text}
    parts |= {f"input {n}": spec for n, spec in enumerate(resolve_chain("input", input) if input else (), 1)}
    if temporal:
        frames = parts["temporal"].option("frames")
        require(1 <= frames <= MAX_FRAMES, f"frames must be from 1 to {MAX_FRAMES:,}, not {frames}.")
    require(
        not aspect or 0 <= parts["aspect"].option("error") <= 360, "The aspect's error is 0 to 360 degrees."
    )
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
    temporal: str | None = None,
    aspect: str | None = None,
    input: str | None = None,
    scale: Literal["linear", "db"] = "linear",
    pretrained: bool = False,
) -> Classifier:
    """A classifier from one encoder with its published head, or from two encoders and a fuser.

    `scale` is that of the profiles, for input steps that take amplitudes. With `pretrained`, each encoder
    that comes with weights gets them, and at least one must.
    """
    sizes: dict[str, Any] = {
        "num_classes": num_classes,
        "hrrp_length": hrrp_length,
        "channels": channels,
        "num_points": num_points,
    }
    for name, size in sizes.items():
        require(size >= 1, f"{name} must be at least 1, not {size}.")
    parts = resolve_parts(hrrp, pc, fuse, temporal, aspect, input)
    loaded = pretrained_encoders(parts) if pretrained else ()
    model = Classifier(parts, **sizes, scale=scale)
    for kind in loaded:
        load_pretrained(getattr(model, kind))
    return model


def pretrained_encoders(parts: dict[str, Spec]) -> dict[str, Path]:
    """The file of each encoder that comes with weights. It is an error if none does."""
    encoders = {kind: spec for kind, spec in parts.items() if kind in ("hrrp", "pc")}
    files = {kind: file for kind, spec in encoders.items() if (file := weights_file(spec.entry.load()))}
    if not files:
        raise none_come_with(*encoders.values())
    return files
