"""`neighbour_max` and `linear_max` in one pass over the edges, which sums their statistics as they go by."""

from typing import Any

import numpy as np
import torch
from numba import prange
from torch import Tensor, nn
from torch.autograd.function import once_differentiable

from zoo.ops.cpu.batch_norm import Normaliser
from zoo.ops.cpu.memory import empty
from zoo.ops.cpu.runtime import Array, check_index, kernel, launch
from zoo.ops.cpu.vector_math import LANES, load, maximum, splat, store, where_above
from zoo.ops.linear import linear

_BLOCK = 32  # centres a job
_CHANNELS = 256  # a job, on the way back
_MOST_PARTIAL_SUMS = 16


@kernel
def _extremes(
    source: Array, centre: Array, index: Array, sign: Array, origin: Array,
    extreme: Array, winner: Array, moments: Array,
) -> None:  # fmt: skip
    batch, centres, k = index.shape
    blocks = len(moments) // batch
    for job in prange(len(moments)):
        b, first = np.int64(job) // blocks, np.int64(job) % blocks * _BLOCK
        moments[job] = 0
        for i in range(first, min(centres, first + _BLOCK)):
            for c in range(0, source.shape[2], LANES):
                direction, own = load(sign, (c,)), load(centre, (b, i, c))
                offset = own - load(origin, (c,))
                best, place, total, squares, n = splat(-np.inf), splat(0), splat(0), splat(0), splat(0)
                for slot in range(k):
                    value = load(source, (b, index[b, i, np.uint64(slot)], c))
                    place = where_above(value * direction, best, n, place)
                    best = maximum(value * direction, best)
                    total += value + offset
                    squares += (value + offset) * (value + offset)
                    n += 1
                # The sums carry on a NaN that the max would skip.
                store(extreme, (b, i, c), where_above(squares, -1, best * direction + own, total))
                store(winner, (b, i, c), place)
                store(moments, (job, 0, c), load(moments, (job, 0, c)) + total)
                store(moments, (job, 1, c), load(moments, (job, 1, c)) + squares)


@kernel
def _spread(
    source: Array, centre: Array, index: Array, winner: Array, d_extreme: Array, shift: Array, tilt: Array,
    d_source: Array, d_centre: Array,
) -> None:  # fmt: skip
    """Each edge gets -(shift + tilt·edge), and the winning one `d_extreme` besides."""
    batch, centres, k = index.shape
    parts = (source.shape[2] + _CHANNELS - 1) // _CHANNELS
    for job in prange(batch * parts):
        b, low = np.int64(job) // parts, np.int64(job) % parts * _CHANNELS
        high = min(low + _CHANNELS, source.shape[2])
        d_source[b, :, low:high] = 0
        uses = np.zeros(source.shape[1], np.float32)
        for i in range(centres):
            near = index[b, i]
            for c in range(low, high, LANES):
                lean = load(tilt, (c,))
                common, total = load(shift, (c,)) + lean * load(centre, (b, i, c)), splat(0)
                for n in range(np.uint64(k)):
                    total += load(source, (b, near[n], c))
                    store(d_source, (b, near[n], c), load(d_source, (b, near[n], c)) - common)
                store(d_centre, (b, i, c), load(d_extreme, (b, i, c)) - common * k - lean * total)
            for c in range(np.uint64(low), np.uint64(high)):
                d_source[b, np.uint64(near[np.uint64(np.int32(winner[b, i, c]))]), c] += d_extreme[b, i, c]
            for n in range(k):
                uses[near[n]] += 1
        for j in range(len(uses)):
            for c in range(low, high, LANES):
                pull = load(tilt, (c,)) * load(source, (b, j, c)) * uses[j]
                store(d_source, (b, j, c), load(d_source, (b, j, c)) - pull)


