"""The Transformer encoder.

Chosen here: a convolutional stem makes the tokens, and the classifier pools them.

Vaswani, Shazeer, Parmar, Uszkoreit, Jones, Gomez, Kaiser and Polosukhin, "Attention Is All You Need", NeurIPS
    2017.
"""

from pydantic import PositiveInt
from torch import Tensor, nn

from zoo.layers import Positions, TransformerLayer
from zoo.layers.readout import Readout
from zoo.layers.stem import Stem


class Transformer(nn.Module):
    """A stem, sinusoidal positions and `depth` post-norm layers."""

    def __init__(
        self,
        channels: int,
        length: int,
        dim: PositiveInt = 64,
        depth: PositiveInt = 2,
        heads: PositiveInt = 4,
    ) -> None:
        super().__init__()
        self.stem, self.positions = Stem(channels, dim, length), Positions(dim)
        self.layers = nn.Sequential(*(TransformerLayer(dim, heads) for _ in range(depth)))
        self.out_dim = dim

    def forward(self, x: Tensor) -> Tensor:
        return self.layers(self.positions(self.stem(x)))

    def head(self, num_classes: int) -> nn.Module:
        return Readout(self.out_dim, num_classes)
