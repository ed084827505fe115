"""The mean over frames. With the linear layer that follows, it averages the frames' logits."""

from torch import Tensor, nn


class Mean(nn.Module):
    def __init__(self, dim: int) -> None:
        super().__init__()
        self.out_dim = dim

    def forward(self, frames: Tensor) -> Tensor:
        return frames.mean(1)
