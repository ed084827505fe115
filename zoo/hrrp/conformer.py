"""The Conformer: self-attention and convolution in each block.

Chosen for range profiles: a 1-D stem down to at most 64 tokens, absolute sinusoidal positions, and two
blocks of width 64 with 4 heads and a depthwise kernel of 15.

Gulati, Qin, Chiu, Parmar, Zhang, Yu, Han, Wang, Zhang, Wu and Pang, "Conformer: Convolution-augmented
    Transformer for Speech Recognition", Interspeech 2020.
"""

from pydantic import PositiveInt
from torch import Tensor, nn

from zoo.errors import require
from zoo.layers import (
    BatchNormAct,
    Chain,
    Depthwise,
    Dropout,
    Linear,
    MultiHeadAttention,
    Positions,
    Readout,
    Stem,
)

DROPOUT = 0.1


class Conformer(nn.Sequential):
    def __init__(
        self,
        channels: int = 1,
        length: int = 512,
        dim: PositiveInt = 64,
        depth: PositiveInt = 2,
        heads: PositiveInt = 4,
        kernel: PositiveInt = 15,
    ) -> None:
        require(kernel % 2 == 1, f"kernel must be odd, not {kernel}.")
        blocks = (ConformerBlock(dim, heads, kernel) for _ in range(depth))
        super().__init__(Stem(channels, dim, length), Positions(dim), *blocks)
        self.out_dim = dim

    def head(self, num_classes: int) -> nn.Module:
        return Readout(self.out_dim, num_classes)


class ConformerBlock(nn.Module):
    def __init__(self, dim: int, heads: int, kernel: int) -> None:
        super().__init__()

        def branch(*layers: nn.Module) -> nn.Module:
            return Chain(nn.LayerNorm(dim), *layers, Dropout(DROPOUT))

        self.first_half, self.second_half = (
            branch(Linear(dim, 4 * dim), nn.SiLU(), Linear(4 * dim, dim)) for _ in range(2)
        )
        self.attention = branch(MultiHeadAttention(dim, heads))
        self.convolution = branch(
            Linear(dim, 2 * dim),
            nn.GLU(),
            Depthwise(dim, kernel),
            BatchNormAct(dim, slope=1),
            nn.SiLU(),
            Linear(dim, dim),
        )
        self.norm = nn.LayerNorm(dim)

    def forward(self, x: Tensor) -> Tensor:  # (B, T, dim); eq. 1
        x = x + self.first_half(x) / 2
        x = x + self.attention(x)
        x = x + self.convolution(x)
        return self.norm(x + self.second_half(x) / 2)
