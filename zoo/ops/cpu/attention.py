"""Fused attention for narrow heads. Vectors run along the queries, and no score matrix is kept."""

import math
from typing import Any

import numpy as np
import torch
from numba import prange
from torch import Tensor
from torch.autograd.function import once_differentiable

from zoo.ops.cpu.runtime import Array, kernel, launch, serial
from zoo.ops.cpu.vector_math import LANES, exp, lane_sum, load, maximum, registers, splat, store

# Weights this far below the largest are held there: they change no float32 sum, and their products
# would be denormal, which is a hundred times slower.
_FLOOR = np.float32(-40)


@serial
def _by_lanes(x: Array, b: int, h: int, scale: float) -> Array:
    """One head of (B, T, H, d) as (blocks, d, LANES), padded with zeros."""
    tokens, width = x.shape[1], x.shape[3]
    out = np.zeros(((tokens + LANES - 1) // LANES, width, LANES), np.float32)
    for t in range(tokens):
        for c in range(width):
            out[t // LANES, c, t % LANES] = x[b, t, h, c] * scale
    return out


@serial
def _from_lanes(lanes: Array, x: Array, b: int, h: int, scale: float) -> None:
    for t in range(x.shape[1]):
        for c in range(x.shape[3]):
            x[b, t, h, c] = lanes[t // LANES, c, t % LANES] * scale


@serial
def _forward_head(
    q: Array, k: Array, v: Array, out: Array, log_sum: Array, b: int, h: int, sizer: tuple
) -> None:
    width, keys = len(sizer), k.shape[1]
    lanes = _by_lanes(q, b, h, 1 / math.sqrt(width))
    scores, stats = np.empty((keys, LANES), np.float32), np.empty((2, LANES), np.float32)
    for block in range(len(lanes)):
        query, peak = registers(sizer), splat(-np.inf)
        for c in range(width):
            query[c] = load(lanes, (block, c, 0))
        for s in range(keys):
            score = splat(0)
            for c in range(width):
                score += query[c] * k[b, s, h, c]
            store(scores, (s, 0), score)
            peak = maximum(score, peak)
        mixed, total = registers(sizer), splat(0)
        for s in range(keys):
            weight = exp(maximum(_FLOOR, load(scores, (s, 0)) - peak))
            total += weight
            for c in range(width):
                mixed[c] += weight * v[b, s, h, c]
        for c in range(width):
            store(lanes, (block, c, 0), mixed[c] / total)
        store(stats, (0, 0), peak)
        store(stats, (1, 0), total)
        for lane in range(LANES):
            log_sum[b, h, block * LANES + lane] = stats[0, lane] + np.log(stats[1, lane])
    _from_lanes(lanes, out, b, h, 1.0)


@kernel
def _forward(q: Array, k: Array, v: Array, out: Array, log_sum: Array, sizer: tuple) -> None:
    heads = q.shape[2]
    for job in prange(len(q) * heads):
        _forward_head(q, k, v, out, log_sum, np.int64(job) // heads, np.int64(job) % heads, sizer)


@serial
def _backward_head(
    q: Array, k: Array, v: Array, out: Array, log_sum: Array, d_out: Array,
    dq: Array, dk: Array, dv: Array, b: int, h: int, sizer: tuple,
) -> None:  # fmt: skip
    width = len(sizer)
    scale = 1 / math.sqrt(width)
    query, grad = _by_lanes(q, b, h, scale), _by_lanes(d_out, b, h, 1.0)
    blocks = len(query)
    d_query = np.zeros_like(query)
    weights, expected = np.empty((blocks, LANES), np.float32), np.zeros((blocks, LANES), np.float32)
    for t in range(q.shape[1]):
        for c in range(width):
            expected[t // LANES, t % LANES] += d_out[b, t, h, c] * out[b, t, h, c]
    for s in range(k.shape[1]):
        d_value = registers(sizer)
        for block in range(blocks):
            score = splat(0)
            for c in range(width):
                score += load(query, (block, c, 0)) * k[b, s, h, c]
            weight = exp(maximum(_FLOOR, score - load(log_sum, (b, h, block * LANES))))
            store(weights, (block, 0), weight)
            for c in range(width):
                d_value[c] += weight * load(grad, (block, c, 0))
        for c in range(width):
            dv[b, s, h, c] = lane_sum(d_value[c])
        d_key = registers(sizer)
        for block in range(blocks):
            d_weight = splat(0)
            for c in range(width):
                d_weight += load(grad, (block, c, 0)) * v[b, s, h, c]
            d_score = (d_weight - load(expected, (block, 0))) * load(weights, (block, 0))
            for c in range(width):
                d_key[c] += d_score * load(query, (block, c, 0))
                store(d_query, (block, c, 0), load(d_query, (block, c, 0)) + d_score * k[b, s, h, c])
        for c in range(width):
            dk[b, s, h, c] = lane_sum(d_key[c])
    _from_lanes(d_query, dq, b, h, scale)


@kernel
def _backward(
    q: Array, k: Array, v: Array, out: Array, log_sum: Array, d_out: Array,
    dq: Array, dk: Array, dv: Array, sizer: tuple,
) -> None:  # fmt: skip
    heads = q.shape[2]
    for job in prange(len(q) * heads):
        b, h = np.int64(job) // heads, np.int64(job) % heads
        _backward_head(q, k, v, out, log_sum, d_out, dq, dk, dv, b, h, sizer)


class Attention(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        batch, tokens, heads, width = q.shape
        out, log_sum = q.new_empty(q.shape), q.new_empty(batch, heads, tokens + -tokens % LANES)
        launch(_forward, q, k, v, out, log_sum, (0,) * width)
        ctx.save_for_backward(q, k, v, out, log_sum)
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_out: Tensor) -> tuple[Tensor, ...]:
        saved = ctx.saved_tensors
        grads = tuple(x.new_empty(x.shape) for x in saved[:3])
        launch(_backward, *saved, d_out, *grads, (0,) * d_out.shape[3])
        return grads