@kernel
def _spread_winners(
    groups: Array, weight: Array, winner: Array, d_extreme: Array, d_groups: Array, d_weights: Array
) -> None:
    """Add the gradients of a linear layer of which only the winning row of each channel counts."""
    share = (len(groups) + len(d_weights) - 1) // len(d_weights)
    for job in prange(len(d_weights)):
        for g in range(job * share, min(len(groups), (job + 1) * share)):
            for c in range(len(weight)):
                grad, n = d_extreme[g, c], np.int64(winner[g, c])
                for w in range(0, weight.shape[1] if grad != 0 else 0, LANES):
                    store(d_groups, (g, n, w), load(d_groups, (g, n, w)) + load(weight, (c, w)) * grad)
                    store(
                        d_weights, (job, c, w), load(d_weights, (job, c, w)) + load(groups, (g, n, w)) * grad
                    )


def _pool(
    source: Tensor, centre: Tensor, index: Tensor, norm: nn.BatchNorm1d, slope: float
) -> tuple[Normaliser, Tensor, Tensor]:
    """The norm of all edges, each group's edge that it makes the largest, and that edge's place."""
    batch, centres, width = centre.shape
    extreme, winner = empty(*centre.shape), empty(*centre.shape)
    moments = empty(batch * -(-centres // _BLOCK), 2, width)
    origin = source[0, index[0, 0, 0]] + centre[0, 0] if norm.training else centre.new_zeros(width)
    sign = centre.new_ones(width).copysign(norm.weight)
    launch(_extremes, source, centre, index, sign, origin, extreme, winner, moments)
    return Normaliser(norm, slope, index.numel(), origin, moments), extreme, winner


class NeighbourMax(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, source: Tensor, centre: Tensor, weight: Tensor, bias: Tensor,
        index: Tensor, norm: nn.BatchNorm1d, slope: float,
    ) -> Tensor:  # fmt: skip
        check_index(index, source.shape[1])
        ctx.normaliser, extreme, winner = _pool(source, centre, index, norm, slope)
        ctx.save_for_backward(source, centre, index, winner, extreme)
        return ctx.normaliser.activate(extreme)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_out: Tensor) -> tuple[Tensor | None, ...]:
        *saved, extreme = ctx.saved_tensors
        d_weight, d_bias, *terms = ctx.normaliser.gradients(extreme, d_out, pooled=True)
        d_source, d_centre = empty(*saved[0].shape), empty(*extreme.shape)
        launch(_spread, *saved, *terms, d_source, d_centre)
        return d_source, d_centre, d_weight, d_bias, None, None, None


class LinearMax(torch.autograd.Function):
    """Through the statistics, every member z = Wx + b gets -(shift + tilt·z). That is linear in x, so it
    goes back through width × width matrices, and the members are never needed again."""

    @staticmethod
    def forward(
        ctx: Any, groups: Tensor, matrix: Tensor, offset: Tensor, weight: Tensor, bias: Tensor,
        norm: nn.BatchNorm1d, slope: float,
    ) -> Tensor:  # fmt: skip
        count, k, _ = groups.shape
        everyone, centre = (
            torch.arange(k, device=groups.device).expand(count, 1, k),
            offset.expand(count, 1, -1),
        )
        ctx.normaliser, extreme, winner = _pool(linear(groups, matrix), centre, everyone, norm, slope)
        ctx.save_for_backward(groups, matrix, offset, winner[:, 0], extreme[:, 0])
        return ctx.normaliser.activate(extreme[:, 0])

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_out: Tensor) -> tuple[Tensor | None, ...]:
        groups, matrix, offset, winner, extreme = ctx.saved_tensors
        d_weight, d_bias, d_extreme, shift, tilt = ctx.normaliser.gradients(extreme, d_out, pooled=True)
        rows, common, tilted = groups.flatten(0, 1), shift + tilt * offset, tilt[:, None] * matrix
        d_groups = linear(groups, -matrix.T @ tilted, -common @ matrix).contiguous()
        d_matrices = matrix.new_zeros(min(len(groups), _MOST_PARTIAL_SUMS), *matrix.shape)
        launch(_spread_winners, groups, matrix, winner, d_extreme, d_groups, d_matrices)
        total = rows.sum(0)
        d_matrix = d_matrices.sum(0) - common.outer(total) - tilted @ (rows.T @ rows)
        d_offset = d_extreme.sum(0) - common * len(rows) - tilted @ total
        return d_groups, d_matrix, d_offset, d_weight, d_bias, None, None
