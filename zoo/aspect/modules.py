"""Two ways to tell a model the aspect. Both code it as sines and cosines, so that 359° lies beside 0°."""

import math

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from zoo.layers import Linear

HIDDEN = 64


class Film(nn.Module):
    """Feature-wise linear modulation (Perez et al. 2018): (1 + γ)·token + β, with γ and β from the aspect."""

    def __init__(self, dim: int, harmonics: PositiveInt = 8) -> None:
        super().__init__()
        self.harmonics = harmonics
        self.generator = nn.Sequential(
            nn.Linear(2 * harmonics, HIDDEN), nn.GELU(), nn.Linear(HIDDEN, 2 * dim)
        )

    def forward(self, tokens: Tensor, degrees: Tensor) -> Tensor:
        gamma, beta = self.generator(coded(degrees, self.harmonics))[:, None].chunk(2, 2)
        return (1 + gamma) * tokens + beta


class Concat(nn.Module):
    """A residual MLP on each token with the aspect's code beside it."""

    def __init__(self, dim: int, harmonics: PositiveInt = 8) -> None:
        super().__init__()
        self.harmonics = harmonics
        self.mlp = nn.Sequential(Linear(dim + 2 * harmonics, HIDDEN), nn.GELU(), Linear(HIDDEN, dim))

    def forward(self, tokens: Tensor, degrees: Tensor) -> Tensor:
        code = coded(degrees, self.harmonics)[:, None].expand(-1, tokens.shape[1], -1)
        return tokens + self.mlp(torch.cat([tokens, code.to(tokens.dtype)], 2))


def coded(degrees: Tensor, harmonics: int) -> Tensor:
    """(B,) -> (B, 2·harmonics)"""
    turns = degrees[:, None] * (math.pi / 180) * torch.arange(1, harmonics + 1, device=degrees.device)
    return torch.cat([turns.cos(), turns.sin()], 1)
