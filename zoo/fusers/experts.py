"""A product of experts (Hinton 2002): each modality classifies alone, and their logits are added.

Each expert has a loss of its own, so neither leans on the other, and either answers when the other's sensor
fails. The profile's vote counts for less, since it is confidently wrong at aspects that it has not seen.

Hinton, "Training Products of Experts by Minimizing Contrastive Divergence", Neural Computation 14(8), 2002.
"""

from typing import Any

import torch.nn.functional as F
from pydantic import PositiveFloat
from torch import Tensor, nn

from zoo.layers import Readout

SMOOTHING = 0.1  # bounds an expert's logits, so that the weights mean the same in every run


class Experts(nn.Module):
    gives_logits = takes_one_alone = True

    def __init__(self, dim: int = 64, num_classes: int = 2, hrrp_weight: PositiveFloat = 0.25) -> None:
        super().__init__()
        self.out_dim, self.hrrp_weight = num_classes, hrrp_weight
        self.experts = nn.ModuleList(Readout(dim, num_classes) for _ in range(2))
        self._votes: list[Tensor] = []

    def forward(self, hrrp: Tensor | None, points: Tensor | None) -> Tensor:
        votes = [expert(x) for expert, x in zip(self.experts, (hrrp, points), strict=True) if x is not None]
        if self.training:
            self._votes = votes
        return votes[0] if len(votes) == 1 else self.hrrp_weight * votes[0] + votes[1]

    def aux_loss(self, label: Tensor) -> Tensor | float:
        votes, self._votes = self._votes, []
        return sum((F.cross_entropy(vote, label, label_smoothing=SMOOTHING) for vote in votes), 0.0)

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_votes": []}  # a tensor inside a graph cannot be copied
