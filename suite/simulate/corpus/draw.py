"""Random numbers from one seeded stream: floats, or with a shape, tensors."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor


class Draw:
    def __init__(self, *seeds: int) -> None:
        self.generator = torch.Generator().manual_seed(
            int(np.random.SeedSequence(seeds).generate_state(1)[0])
        )

    def uniform(self, low: Any, high: Any, *shape: int) -> Any:
        unit = torch.rand(shape, generator=self.generator)
        return low + (high - low) * (unit if shape else unit.item())

    def log_uniform(self, low: float, high: float, *shape: int) -> Any:
        return math.e ** self.uniform(math.log(low), math.log(high), *shape)

    def chance(self, probability: float, *shape: int) -> Any:
        return self.uniform(0, 1, *shape) < probability

    def normal(self, *shape: int, dtype: torch.dtype = torch.float32) -> Tensor:
        return torch.randn(shape, generator=self.generator, dtype=dtype)

    def below(self, count: int, *shape: int) -> Any:
        found = torch.randint(count, shape, generator=self.generator)
        return found if shape else int(found)

    def some_of(self, count: int, wanted: int) -> Tensor:
        return torch.randperm(count, generator=self.generator)[:wanted]
