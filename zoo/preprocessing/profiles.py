"""Steps on profiles (B, C, L). A sample's channels are treated as one, which keeps their ratio."""

import math
from typing import Annotated

import torch
import torch.nn.functional as F
from pydantic import Field, PositiveFloat
from torch import Tensor, nn

from zoo.inputs import divide, peak_of


class Decibels(nn.Module):
    """The top `range` dB, mapped to [0, 1]."""

    takes_amplitudes = scales = True

    def __init__(self, range: Annotated[float, Field(gt=0, le=300)] = 40.0) -> None:
        super().__init__()
        self.range = range

    def forward(self, x: Tensor) -> Tensor:
        return 1 + divide(x, peak_of(x)).clamp_min(10 ** (-self.range / 20)).log10() * (20 / self.range)


class UnitNorm(nn.Module):
    takes_amplitudes = scales = takes_signed = True

    def forward(self, x: Tensor) -> Tensor:
        x = divide(x, peak_of(x))  # first, since the squares of echoes in watts can underflow
        return divide(x, x.square().sum((1, 2), keepdim=True).sqrt())


class Power(nn.Module):
    takes_amplitudes = scales = True

    def __init__(self, exponent: PositiveFloat = 0.5) -> None:
        super().__init__()
        self.exponent = exponent

    def forward(self, x: Tensor) -> Tensor:
        return divide(x, peak_of(x)).clamp_min(0) ** self.exponent


class ComplexParts(nn.Module):
    """(B, C, L, 2) -> (B, 2C, L): the real parts and then the imaginary ones, with a peak magnitude of 1."""

    takes_phase = scales = True

    def forward(self, x: Tensor) -> Tensor:
        x = divide(x, peak_of(x))
        x = divide(x, peak_of(x.square().sum(3, keepdim=True)).sqrt())
        return torch.cat(x.unbind(3), 1)


class Align(nn.Module):
    """A circular shift by whole cells. A noise floor cannot move a centroid that is taken round a circle."""

    def forward(self, x: Tensor) -> Tensor:
        cells = x.shape[2]
        cell, swing = torch.arange(cells, device=x.device), x - x.mean(2, keepdim=True)
        power, turn = divide(swing, peak_of(swing)).square().sum(1), cell * (2 * math.pi / cells)
        centroid = torch.atan2((power * turn.sin()).sum(1), (power * turn.cos()).sum(1) + 1e-12)
        shift = (centroid * (cells / (2 * math.pi))).round().long() + 2 * cells - cells // 2
        return x.gather(2, ((cell + shift[:, None, None]) % cells).expand_as(x))


class Resample(nn.Module):
    """Linear interpolation. To fewer cells it averages first, so that no echo falls between them."""

    def __init__(self, cells: Annotated[int, Field(ge=2, le=65_536)] = 256) -> None:
        super().__init__()
        self.cells = cells

    def forward(self, x: Tensor) -> Tensor:
        if reach := x.shape[2] // self.cells // 2:
            x = F.avg_pool1d(F.pad(x, (reach, reach), mode="replicate"), 2 * reach + 1, 1)
        return F.interpolate(x, self.cells, mode="linear")
