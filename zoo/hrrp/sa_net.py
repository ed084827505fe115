"""SA-Net, the structure-aware network of Gao et al., approximated from the MSDP-Net paper's description.

A CNN fuses its shallow and deep features with learned weights. Chosen here: every layer size, so as to come
near the listed parameters and multiply-accumulates; a softmax over the depths for each channel.

Reference 19 of Li, Li, Xu, Jin and Su, "MSDP-Net: A Multi-Scale Domain Perception Network for HRRP Target
    Recognition", Remote Sensing 17(15), 2601, 2025.
"""

from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn

from zoo.layers import Chain
from zoo.layers.conv import ConvNorm, ConvStage
from zoo.layers.readout import Readout

STEM_WIDTH = 48
WIDTHS = (32, 32, 32, 32, 32)


class SaNet(nn.Module):
    """Every stage is pooled to the rate of the deepest, one token for 32 cells."""

    out_dim = 44

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.stem = Chain(ConvNorm(channels, STEM_WIDTH, 9), nn.ReLU())
        self.stages = nn.ModuleList(ConvStage(*step, kernel=9) for step in pairwise((STEM_WIDTH, *WIDTHS)))
        self.laterals: Any = nn.ModuleList(ConvNorm(width, self.out_dim, 1) for width in WIDTHS)
        self.contribution = nn.Parameter(torch.zeros(len(WIDTHS), self.out_dim, 1))

    def forward(self, x: Tensor) -> Tensor:
        x = self.stem(x)
        features = []
        for depth, (stage, lateral) in enumerate(zip(self.stages, self.laterals, strict=True), start=1):
            x = stage(x)
            features.append(lateral.then_relu(x, pool=2 ** (len(WIDTHS) - depth)))
        return (torch.stack(features, dim=1) * self.contribution.softmax(0)).sum(1).transpose(1, 2)

    def head(self, num_classes: int) -> nn.Module:
        return Readout(self.out_dim, num_classes)
