"""The two-stream HRRP extractor of Point-HRRP-Net, section 2.2.

Chosen where the paper is silent: kernel 3; two convolutions in each block of the time stream; He
initialisation, since the CNN has no norms; an orthonormal FFT; sinusoidal positions; and two
Transformer layers a stream, with 4 heads, a feed-forward of 4d and no dropout on attention weights.

"Point-HRRP-Net: A Deep Fusion Framework via Bi-Directional Cross-Attention for Robust Radar Object
    Classification in Remote Sensing".
"""

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from zoo.layers import Chain, Conv1d, Linear, Positions, Readout, TransformerLayer

# (convolutions, filters) of each block
TIME_BLOCKS = ((2, 8), (2, 16), (2, 32))
SPECTRUM_BLOCKS = ((2, 4), (2, 8), (1, 16))


class CnnTransformer(nn.Module):
    out_dim = 64

    def __init__(self, channels: int = 1, depth: PositiveInt = 2, heads: PositiveInt = 4) -> None:
        super().__init__()
        self.time = Stream(channels, TIME_BLOCKS, depth, heads, self.out_dim)
        self.spectrum = Stream(channels, SPECTRUM_BLOCKS, depth, heads, self.out_dim)

    def forward(self, x: Tensor) -> Tensor:  # (B, C, L)
        spectrum = torch.fft.fft(x, norm="ortho").abs()  # eq. 2
        return torch.cat([self.time(x), self.spectrum(spectrum)], 1)  # (B, 2·L/8, 64)

    def head(self, num_classes: int) -> nn.Module:
        return Readout(self.out_dim, num_classes)


class Stream(nn.Module):
    def __init__(
        self, width: int, blocks: tuple[tuple[int, int], ...], depth: int, heads: int, out_dim: int
    ) -> None:
        super().__init__()
        self.cnn = Chain()
        for convolutions, filters in blocks:
            for _ in range(convolutions):  # eq. 1
                conv = Conv1d(width, filters, 3, padding=1)
                nn.init.kaiming_normal_(conv.weight, nonlinearity="relu")
                nn.init.constant_(conv.bias, 0.01)  # type: ignore[arg-type]
                self.cnn.extend([conv, nn.ReLU()])
                width = filters
            self.cnn.append(nn.MaxPool1d(2, ceil_mode=True))
        self.transformer = nn.Sequential(
            Positions(width), *(TransformerLayer(width, heads) for _ in range(depth))
        )
        self.project = Linear(width, out_dim)  # eqs. 3 and 4

    def forward(self, x: Tensor) -> Tensor:
        return self.project(self.transformer(self.cnn(x).transpose(1, 2).contiguous()))
