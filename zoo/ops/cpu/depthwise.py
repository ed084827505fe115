"""A depthwise convolution along tokens (B, T, C), with vectors along the channels."""

from typing import Any

import numpy as np
import torch
from numba import prange
from torch import Tensor
from torch.autograd.function import once_differentiable

from zoo.ops.cpu.memory import empty
from zoo.ops.cpu.runtime import Array, kernel, launch
from zoo.ops.cpu.vector_math import LANES, load, splat, store


@kernel
def _convolve(x: Array, taps: Array, before: int, out: Array) -> None:
    """A last vector overlaps the one before."""
    batch, count, width = x.shape
    for b in prange(batch):
        for t in range(count):
            first, last = max(0, before - t), min(len(taps), count + before - t)
            for start in range(0, width, LANES):
                c, total = min(start, width - LANES), splat(0)
                for k in range(first, last):
                    total += load(x, (b, t + k - before, c)) * load(taps, (k, c))
                store(out, (b, t, c), total)


@kernel
def _correlate(x: Array, d_out: Array, before: int, d_taps: Array) -> None:
    batch, count, width = x.shape
    for b in prange(batch):
        for k in range(d_taps.shape[1]):
            first, last = max(0, before - k), min(count, count + before - k)
            for start in range(0, width, LANES):
                c, total = min(start, width - LANES), splat(0)
                for t in range(first, last):
                    total += load(x, (np.int64(b), t + k - before, c)) * load(d_out, (b, t, c))
                store(d_taps, (b, k, c), total)


class Depthwise(torch.autograd.Function):
    """`taps` is (K, C), and `before` of them reach back."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, taps: Tensor, before: int) -> Tensor:
        launch(_convolve, x, taps, before, out := empty(*x.shape))
        ctx.save_for_backward(x, taps)
        ctx.before = before
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_out: Tensor) -> tuple[Tensor | None, ...]:
        (x, taps), d_out = ctx.saved_tensors, d_out.contiguous()
        d_x, d_taps = empty(*x.shape), empty(x.shape[0], *taps.shape)
        launch(_convolve, d_out, taps.flip(0), taps.shape[0] - 1 - ctx.before, d_x)
        launch(_correlate, x, d_out, ctx.before, d_taps)
        return d_x, d_taps.sum(0), None
