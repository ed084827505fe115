"""The Mamba block (Gu and Dao 2023)."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from zoo import ops
from zoo.layers.pointwise import Linear


class Mamba(nn.Module):
    """A causal mixer of tokens, (B, L, d_model) -> (B, L, d_model), with no norm or residual of its own.

    Parameter names, shapes and initialisation are those of mamba-ssm, so weights move both ways.
    """

    def __init__(self, d_model: int, d_state: int = 16, d_conv: int = 4, expand: int = 2) -> None:
        super().__init__()
        inner, rank = expand * d_model, math.ceil(d_model / 16)
        self.splits = [rank, d_state, d_state]
        self.in_proj = nn.Linear(d_model, 2 * inner, bias=False)
        self.conv1d = nn.Conv1d(inner, inner, d_conv, groups=inner)
        self.x_proj = Linear(inner, sum(self.splits), bias=False)
        self.dt_proj = Linear(rank, inner)
        self.A_log = nn.Parameter(torch.arange(1.0, d_state + 1).log().repeat(inner, 1))
        self.D = nn.Parameter(torch.ones(inner))
        self.out_proj = Linear(inner, d_model, bias=False)

        with torch.no_grad():
            self.dt_proj.weight.uniform_(-(rank**-0.5), rank**-0.5)
            delta = torch.empty(inner).uniform_(math.log(0.001), math.log(0.1)).exp()
            self.dt_proj.bias.copy_(delta.expm1().log())  # the inverse of softplus
        for name in self.no_weight_decay():
            getattr(self, name)._no_weight_decay = True

    def no_weight_decay(self) -> set[str]:
        """The parameters that an optimiser must not decay. Unlike their marks, this survives a copy."""
        return {"A_log", "D"}

    def forward(self, tokens: Tensor) -> Tensor:
        # Two products, so that each half comes out contiguous.
        x, gate = (ops.linear(tokens, weight) for weight in self.in_proj.weight.chunk(2))
        x = F.silu(self._convolve(x))
        step, B, C = self.x_proj(x).split(self.splits, dim=2)
        return self.out_proj(ops.selective_scan(x, self.dt_proj(step), -self.A_log.exp(), B, C, self.D, gate))

    def _convolve(self, x: Tensor) -> Tensor:
        # As a channels-last image, which `conv1d` would copy to channels first and back.
        conv = self.conv1d
        image = F.pad(x, (0, 0, conv.kernel_size[0] - 1, 0))[:, None].permute(0, 3, 1, 2)
        image = F.conv2d(image, conv.weight[:, :, None], conv.bias, groups=conv.groups)
        return image.permute(0, 2, 3, 1).squeeze(1)
