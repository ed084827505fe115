"""A Transformer encoder (Vaswani et al. 2017) over the frames, averaged.

Vaswani, Shazeer, Parmar, Uszkoreit, Jones, Gomez, Kaiser and Polosukhin, "Attention Is All You Need", NeurIPS
    2017.
"""

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from zoo.layers import Linear, TransformerLayer


class Transformer(nn.Module):
    """Positions are learnt, and start as large as the features: sinusoids hardly differ over a few frames."""

    def __init__(
        self,
        dim: int,
        frames: PositiveInt = 6,
        width: PositiveInt = 64,
        depth: PositiveInt = 2,
        heads: PositiveInt = 4,
    ) -> None:
        super().__init__()
        self.out_dim, self.embed = width, Linear(dim, width)
        self.positions = nn.Parameter(0.5 * torch.randn(frames, width))
        self.layers = nn.Sequential(*(TransformerLayer(width, heads) for _ in range(depth)))

    def forward(self, frames: Tensor) -> Tensor:
        return self.layers(self.embed(frames) + self.positions).mean(1)
