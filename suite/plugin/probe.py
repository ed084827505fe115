"""Puts an encoder or a fuser in a small classifier, with inputs of two plainly different classes."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from suite.data.augment import Batch
from zoo.model import FUSION_DIM, Classifier, build_part, own_loss, size_lazy_layers
from zoo.specs import Spec


@dataclass(frozen=True)
class Probe:
    """`size` is the cells of a profile, the points of a cloud, or the tokens of a sequence."""

    spec: Spec
    size: int
    channels: int = 1

    def build(self) -> Any:
        kind = self.spec.entry.kind
        if kind == "fuse":
            return _FuserAlone(self.spec, self._lengths)
        return Classifier(
            {kind: self.spec}, 2, hrrp_length=self.size, channels=self.channels, num_points=self.size
        )

    def component(self, model: nn.Module) -> Any:
        return getattr(model, {"fuse": "fuser"}.get(self.spec.entry.kind, self.spec.entry.kind))

    def batch(self, count: int) -> tuple[Batch, Tensor]:
        """Random inputs, with labels that alternate between 0 and 1."""
        label = torch.arange(count) % 2
        second = label.view(-1, 1, 1).bool()
        if self.spec.entry.kind == "hrrp":  # a narrow echo, or a wide one
            offset = torch.linspace(-1, 1, self.size) + torch.rand(count, 1, 1) / 5
            echo = torch.exp(-((offset / torch.where(second, 0.6, 0.1)) ** 2))
            return {"hrrp": 0.9 * echo + torch.rand(count, self.channels, self.size) / 10}, label
        if self.spec.entry.kind == "pc":  # a rod, or a cube
            sides = torch.where(second, 1, torch.tensor([0.1, 0.1, 1]))
            return {"points": (torch.rand(count, self.size, 3) - 0.5) * sides}, label
        return {
            key: torch.randn(count, n, FUSION_DIM) + second * torch.randn(FUSION_DIM)
            for key, n in self._lengths.items()
        }, label

    @property
    def _lengths(self) -> dict[str, int]:
        return {"hrrp": self.size, "points": 2 * self.size + 1}


class _FuserAlone(nn.Module):
    is_classical = False

    def __init__(self, spec: Spec, lengths: dict[str, int]) -> None:
        super().__init__()
        self.fuser = build_part(spec, dim=FUSION_DIM, num_classes=2)
        self.head = nn.Linear(self.fuser.out_dim, 2)
        size_lazy_layers(self, {key: (tokens, FUSION_DIM) for key, tokens in lengths.items()})

    def forward(self, hrrp: Tensor, points: Tensor) -> Tensor:
        return self.head(self.fuser(hrrp, points))

    def aux_loss(self, label: Tensor) -> Tensor | float:
        return own_loss(self.fuser, label)
