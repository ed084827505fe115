"""Mamba blocks along range.

Chosen here: a convolutional stem makes the tokens, norms are LayerNorm, and the classifier pools the tokens.
The tokens get sinusoidal positions, as the Transformers' do: without them a short run underfits.

Gu and Dao, "Mamba: Linear-Time Sequence Modeling with Selective State Spaces", arXiv:2312.00752, 2023.
"""

from pydantic import PositiveInt
from torch import Tensor, nn

from zoo.layers import Mamba, Positions
from zoo.layers.readout import Readout
from zoo.layers.stem import Stem


class Mamba1d(nn.Module):
    """A stem and `depth` pre-norm residual Mamba blocks."""

    def __init__(self, channels: int, length: int, dim: PositiveInt = 64, depth: PositiveInt = 2) -> None:
        super().__init__()
        self.stem, self.positions = Stem(channels, dim, length), Positions(dim)
        self.blocks = nn.ModuleList(nn.Sequential(nn.LayerNorm(dim), Mamba(dim)) for _ in range(depth))
        self.norm = nn.LayerNorm(dim)
        self.out_dim = dim

    def forward(self, x: Tensor) -> Tensor:
        tokens = self.positions(self.stem(x))
        for block in self.blocks:
            tokens = tokens + block(tokens)
        return self.norm(tokens)

    def head(self, num_classes: int) -> nn.Module:
        return Readout(self.out_dim, num_classes)
