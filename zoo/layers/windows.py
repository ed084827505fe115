"""Cuts a profile into overlapping windows of cells."""

import math

import torch.nn.functional as F
from torch import Tensor, nn


class Windows(nn.Module):
    """(B, C, `length`) -> (B, T, C, `size`), with T at most `steps`.

    Neighbours overlap by half, or by more where that would leave a window under `min_size` cells.
    """

    def __init__(self, length: int, steps: int, min_size: int = 1) -> None:
        super().__init__()
        self.stride = math.ceil(length / steps)
        self.size = max(2 * self.stride, min_size)
        missing = (math.ceil(length / self.stride) - 1) * self.stride + self.size - length
        self.padding = (missing // 2, missing - missing // 2)

    def forward(self, x: Tensor) -> Tensor:
        return F.pad(x, self.padding).unfold(2, self.size, self.stride).transpose(1, 2)
