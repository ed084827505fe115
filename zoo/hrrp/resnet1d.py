"""ResNet-18 in one dimension.

Chosen here: a quarter of the image network's width, which `width=64` restores.

He, Zhang, Ren and Sun, "Deep Residual Learning for Image Recognition", CVPR 2016.
"""

from typing import Any

from pydantic import PositiveInt
from torch import Tensor, nn

from zoo.layers import Chain
from zoo.layers.conv import ConvNorm
from zoo.layers.readout import Readout


class ResNet1d(nn.Module):
    """Four stages of `blocks` basic blocks each, and one token for 32 cells."""

    def __init__(self, channels: int, width: PositiveInt = 16, blocks: PositiveInt = 2) -> None:
        super().__init__()
        self.layers = Chain(ConvNorm(channels, width, 7, stride=2), nn.ReLU(), nn.MaxPool1d(3, 2, 1))
        self.out_dim = width
        for stage in range(4):
            for block in range(blocks):
                self.layers.append(BasicBlock(self.out_dim, stride=2 if stage and not block else 1))
                self.out_dim = width * 2**stage

    def forward(self, x: Tensor) -> Tensor:
        return self.layers(x).transpose(1, 2)

    def head(self, num_classes: int) -> nn.Module:
        return Readout(self.out_dim, num_classes)


class BasicBlock(nn.Module):
    """Two convolutions and a shortcut. A stride of 2 halves the cells and doubles the width."""

    def __init__(self, width: int, stride: int) -> None:
        super().__init__()
        out = width * stride
        self.residual: Any = nn.Sequential(ConvNorm(width, out, 3, stride), nn.ReLU(), ConvNorm(out, out, 3))
        self.shortcut = nn.Identity() if stride == 1 else ConvNorm(width, out, 1, stride)

    def forward(self, x: Tensor) -> Tensor:
        first, _, second = self.residual
        return second.then_relu(first.then_relu(x), skip=self.shortcut(x))
