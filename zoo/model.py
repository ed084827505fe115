"""Classifier = input step + encoders + fuser + head."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from zoo.errors import ZooError, require
from zoo.inputs import scale_clouds, scale_profiles
from zoo.layers import Linear, MeanPool
from zoo.specs import Spec, resolve, signature_of

FUSION_DIM = 64
REVISION = 1  # of the input step, projections and heads; see `zoo.register`


class Classifier(nn.Module):
    """Maps raw profiles, clouds or both to logits. Build one with `create_model`."""

    def __init__(
        self, parts: dict[str, Spec], num_classes: int, hrrp_length: int, channels: int, num_points: int
    ) -> None:
        super().__init__()
        self.channels, self.hrrp_length, self.num_points = channels, hrrp_length, num_points
        self.num_classes = num_classes
        self.classes = [str(index) for index in range(num_classes)]  # a trained run has their names
        self.hrrp = build_part(
            parts.get("hrrp"), num_classes=num_classes, channels=channels, length=hrrp_length
        )
        self.pc = build_part(parts.get("pc"), num_classes=num_classes, num_points=num_points)
        self.fuser = build_part(parts.get("fuse"), num_classes=num_classes, dim=FUSION_DIM)
        if self.fuser is None:
            encoder = self.pc if self.hrrp is None else self.hrrp
            self.head = _published_head(encoder, num_classes)
        else:
            require(not self.is_classical, f"'{parts['hrrp']}' takes HRRP alone: leave out pc and fuse.")
            self.hrrp_projection = Linear(self.hrrp.out_dim, FUSION_DIM)
            self.pc_projection = Linear(self.pc.out_dim, FUSION_DIM)
            self.head = _fused_head(self.fuser, num_classes)

    @property
    def is_classical(self) -> bool:
        """Whether the model is fitted in one call of its encoder's `fit`, with no epochs."""
        return hasattr(self.hrrp, "fit")

    @property
    def takes_one_alone(self) -> bool:
        """Whether a fused model still answers when either modality is left out."""
        return getattr(self.fuser, "takes_one_alone", False)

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

    def aux_loss(self, label: Tensor | None = None) -> Tensor | float:
        """The components' own losses from the last forward pass, which training adds to its loss."""
        return sum((own_loss(part, label) for part in (self.hrrp, self.pc, self.fuser)), 0.0)

    def _encode_profiles(self, hrrp: Tensor | None) -> Tensor:
        if hrrp is None:
            raise ZooError("This model needs range profiles: call it with hrrp=.")
        expected = (self.channels, self.hrrp_length)
        if ((1, hrrp.shape[1]) if hrrp.dim() == 2 else tuple(hrrp.shape[1:])) != expected:
            raise ZooError(
                f"This model takes profiles of shape (B, {expected[0]}, {expected[1]}), not "
                f"{tuple(hrrp.shape)}. Build it with the data's channels and hrrp_length."
            )
        return self.hrrp(self._cast(scale_profiles(hrrp)))

    def _encode_clouds(self, points: Tensor | None) -> Tensor:
        if points is None:
            raise ZooError("This model needs point clouds: call it with points=.")
        if points.dim() != 3 or points.shape[2] != 3:
            raise ZooError(f"Point clouds must have shape (B, N, 3), not {tuple(points.shape)}.")
        return self.pc(self._cast(scale_clouds(points)))

    def _cast(self, scaled: Tensor) -> Tensor:
        # After scaling, so that float64 survey coordinates keep their detail.
        parameter = next(self.parameters(), None)
        return scaled.to(torch.float32 if parameter is None else parameter.dtype)


def build_part(spec: Spec | None, **sizes: int) -> Any:
    """The component of `spec`, given those of `sizes` that it names, or None for no spec."""
    if spec is None:
        return None
    part = spec.build(**sizes)
    require(isinstance(part, nn.Module), f"The {spec.entry} must be a torch.nn.Module.")
    require(hasattr(part, "out_dim"), f"The {spec.entry} must state out_dim, the width of its output.")
    return part


def own_loss(part: Any, label: Tensor | None) -> Tensor | float:
    """A component's `aux_loss`, which is given the labels if it names them."""
    if not hasattr(part, "aux_loss"):
        return 0.0
    if "label" not in signature_of(part.aux_loss).parameters:
        return part.aux_loss()
    require(label is not None, f"The loss of {type(part).__name__} needs the labels: call aux_loss(label).")
    return part.aux_loss(label=label)


def _published_head(encoder: Any, num_classes: int) -> nn.Module:
    if hasattr(encoder, "head") and not isinstance(encoder.head, nn.Module):
        return encoder.head(num_classes)
    return nn.Sequential(MeanPool(), nn.Linear(encoder.out_dim, num_classes))


def _fused_head(fuser: Any, num_classes: int) -> nn.Module:
    if getattr(fuser, "gives_logits", False):
        return nn.Identity()
    return nn.Sequential(nn.Linear(fuser.out_dim, FUSION_DIM), nn.ReLU(), nn.Linear(FUSION_DIM, num_classes))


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
