"""Sinusoidal positions (Vaswani et al. 2017)."""

import torch
from torch import Tensor, nn


class Positions(nn.Module):
    """Adds to (B, T, dim) tokens a code of their place in the sequence, for any T."""

    rates: Tensor
    phases: Tensor

    def __init__(self, dim: int) -> None:
        super().__init__()
        channel = torch.arange(dim)
        self.register_buffer("rates", 10_000 ** (-(channel - channel % 2) / dim), persistent=False)
        self.register_buffer("phases", channel % 2 * torch.pi / 2, persistent=False)  # odd channels: cosine

    def forward(self, tokens: Tensor) -> Tensor:
        place = torch.arange(tokens.shape[1], device=tokens.device, dtype=tokens.dtype)
        return tokens + torch.sin(place[:, None] * self.rates + self.phases)
