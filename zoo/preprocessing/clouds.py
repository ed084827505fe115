"""Steps on clouds (B, N, 3)."""

import torch
from torch import Tensor, nn


class TrueSize(nn.Module):
    """Every cloud is divided by one length: the median of the training clouds' longest sides."""

    takes_clouds = scales = True
    unit: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("unit", torch.ones(()))

    def adapt(self, points: Tensor) -> None:
        self.unit.fill_(float((points.amax(1) - points.amin(1)).amax(1).median()) or 1.0)

    def forward(self, points: Tensor) -> Tensor:
        return (points - (points.amin(1, keepdim=True) + points.amax(1, keepdim=True)) / 2) / self.unit
