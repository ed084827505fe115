"""Fused attention for narrow heads. Vectors run along the queries, and no score matrix is kept.

A head's queries are held in blocks (d, `_WIDE`), and its keys as rows (S, d). Scores are in base 2.
"""

import math
from typing import Any

import numpy as np
import torch
from numba import prange
from torch import Tensor
from torch.autograd.function import once_differentiable

from zoo.ops.cpu.memory import empty
from zoo.ops.cpu.runtime import Array, inlined, kernel, launch, serial
from zoo.ops.cpu.vector_math import LANES, at, exp2, lane_sum, load, maximum, registers, splat, store

# Weights this far below the largest are held there: they change no float32 sum, and their products
# would be denormal, which is a hundred times slower.
_FLOOR = np.float32(-58)
_LOG2_E = math.log2(math.e)
# Sums go four rows by two vectors at a time: eight chains keep both multipliers busy.
_ROWS, _WIDE = 4, 2 * LANES
_TILE = (0,) * (2 * _ROWS)
_KEYS_AT_ONCE = 16  # on the way back, so that their weights stay in the first cache
_QUERIES_A_JOB = 512


@inlined
def _whole(count: int, unit: int) -> int:
    return (count + unit - 1) // unit * unit


@serial
def _by_blocks(x: Array, h: int, scale: float) -> Array:
    """One head of (T, H, d) as (blocks, d, _WIDE), padded with zeros."""
    out = np.zeros((_whole(len(x), _WIDE) // _WIDE, _whole(x.shape[2], _ROWS), _WIDE), np.float32)
    for t in range(np.uint64(len(x))):
        for c in range(np.uint64(x.shape[2])):
            out[t // np.uint64(_WIDE), c, t % np.uint64(_WIDE)] = at(x, (t, h, c)) * np.float32(scale)
    return out


@serial
def _from_blocks(blocks: Array, x: Array, h: int, scale: float) -> None:
    for t in range(np.uint64(len(x))):
        for c in range(np.uint64(x.shape[2])):
            x[t, h, c] = blocks[t // np.uint64(_WIDE), c, t % np.uint64(_WIDE)] * np.float32(scale)


@serial
def _by_rows(x: Array, h: int) -> Array:
    """One head of (S, H, d), padded with zeros."""
    out = np.zeros((_whole(len(x), _KEYS_AT_ONCE), _whole(x.shape[2], _ROWS)), np.float32)
    for s in range(np.uint64(len(x))):
        for c in range(np.uint64(x.shape[2])):
            out[s, c] = at(x, (s, h, c))
    return out


@inlined
def _scores(rows: Array, first: int, blocks: Array, block: int, start: Array, out: Array, slot: int) -> None:
    """out[slot] = start[block] + rows[first:]·blocks[block]."""
    for s in range(0, out.shape[1], _ROWS):
        sums = registers(_TILE)
        for r in range(_ROWS):
            sums[2 * r], sums[2 * r + 1] = load(start, (block, 0)), load(start, (block, LANES))
        for c in range(rows.shape[1]):
            low, high = load(blocks, (block, c, 0)), load(blocks, (block, c, LANES))
            for r in range(_ROWS):
                sums[2 * r] += low * at(rows, (first + s + r, c))
                sums[2 * r + 1] += high * at(rows, (first + s + r, c))
        for r in range(_ROWS):
            store(out, (slot, 0, (s + r) * _WIDE), sums[2 * r])
            store(out, (slot, 0, (s + r) * _WIDE + LANES), sums[2 * r + 1])


@inlined
def _mix(rows: Array, first: int, count: int, weights: Array, slot: int, blocks: Array, block: int) -> None:
    """blocks[block] += rows[first : first + count]ᵀ·weights[slot]."""
    for c in range(0, rows.shape[1], _ROWS):
        sums = registers(_TILE)
        for r in range(_ROWS):
            sums[2 * r], sums[2 * r + 1] = (
                load(blocks, (block, c + r, 0)),
                load(blocks, (block, c + r, LANES)),
            )
        for s in range(count):
            low, high = load(weights, (slot, 0, s * _WIDE)), load(weights, (slot, 0, s * _WIDE + LANES))
            for r in range(_ROWS):
                sums[2 * r] += low * at(rows, (first + s, c + r))
                sums[2 * r + 1] += high * at(rows, (first + s, c + r))
        for r in range(_ROWS):
            store(blocks, (block, c + r, 0), sums[2 * r])
            store(blocks, (block, c + r, LANES), sums[2 * r + 1])


@serial
def _forward_head(q: Array, k: Array, v: Array, out: Array, log_sum: Array, h: int) -> None:
    queries, keys, values = _by_blocks(q, h, _LOG2_E / math.sqrt(q.shape[2])), _by_rows(k, h), _by_rows(v, h)
    mixed, zero = np.zeros_like(queries), np.zeros((len(queries), _WIDE), np.float32)
    scores, stats = np.empty((1, len(keys), _WIDE), np.float32), np.empty((2, _WIDE), np.float32)
    for block in range(len(queries)):
        _scores(keys, 0, queries, block, zero, scores, 0)
        for place in range(len(k) * _WIDE, len(keys) * _WIDE, LANES):
            store(scores, (0, 0, place), splat(-np.inf))
        peaks, totals = registers((0,) * 4), registers((0,) * 4)  # of even and odd keys
        for j in range(4):
            peaks[j] = splat(-np.inf)
        for place in range(0, scores.size, 4 * LANES):
            for j in range(4):
                peaks[j] = maximum(load(scores, (0, 0, place + j * LANES)), peaks[j])
        for j in range(2):
            peaks[j] = peaks[j + 2] = maximum(peaks[j], peaks[j + 2])
        for place in range(0, scores.size, 4 * LANES):
            for j in range(4):
                weight = exp2(maximum(_FLOOR, load(scores, (0, 0, place + j * LANES)) - peaks[j]))
                store(scores, (0, 0, place + j * LANES), weight)
                totals[j] += weight
        _mix(values, 0, len(k), scores, 0, mixed, block)
        for j in range(2):
            total = totals[j] + totals[j + 2]
            store(stats, (0, j * LANES), peaks[j])
            store(stats, (1, j * LANES), total)
            for c in range(mixed.shape[1]):
                store(mixed, (block, c, j * LANES), load(mixed, (block, c, j * LANES)) / total)
        for lane in range(_WIDE):
            log_sum[block * _WIDE + lane] = stats[0, lane] + np.log2(stats[1, lane])
    _from_blocks(mixed, out, h, 1.0)


@kernel
def _forward(q: Array, k: Array, v: Array, out: Array, log_sum: Array) -> None:
    heads, parts = q.shape[2], _whole(q.shape[1], _QUERIES_A_JOB) // _QUERIES_A_JOB
    for job in prange(len(q) * heads * parts):
        head, first = np.int64(job) // parts, np.int64(job) % parts * _QUERIES_A_JOB
        b, h, last = head // heads, head % heads, first + _QUERIES_A_JOB
        _forward_head(q[b, first:last], k[b], v[b], out[b, first:last], log_sum[b, h, first:], h)


@inlined
def _sum_over_queries(weights: Array, blocks: Array, scale: float, out: Array, first: int, h: int) -> None:
    """out[first + s, h] = scale·Σ weights[s, query]·blocks[query]."""
    for s in range(0, _KEYS_AT_ONCE, 2):
        for c in range(0, blocks.shape[1], _ROWS):
            sums = registers(_TILE)
            for block in range(len(blocks)):
                for half in range(0, _WIDE, LANES):
                    place = s * _WIDE + half
                    even, odd = load(weights, (block, 0, place)), load(weights, (block, 0, place + _WIDE))
                    for r in range(_ROWS):
                        channel = load(blocks, (block, 0, (c + r) * _WIDE + half))
                        sums[2 * r] += even * channel
                        sums[2 * r + 1] += odd * channel
            for j in range(len(_TILE)):
                key, own = np.uint64(first + s + j % 2), np.uint64(c + j // 2)
                if key < len(out) and own < out.shape[2]:
                    out[key, np.uint64(h), own] = lane_sum(sums[j]) * np.float32(scale)


@serial
def _backward_head(
    q: Array, k: Array, v: Array, out: Array, log_sum: Array, d_out: Array,
    dq: Array, dk: Array, dv: Array, h: int,
) -> None:  # fmt: skip
    scale = 1 / math.sqrt(q.shape[2])
    queries, keys, values = _by_blocks(q, h, _LOG2_E * scale), _by_rows(k, h), _by_rows(v, h)
    grads, outs, d_queries = _by_blocks(d_out, h, 1.0), _by_blocks(out, h, 1.0), np.zeros_like(queries)
    blocks = len(queries)
    less_log_sum, less_expected = np.empty((blocks, _WIDE), np.float32), np.empty((blocks, _WIDE), np.float32)
    for block in range(blocks):
        for half in range(0, _WIDE, LANES):
            total = splat(0)
            for c in range(outs.shape[1]):
                total -= load(grads, (block, c, half)) * load(outs, (block, c, half))
            store(less_expected, (block, half), total)
            store(less_log_sum, (block, half), splat(0) - load(log_sum, (block * _WIDE + half,)))
    weights = np.empty((blocks, _KEYS_AT_ONCE, _WIDE), np.float32)
    d_scores = np.empty_like(weights)
    for first in range(0, len(k), _KEYS_AT_ONCE):
        for block in range(blocks):
            _scores(keys, first, queries, block, less_log_sum, weights, block)
            _scores(values, first, grads, block, less_expected, d_scores, block)
            for start in range(0, _KEYS_AT_ONCE * _WIDE, 4 * LANES):
                found = registers((0,) * 4)
                for j in range(4):
                    found[j] = exp2(maximum(_FLOOR, load(weights, (block, 0, start + j * LANES))))
                for j in range(4):
                    place = (block, 0, start + j * LANES)
                    store(weights, place, found[j])
                    store(d_scores, place, load(d_scores, place) * found[j])
            _mix(keys, first, min(_KEYS_AT_ONCE, len(k) - first), d_scores, block, d_queries, block)
        _sum_over_queries(weights, grads, 1.0, dv, first, h)
        _sum_over_queries(d_scores, queries, 1 / _LOG2_E, dk, first, h)
    _from_blocks(d_queries, dq, h, scale)


@kernel
def _backward(
    q: Array, k: Array, v: Array, out: Array, log_sum: Array, d_out: Array, dq: Array, dk: Array, dv: Array
) -> None:
    heads = q.shape[2]
    for job in prange(len(q) * heads):
        b, h = np.int64(job) // heads, np.int64(job) % heads
        _backward_head(q[b], k[b], v[b], out[b], log_sum[b, h], d_out[b], dq[b], dk[b], dv[b], h)


class Attention(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        batch, tokens, heads, _ = q.shape
        out, log_sum = empty(*q.shape), empty(batch, heads, tokens + -tokens % _WIDE)
        launch(_forward, q, k, v, out, log_sum)
        ctx.save_for_backward(q, k, v, out, log_sum)
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_out: Tensor) -> tuple[Tensor, ...]:
        saved = ctx.saved_tensors
        grads = tuple(empty(*x.shape) for x in saved[:3])
        launch(_backward, *saved, d_out, *grads)
        return grads
