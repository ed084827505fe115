"""HRRP-Base, this project's own: the encoder whose pretrained weights come with the package.

No weight depends on the number of cells or channels. A residual CNN finds patterns wherever they lie, and a
dense branch sees the coarse profile as a whole. Both end wide, so that a linear layer fitted to a few samples
has much to choose from. docs/hrrp-base.md is its model card.
"""

import math
from itertools import pairwise
from pathlib import Path

import torch
from torch import Tensor, nn

from zoo.inputs import scale_profiles
from zoo.layers import Chain, Readout
from zoo.layers.conv import ConvNorm
from zoo.preprocessing.profiles import Resample

FEWEST_CELLS, MOST_CELLS, COARSE_CELLS = 256, 512, 64  # other lengths are resampled into this range
CONTRASTS = 3  # between channels, which with their mean hold all of up to four
WIDTHS, PATTERNS, OUTLINES = (32, 48, 64, 96, 128), 512, 320
DYNAMIC_RANGE = 50


class HrrpBase(nn.Module):
    out_dim = PATTERNS + OUTLINES
    pretrained_weights = Path(__file__).with_suffix(".safetensors")

    def __init__(self) -> None:
        super().__init__()
        self.longer, self.shorter, self.coarse = map(Resample, (FEWEST_CELLS, MOST_CELLS, COARSE_CELLS))
        self.cnn = Chain(ConvNorm(4 + CONTRASTS, WIDTHS[0], 7, stride=2), nn.ReLU())
        for stage, (before, after) in enumerate(pairwise(WIDTHS)):
            self.cnn.extend([ConvNorm(before, after, 5 if stage < 3 else 3, stride=2), nn.ReLU()])
            if stage:
                self.cnn.append(Residual(after))
        self.cnn.extend([ConvNorm(WIDTHS[-1], PATTERNS, 1), nn.ReLU()])
        self.dense = nn.Sequential(nn.BatchNorm1d(COARSE_CELLS, affine=False))
        for before, after in pairwise((COARSE_CELLS, 256, OUTLINES)):
            self.dense.extend([nn.Linear(before, after, bias=False), nn.BatchNorm1d(after), nn.ReLU()])

    def forward(self, x: Tensor) -> Tensor:  # (B, C, L)
        if x.shape[2] < FEWEST_CELLS:
            x = self.longer(x)
        elif x.shape[2] > MOST_CELLS:
            x = scale_profiles(self.shorter(x))  # averaging lowers the peak
        planes = planes_of(x)
        patterns = self.cnn(planes).transpose(1, 2)  # a token for 32 cells
        outline = self.dense(self.coarse(planes[:, :1])[:, 0])
        return torch.cat([patterns, outline[:, None].expand(-1, patterns.shape[1], -1)], 2)

    def head(self, num_classes: int) -> nn.Module:
        return Readout(self.out_dim, num_classes)


class Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.conv = ConvNorm(width, width, 3)

    def forward(self, x: Tensor) -> Tensor:
        return self.conv.then_relu(x, skip=x)


def planes_of(x: Tensor) -> Tensor:
    """(B, any channels, L) -> (B, 4 + CONTRASTS, L): the channels' mean, the mean of their logarithms, the
    cosine transform and the spread of those logarithms across channels, and each cell's place."""
    channels, cells = x.shape[1:]
    logarithms = torch.log1p(DYNAMIC_RANGE * x.abs()) / math.log1p(DYNAMIC_RANGE)
    level = logarithms.mean(1, keepdim=True)
    order, channel = (torch.arange(n, dtype=x.dtype, device=x.device) for n in (1 + CONTRASTS, channels))
    waves = (order[1:, None] * (channel + 0.5) * (math.pi / channels)).cos() * (order[1:, None] < channels)
    contrasts, spread = (waves / channels) @ logarithms, (logarithms - level).abs().mean(1, keepdim=True)
    place = torch.linspace(-0.5, 0.5, cells, dtype=x.dtype, device=x.device).expand_as(level)
    return torch.cat([2 * x.mean(1, keepdim=True), 2 * level, 4 * contrasts, 4 * spread, place], 1)
