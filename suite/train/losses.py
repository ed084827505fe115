"""Losses in place of cross-entropy. Each keeps the protocol's label smoothing, and never waits for a GPU."""

import math
from typing import Annotated

import torch
import torch.nn.functional as F
from pydantic import Field, NonNegativeFloat, PositiveFloat
from torch import Tensor, nn


class _OnCrossEntropy(nn.Module):
    def __init__(self, smoothing: float) -> None:
        super().__init__()
        self.smoothing = smoothing

    def each(self, logits: Tensor, label: Tensor) -> Tensor:
        return F.cross_entropy(logits, label, reduction="none", label_smoothing=self.smoothing)


class Weighted(_OnCrossEntropy):
    """Each sample counts inversely to the size of its class, as with scikit-learn's "balanced"."""

    weighs_classes = True
    weights: Tensor

    def __init__(self, counts: Tensor, smoothing: float = 0) -> None:
        super().__init__(smoothing)
        self.register_buffer("weights", balancing_weights(counts))

    def forward(self, logits: Tensor, label: Tensor) -> Tensor:
        return (self.weights[label] * self.each(logits, label)).mean()


class Focal(_OnCrossEntropy):
    """Lin et al. 2017, equation 4."""

    def __init__(self, smoothing: float = 0, gamma: NonNegativeFloat = 2.0) -> None:
        super().__init__(smoothing)
        self.gamma = gamma

    def forward(self, logits: Tensor, label: Tensor) -> Tensor:
        doubt = -(-F.cross_entropy(logits, label, reduction="none")).expm1()
        return (doubt.clamp_min(1e-12) ** self.gamma * self.each(logits, label)).mean()


class Centre(_OnCrossEntropy):
    """Wen et al. 2016, equations 4 and 5: features are drawn to their class's centre, which follows them."""

    centres: Tensor

    def __init__(
        self,
        num_classes: int,
        dim: int,
        smoothing: float = 0,
        weight: NonNegativeFloat = 0.003,
        rate: Annotated[float, Field(gt=0, le=1)] = 0.5,
    ) -> None:
        super().__init__(smoothing)
        self.weight, self.rate = weight, rate
        self.register_buffer("centres", torch.zeros(num_classes, dim))

    def forward(self, logits: Tensor, label: Tensor, features: Tensor) -> Tensor:
        offsets = features - self.centres[label]
        with torch.no_grad():
            member = _is_class(label, len(self.centres)).float()
            self.centres += self.rate * (member.T @ offsets) / (1 + member.sum(0))[:, None]
        return (self.each(logits, label) + self.weight / 2 * offsets.square().sum(1)).mean()


class ArcFace(_OnCrossEntropy):
    """Deng et al. 2019, equation 3. The margin is in radians."""

    def __init__(
        self,
        smoothing: float = 0,
        margin: Annotated[float, Field(ge=0, le=1.5)] = 0.3,
        scale: PositiveFloat = 16.0,
    ) -> None:
        super().__init__(smoothing)
        self.margin, self.cosine_scale = margin, scale

    def forward(self, logits: Tensor, label: Tensor) -> Tensor:
        cosine, (cos, sin) = logits / self.cosine_scale, (math.cos(self.margin), math.sin(self.margin))
        further = cosine * cos - (1 - cosine.square()).clamp_min(1e-7).sqrt() * sin
        further = torch.where(cosine > -cos, further, cosine + cos - 1)  # past π the cosine would rise again
        own = _is_class(label, logits.shape[1])
        return self.each(self.cosine_scale * torch.where(own, further, cosine), label).mean()


class SupervisedContrastive(_OnCrossEntropy):
    """Khosla et al. 2020, equation 2, on the features of one batch and beside cross-entropy."""

    def __init__(
        self, smoothing: float = 0, weight: NonNegativeFloat = 0.5, temperature: PositiveFloat = 0.1
    ) -> None:
        super().__init__(smoothing)
        self.weight, self.temperature = weight, temperature

    def forward(self, logits: Tensor, label: Tensor, features: Tensor) -> Tensor:
        unit, itself = (
            F.normalize(features, dim=1),
            torch.eye(len(label), dtype=torch.bool, device=label.device),
        )
        shares = (unit @ unit.T / self.temperature).masked_fill(itself, -1e9).log_softmax(1)
        alike = (label[:, None] == label) & ~itself
        anchors = -(shares * alike).sum(1) / alike.sum(1).clamp_min(1)
        return self.each(logits, label).mean() + self.weight * anchors.sum() / alike.any(1).sum().clamp_min(1)


def balancing_weights(counts: Tensor) -> Tensor:
    return counts.sum() / ((counts > 0).sum() * counts.clamp_min(1))


def _is_class(label: Tensor, classes: int) -> Tensor:
    return label[:, None] == torch.arange(classes, device=label.device)
