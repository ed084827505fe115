"""Torch lets cuDNN round float32 to TF32's 10 bits by default, in convolutions and recurrent layers only."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, cast

import torch


@contextmanager
def true_float32() -> Iterator[None]:
    """Have every layer on a GPU compute in float32 inside the block, as it does on a CPU."""
    cudnn, matmul = cast(Any, torch.backends.cudnn), torch.backends.cuda.matmul
    # Torch has two interfaces for this. Only the new one can always be read, and only the old one sets both.
    before = [each.fp32_precision == "tf32" for each in (cudnn.conv, matmul)]
    cudnn.allow_tf32 = matmul.allow_tf32 = False
    try:
        yield
    finally:
        cudnn.allow_tf32, matmul.allow_tf32 = before
