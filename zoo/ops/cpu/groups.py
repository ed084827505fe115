"""Making groups of neighbours, and pooling them, each in one pass."""

from typing import Any

import numpy as np
import torch
from numba import prange
from torch import Tensor
from torch.autograd.function import once_differentiable

from zoo.ops.cpu.memory import empty
from zoo.ops.cpu.runtime import Array, check_index, kernel, launch
from zoo.ops.cpu.vector_math import LANES, load, splat, store


@kernel
def _edges(source: Array, centre: Array, index: Array, out: Array) -> None:
    batch, centres, k = index.shape
    for job in prange(batch * centres):
        b, i = np.int64(job) // centres, np.int64(job) % centres
        own = centre[b, i]
        for n in range(k):
            other, edge = source[b, index[b, i, n]], out[b, i, n]
            for c in range(len(own)):
                edge[c] = other[c] + own[c]


@kernel
def _edges_back(d_out: Array, index: Array, d_source: Array, d_centre: Array) -> None:
    batch, centres, k = index.shape
    for b in prange(batch):
        for i in range(centres):
            own = d_centre[b, i]
            for n in range(k):
                other, edge = d_source[b, index[b, i, n]], d_out[b, i, n]
                for c in range(len(own)):
                    other[c] += edge[c]
                    own[c] += edge[c]


class Edges(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, source: Tensor, centre: Tensor, index: Tensor) -> Tensor:
        check_index(index, source.shape[1])
        out, ctx.shapes = empty(*index.shape, source.shape[2]), (source.shape, centre.shape)
        launch(_edges, source, centre, index, out)
        ctx.save_for_backward(index)
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_out: Tensor) -> tuple[Tensor | None, ...]:
        grads = [empty(*shape).zero_() for shape in ctx.shapes]
        launch(_edges_back, d_out, *ctx.saved_tensors, *grads)
        return *grads, None


@kernel
def _largest(groups: Array, out: Array, winner: Array) -> None:
    for g in prange(len(groups)):
        best, place = out[g], winner[g]
        for c in range(len(best)):
            best[c], place[c] = -np.inf, 0
        for n in range(groups.shape[1]):
            row = groups[g, n]
            for c in range(len(row)):
                wins = (row[c] > best[c]) | (row[c] != row[c])
                best[c], place[c] = (row[c] if wins else best[c]), (np.int32(n) if wins else place[c])


@kernel
def _to_winners(d_out: Array, winner: Array, d_groups: Array) -> None:
    for g in prange(len(d_groups)):
        grad, place = d_out[g], winner[g]
        for n in range(d_groups.shape[1]):
            row = d_groups[g, n]
            for c in range(len(row)):
                row[c] = grad[c] * np.float32(place[c] == np.int32(n))


class GroupMax(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, groups: Tensor) -> Tensor:
        out, ctx.shape = empty(*groups.shape[::2]), groups.shape
        winner = torch.empty_like(out, dtype=torch.int32)
        launch(_largest, groups, out, winner)
        ctx.save_for_backward(winner)
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_out: Tensor) -> Tensor:
        d_groups = empty(*ctx.shape)
        launch(_to_winners, d_out, *ctx.saved_tensors, d_groups)
        return d_groups


@kernel
def _weigh(source: Array, offsets: Array, weights: Array, index: Array, out: Array) -> None:
    batch, centres, k = index.shape
    for b in prange(batch):
        for i in range(centres):
            total = out[b, i]
            total[:] = 0
            for n in range(k):
                for first in range(0, len(total), weights.shape[3]):
                    for c in range(0, weights.shape[3], LANES):
                        value = load(source, (b, index[b, i, n], first + c)) + load(
                            offsets, (b, i, n, first + c)
                        )
                        store(
                            total,
                            (first + c,),
                            load(total, (first + c,)) + value * load(weights, (b, i, n, c)),
                        )


@kernel
def _weigh_back(
    source: Array, offsets: Array, weights: Array, index: Array, d_out: Array,
    d_source: Array, d_offsets: Array, d_weights: Array,
) -> None:  # fmt: skip
    batch, centres, k = index.shape
    for b in prange(batch):
        for i in range(centres):
            for n in range(k):
                for c in range(0, weights.shape[3], LANES):
                    weight, d_weight = load(weights, (b, i, n, c)), splat(0)
                    for own in range(c, source.shape[2], weights.shape[3]):
                        grad, point, edge = load(d_out, (b, i, own)), (b, index[b, i, n], own), (b, i, n, own)
                        d_weight += grad * (load(source, point) + load(offsets, edge))
                        store(d_offsets, edge, grad * weight)
                        store(d_source, point, load(d_source, point) + grad * weight)
                    store(d_weights, (b, i, n, c), d_weight)


class WeightedSum(torch.autograd.Function):
    """For weights that fill whole vectors."""

    @staticmethod
    def forward(ctx: Any, source: Tensor, offsets: Tensor, weights: Tensor, index: Tensor) -> Tensor:
        check_index(index, source.shape[1])
        out = empty(*index.shape[:2], source.shape[2])
        launch(_weigh, source, offsets, weights, index, out)
        ctx.save_for_backward(source, offsets, weights, index)
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_out: Tensor) -> tuple[Tensor | None, ...]:
        d_source, d_offsets, d_weights = (empty(*x.shape) for x in ctx.saved_tensors[:3])
        launch(_weigh_back, *ctx.saved_tensors, d_out, d_source.zero_(), d_offsets, d_weights)
        return d_source, d_offsets, d_weights, None
