"""Layer norm fused with the residual sum before it. Sums go by fixed blocks, so threads change nothing."""

from typing import Any

import numpy as np
import torch
from numba import prange
from torch import Tensor
from torch.autograd.function import once_differentiable

from zoo.ops.cpu.memory import empty
from zoo.ops.cpu.runtime import Array, kernel, launch
from zoo.ops.cpu.vector_math import LANES, lane_sum, load, splat, store

_BLOCK = 256


@kernel
def _forward(
    x: Array, skip: Array, weight: Array, bias: Array, eps: float, unit: Array, inverse_std: Array, out: Array
) -> None:
    width = x.shape[1]
    for r in prange(len(x)):
        total, squares = splat(0), splat(0)
        for c in range(0, width, LANES):
            total += load(x, (r, c)) + load(skip, (r, c))
        mean = lane_sum(total) / np.float32(width)
        for c in range(0, width, LANES):
            centred = load(x, (r, c)) + load(skip, (r, c)) - mean
            squares += centred * centred
            store(unit, (r, c), centred)
        inverse_std[r] = scale = np.float32(1) / np.sqrt(
            lane_sum(squares) / np.float32(width) + np.float32(eps)
        )
        for c in range(0, width, LANES):
            value = load(unit, (r, c)) * scale
            store(unit, (r, c), value)
            store(out, (r, c), value * load(weight, (c,)) + load(bias, (c,)))


@kernel
def _backward(unit: Array, inverse_std: Array, weight: Array, d_out: Array, dx: Array, sums: Array) -> None:
    rows, width = unit.shape
    for block in prange(len(sums)):
        for r in range(block * _BLOCK, min(rows, (block + 1) * _BLOCK)):
            plain, weighted = splat(0), splat(0)
            for c in range(0, width, LANES):
                grad, value = load(d_out, (r, c)), load(unit, (r, c))
                store(sums, (block, 0, c), load(sums, (block, 0, c)) + grad * value)
                store(sums, (block, 1, c), load(sums, (block, 1, c)) + grad)
                plain += grad * load(weight, (c,))
                weighted += grad * value * load(weight, (c,))
            shift, tilt = lane_sum(plain) / np.float32(width), lane_sum(weighted) / np.float32(width)
            for c in range(0, width, LANES):
                grad = load(d_out, (r, c)) * load(weight, (c,)) - shift - load(unit, (r, c)) * tilt
                store(dx, (r, c), grad * inverse_std[r])


class AddNorm(torch.autograd.Function):
    """Of (rows, channels)."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, skip: Tensor, weight: Tensor, bias: Tensor, eps: float) -> Tensor:
        unit, inverse_std, out = empty(*x.shape), empty(len(x)), empty(*x.shape)
        launch(_forward, x, skip, weight, bias, eps, unit, inverse_std, out)
        ctx.save_for_backward(unit, inverse_std, weight)
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_out: Tensor) -> tuple[Tensor | None, ...]:
        dx, sums = empty(*d_out.shape), d_out.new_zeros(-(-len(d_out) // _BLOCK), 2, d_out.shape[1])
        launch(_backward, *ctx.saved_tensors, d_out, dx, sums)
        return dx, dx, *sums.sum(0), None
