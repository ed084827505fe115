"""Pre-norm Mamba blocks (Gu and Dao 2023) over the frames, averaged.

Gu and Dao, "Mamba: Linear-Time Sequence Modeling with Selective State Spaces", arXiv:2312.00752, 2023.
"""

from pydantic import PositiveInt
from torch import Tensor, nn

from zoo.layers import Linear, Mamba


class MambaHead(nn.Module):
    def __init__(self, dim: int, width: PositiveInt = 64, depth: PositiveInt = 2) -> None:
        super().__init__()
        self.out_dim, self.embed, self.norm = width, Linear(dim, width), nn.LayerNorm(width)
        self.blocks = nn.ModuleList(nn.Sequential(nn.LayerNorm(width), Mamba(width)) for _ in range(depth))

    def forward(self, frames: Tensor) -> Tensor:
        tokens = self.embed(frames)
        for block in self.blocks:
            tokens = tokens + block(tokens)
        return self.norm(tokens).mean(1)
