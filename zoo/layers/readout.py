"""The classifier of the encoders whose papers prescribe none."""

import torch
from torch import Tensor, nn

from zoo import ops


class Readout(nn.Module):
    """(B, T, dim) -> logits, from the batch-normalised mean and maximum of the tokens.

    A mean over mostly empty cells varies little between samples, and a bare linear layer on it spends a
    short training run growing its weights.
    """

    def __init__(self, dim: int, num_classes: int) -> None:
        super().__init__()
        self.norm, self.linear = nn.BatchNorm1d(2 * dim), nn.Linear(2 * dim, num_classes)

    def forward(self, tokens: Tensor) -> Tensor:
        return self.linear(self.norm(self.pooled(tokens)))

    @staticmethod
    def pooled(tokens: Tensor) -> Tensor:
        return torch.cat([tokens.mean(1), ops.group_max(tokens)], dim=1)
