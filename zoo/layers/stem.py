"""The convolutional front end of the sequence models."""

from torch import Tensor, nn

from zoo.layers.chain import Chain
from zoo.layers.conv import Conv1d

_MOST_TOKENS = 64


class Stem(Chain):
    """(B, C, L) -> (B, T, dim): strided convolutions that halve the profile until T is at most 64.

    There are at least two. Each doubles the width, up to `dim` at the last.
    """

    def __init__(self, channels: int, dim: int, length: int) -> None:
        super().__init__()
        halvings = ((length - 1) // _MOST_TOKENS).bit_length()
        for left in reversed(range(max(2, halvings))):
            width = max(dim >> left, min(dim, 16))
            stride = 2 if left < halvings else 1
            self.append(Conv1d(channels, width, 5, stride, padding=2, bias=False))
            self.extend([nn.BatchNorm1d(width), nn.SiLU()])
            channels = width

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input).transpose(1, 2).contiguous()
