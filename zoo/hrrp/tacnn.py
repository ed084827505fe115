"""TACNN (Chen et al.), approximated from its description and size in the MSDP-Net paper.

A bidirectional GRU reads a CNN's local features and weights each of them. Chosen here: every layer size, so
as to come near the listed parameters and multiply-accumulates; sigmoid weights; a classifier that pools.

Chen, Du, Guo, Yin and Wei, "Target-attentional CNN for Radar Automatic Target Recognition with HRRP", Signal
    Processing, 2022.
"""

from torch import Tensor, nn

from zoo import ops
from zoo.layers.conv import ConvStage
from zoo.layers.readout import Readout


class Tacnn(nn.Module):
    """One weighted local feature for 8 cells."""

    out_dim = 128

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.local = nn.Sequential(ConvStage(channels, 64, 7), ConvStage(64, 120, 7), ConvStage(120, 128, 7))
        self.context = nn.GRU(self.out_dim, 47, batch_first=True, bidirectional=True)
        self.score = nn.Linear(2 * 47, 1)

    def forward(self, x: Tensor) -> Tensor:
        features = self.local(x).transpose(1, 2)
        return features * self.score(ops.recurrence(features, self.context)).sigmoid()

    def head(self, num_classes: int) -> nn.Module:
        return Readout(self.out_dim, num_classes)
