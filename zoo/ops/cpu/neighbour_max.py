"""`neighbour_max` in one pass over the edges each way, which sums their statistics as they go by."""

from typing import Any

import numpy as np
import torch
from numba import prange
from torch import Tensor, nn
from torch.autograd.function import once_differentiable

from zoo.ops.cpu.batch_norm import Normaliser
from zoo.ops.cpu.runtime import Array, kernel, launch
from zoo.ops.cpu.vector_math import LANES, load, maximum, splat, store, where_above

_BLOCK = 32  # centres a job


@kernel
def _extremes(
    source: Array, centre: Array, index: Array, sign: Array, origin: Array,
    extreme: Array, winner: Array, moments: Array,
) -> None:  # fmt: skip
    batch, centres, k = index.shape
    blocks = len(moments) // batch
    for job in prange(len(moments)):
        b, first = np.int64(job) // blocks, np.int64(job) % blocks * _BLOCK
        for i in range(first, min(centres, first + _BLOCK)):
            for c in range(0, source.shape[2], LANES):
                direction, own = load(sign, (c,)), load(centre, (b, i, c))
                offset = own - load(origin, (c,))
                best, place, total, squares = splat(-np.inf), splat(0), splat(0), splat(0)
                for n in range(k):
                    value = load(source, (b, index[b, i, np.uint64(n)], c))
                    place = where_above(value * direction, best, n, place)
                    best = maximum(value * direction, best)
                    total += value + offset
                    squares += (value + offset) * (value + offset)
                # The sums carry on a NaN that the max would skip.
                store(extreme, (b, i, c), where_above(squares, -1, best * direction + own, total))
                store(winner, (b, i, c), place)
                store(moments, (job, 0, c), load(moments, (job, 0, c)) + total)
                store(moments, (job, 1, c), load(moments, (job, 1, c)) + squares)


@kernel
def _spread(
    source: Array, centre: Array, index: Array, extreme: Array, winner: Array,
    mean: Array, scale: Array, bias: Array, slope: float, d_out: Array, shift: Array, tilt: Array,
    d_source: Array, d_centre: Array,
) -> None:  # fmt: skip
    batch, centres, k = index.shape
    for b in prange(batch):
        for i in range(centres):
            for c in range(0, source.shape[2], LANES):
                middle, gain, lean = load(mean, (c,)), load(scale, (c,)), load(tilt, (c,))
                grad = load(d_out, (b, i, c)) * gain
                active = (load(extreme, (b, i, c)) - middle) * gain + load(bias, (c,))
                grad = where_above(active, 0, grad, grad * slope)
                common = load(shift, (c,)) + lean * (load(centre, (b, i, c)) - middle)
                place, total = load(winner, (b, i, c)), splat(0)
                for n in range(k):
                    j, gap = index[b, i, np.uint64(n)], place - n
                    d_edge = where_above(gap * gap, 0, 0, grad) - common - lean * load(source, (b, j, c))
                    store(d_source, (b, j, c), load(d_source, (b, j, c)) + d_edge)
                    total += d_edge
                store(d_centre, (b, i, c), total)


class NeighbourMax(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, source: Tensor, centre: Tensor, weight: Tensor, bias: Tensor,
        index: Tensor, norm: nn.BatchNorm1d, slope: float,
    ) -> Tensor:  # fmt: skip
        low, high = index.aminmax()
        if low < 0 or high >= source.shape[1]:
            raise IndexError(f"Neighbours {low}..{high} are outside a cloud of {source.shape[1]} points.")
        batch, centres, width = centre.shape
        extreme, winner = centre.new_empty(centre.shape), centre.new_empty(centre.shape)
        moments = centre.new_zeros(batch * -(-centres // _BLOCK), 2, width)
        origin = source[0, index[0, 0, 0]] + centre[0, 0]
        sign = torch.where(weight < 0, -1.0, 1.0).to(weight.dtype)
        launch(_extremes, source, centre, index, sign, origin, extreme, winner, moments)
        ctx.normaliser = Normaliser(norm, slope, index.numel(), origin, moments)
        ctx.save_for_backward(source, centre, index, extreme, winner)
        return ctx.normaliser.activate(extreme)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_out: Tensor) -> tuple[Tensor | None, ...]:
        source, centre, _, extreme, _ = saved = ctx.saved_tensors
        d_out = d_out.contiguous()
        d_weight, d_bias, shift, tilt = ctx.normaliser.gradients(extreme.flatten(0, 1), d_out.flatten(0, 1))
        d_source, d_centre = source.new_zeros(source.shape), centre.new_empty(centre.shape)
        launch(_spread, *saved, *ctx.normaliser.terms, d_out, shift, tilt, d_source, d_centre)
        return d_source, d_centre, d_weight, d_bias, None, None, None
