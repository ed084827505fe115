"""Random numbers that are a function of a key for each sample.

The same key gives the same numbers on any device and in any batch, so a fixed augmented set needs no
storage, and every model sees the same copies.
"""

import functools
import math
import zlib

import numpy as np
import torch
from torch import Tensor

_POOL = 1_048_573  # a prime, so that every multiplier below spreads the keys


class Draws:
    """The randomness of one batch. `copy` is which of a sample's 16 copies a row is; 0 is clean."""

    def __init__(self, keys: Tensor, copy: Tensor) -> None:
        self.keys, self.copy = keys, copy

    def normal(self, stream: str, *shape: int) -> Tensor:
        """Standard normal values (B, *shape). Streams of different names are independent."""
        size, salt = math.prod(shape), zlib.crc32(stream.encode())
        start = (self.keys * (salt % (_POOL - 1) + 1) + salt) % _POOL
        windows = _pool(1 + -(-size // _POOL), self.keys.device).unfold(0, size, 1)
        return windows[start].view(-1, *shape)

    def uniform(self, stream: str, *shape: int) -> Tensor:
        """Values (B, *shape) spread evenly from -1 to 1."""
        return torch.erf(self.normal(stream, *shape) / math.sqrt(2))


@functools.cache
def _pool(repeats: int, device: torch.device) -> Tensor:
    values = np.random.RandomState(0).standard_normal(_POOL).astype(np.float32)
    return torch.from_numpy(values).to(device).repeat(repeats)
