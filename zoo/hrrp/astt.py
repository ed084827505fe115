"""ASTT, a wavelet-based windowed Transformer with adaptive soft thresholds, approximated from descriptions.

Chosen here: every layer size, so as to come near the parameters and multiply-accumulates that the MSDP-Net
paper lists; the Haar wavelet; windows that do not shift, since each block's convolution links them; and
thresholds that are a learned share of each channel's mean magnitude.

Reference 21 of Li, Li, Xu, Jin and Su, "MSDP-Net: A Multi-Scale Domain Perception Network for HRRP Target
    Recognition", Remote Sensing 17(15), 2601, 2025.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from zoo.layers import Chain, Depthwise, Linear, MultiHeadAttention, SharedMLP
from zoo.layers.readout import Readout
from zoo.layers.windows import Windows

PATCH = 4
WINDOW = 8
WIDTH = 24
HEAD_WIDTH = 24
DEPTHS = (3, 2, 1, 2)


class Astt(nn.Module):
    """Four stages; each but the first halves the tokens and doubles their width. One token for 32 cells."""

    def __init__(self, channels: int, length: int) -> None:
        super().__init__()
        self.patches = Windows(length, steps=-(-length // PATCH))
        self.layers = nn.Sequential(SharedMLP(channels * self.patches.size, WIDTH, slope=1.0))
        self.out_dim = WIDTH
        for stage, depth in enumerate(DEPTHS):
            if stage:
                self.layers.append(WaveletMerging(self.out_dim))
                self.out_dim *= 2
            self.layers.extend(Block(self.out_dim) for _ in range(depth))
        self.layers.append(nn.LayerNorm(self.out_dim))

    def forward(self, x: Tensor) -> Tensor:
        return self.layers(self.patches(x).flatten(2))

    def head(self, num_classes: int) -> nn.Module:
        return Readout(self.out_dim, num_classes)


class Block(nn.Module):
    """Residual steps of convolution, thresholded window attention and feed-forward on (B, T, dim)."""

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.conv = Depthwise(dim, 3)
        self.attention = nn.Sequential(nn.LayerNorm(dim), WindowAttention(dim), SoftThreshold(dim))
        self.feed_forward = Chain(nn.LayerNorm(dim), Linear(dim, dim), nn.GELU(), Linear(dim, dim))

    def forward(self, tokens: Tensor) -> Tensor:
        tokens = tokens + self.conv(tokens)
        tokens = tokens + self.attention(tokens)
        return tokens + self.feed_forward(tokens)


class WindowAttention(nn.Module):
    """Self-attention within each run of `WINDOW` tokens. Zeros fill up the last run."""

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.attention = MultiHeadAttention(dim, dim // HEAD_WIDTH)

    def forward(self, tokens: Tensor) -> Tensor:
        _, count, dim = tokens.shape
        window = min(WINDOW, count)
        if count % window == 0:
            return self.attention(tokens.reshape(-1, window, dim)).reshape(tokens.shape)
        padded = F.pad(tokens, (0, 0, 0, -count % window))
        return self.attention(padded.reshape(-1, window, dim)).reshape(padded.shape)[:, :count]


class SoftThreshold(nn.Module):
    """sign(x)·max(|x| − τ, 0), with τ set for each sample and channel."""

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.share = nn.Sequential(
            nn.Linear(dim, dim, bias=False), nn.ReLU(), nn.Linear(dim, dim, bias=False), nn.Sigmoid()
        )

    def forward(self, tokens: Tensor) -> Tensor:
        level = (sizes := tokens.abs()).mean(1, keepdim=True)
        return tokens.sign() * (sizes - level * self.share(level)).relu()


class WaveletMerging(nn.Module):
    """The Haar approximation and detail of each pair of tokens, mixed: (B, T, dim) -> (B, T / 2, 2 dim)."""

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.mix = nn.Sequential(nn.LayerNorm(2 * dim), Linear(2 * dim, 2 * dim, bias=False))

    def forward(self, tokens: Tensor) -> Tensor:
        even, odd = F.pad(tokens, (0, 0, 0, tokens.shape[1] % 2)).unflatten(1, (-1, 2)).unbind(2)
        return self.mix(torch.cat([even + odd, even - odd], dim=2) * 0.5**0.5)
