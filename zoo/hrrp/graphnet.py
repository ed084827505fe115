"""HRRPGraphNet (Chen et al. 2024): range cells as the nodes of a complete graph.

The read-out is that of the authors' code (github.com/MountainChenCad/HRRPGraphNet): attention pools the 32
features, not the nodes, and the classifier has a weight for each cell. Chosen here: with several channels,
the adjacency uses their mean.

Chen, Sun, Pan, Liu, Wang, Su, Liu and Hu, "HRRPGraphNet: Make HRRPs to be graphs for efficient target
    recognition", Electronics Letters 60(22), e70088, 2024.
"""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch_geometric.nn import DenseGraphConv

from zoo import ops
from zoo.layers import Chain, Conv1d

FEATURES = 32
MAX_TOKENS = 128


class HrrpGraphNet(nn.Module):
    """A token is a run of neighbouring nodes side by side, so the sequence is short and loses nothing."""

    def __init__(self, channels: int, length: int) -> None:
        super().__init__()
        self.local = Chain(Conv1d(channels, 16, 3, padding=1), nn.BatchNorm1d(16), nn.LeakyReLU(0.1))
        self.graph = RangeGraphConv(16, FEATURES, length)
        self.length, self.run = length, math.ceil(length / MAX_TOKENS)
        self.out_dim = self.run * FEATURES

    def forward(self, x: Tensor) -> Tensor:
        nodes = self.graph(self.local(x), x.mean(1, keepdim=True))
        return F.pad(nodes, (0, 0, 0, -self.length % self.run)).unflatten(1, (-1, self.run)).flatten(2)

    def head(self, num_classes: int) -> nn.Module:
        return nn.Sequential(FeatureAttention(self.length), _glorot(nn.Linear(self.length, num_classes)))


class RangeGraphConv(nn.Module):
    """`DenseGraphConv` over the adjacency xᵢxⱼ / (|i − j| + 1), which is never formed.

    Σⱼ Aᵢⱼhⱼ = xᵢ Σⱼ xⱼhⱼ / (|i − j| + 1) is a convolution of x·h, done by FFT in memory linear in the cells.
    """

    response: Tensor

    def __init__(self, width: int, out: int, length: int) -> None:
        super().__init__()
        self.conv = DenseGraphConv(width, out)
        _glorot(self.conv.lin_rel)
        _glorot(self.conv.lin_root)
        self.period = 2 ** (2 * length - 1).bit_length()  # long enough that the two ends do not meet
        lag = torch.arange(self.period)
        nearness = 1 / (torch.minimum(lag, self.period - lag) + 1)
        self.register_buffer("response", torch.fft.rfft(nearness).real[:, None].clone(), persistent=False)

    def forward(self, nodes: Tensor, amplitude: Tensor) -> Tensor:
        """`nodes` (B, width, L) and `amplitude` (B, 1, L) -> (B, L, out)."""
        length = nodes.shape[2]
        # The textbook form has the dense product in place of the two transforms.
        signals = nodes.shape[0] * nodes.shape[1]
        ops.declare_macs("matmul", signals * length * length, executed=0)
        ops.declare_macs("fft", signals * -2 * self.period * int(math.log2(self.period)), executed=0)
        neighbours = amplitude * ops.filter_evenly(amplitude * nodes, self.response)
        weight = torch.cat([self.conv.lin_rel.weight, self.conv.lin_root.weight], 1)[:, :, None]
        return ops.conv1d(torch.cat([neighbours, nodes], 1), weight, self.conv.lin_rel.bias).transpose(1, 2)


class FeatureAttention(nn.Module):
    """Tokens -> (B, L): a mean of the feature maps, weighted by a softmax of a score for each map."""

    def __init__(self, length: int) -> None:
        super().__init__()
        self.score = _glorot(nn.Linear(length, 1))

    def forward(self, tokens: Tensor) -> Tensor:
        maps = tokens.unflatten(2, (-1, FEATURES)).flatten(1, 2)[:, : self.score.in_features].transpose(1, 2)
        return (maps * self.score(maps).softmax(1)).sum(1)


def _glorot(layer: nn.Linear) -> nn.Linear:
    nn.init.xavier_uniform_(layer.weight)
    if layer.bias is not None:
        nn.init.zeros_(layer.bias)
    return layer
