"""Linear and efficient attention, f(q)·(g(k)ᵀ·v) / (f(q)·Σg(k)), with vectors along the channels.

A head's width d is a power of two that fits in a vector, so channel c meets the others of its head as
c XOR r for r < d, and row r of the summary holds g(k)[c XOR r]·v[c]. `sizer` is a tuple of length d.
"""

from typing import Any

import numpy as np
import torch
from numba import prange
from torch import Tensor
from torch.autograd.function import once_differentiable

from zoo.ops.cpu.memory import empty
from zoo.ops.cpu.runtime import Array, inlined, kernel, launch, serial
from zoo.ops.cpu.vector_math import (
    LANES,
    exp,
    load,
    maximum,
    minimum,
    registers,
    splat,
    store,
    swapped,
    where_above,
)

_FLOOR = np.float32(-40)  # as in `attention`: no product may be denormal


@inlined
def _head_sum(x: Any, sizer: tuple) -> Any:
    for bit in range(4):
        x = x + swapped(x, 1 << bit) if 1 << bit < len(sizer) else x
    return x


@inlined
def _head_max(x: Any, sizer: tuple) -> Any:
    for bit in range(4):
        x = maximum(x, swapped(x, 1 << bit)) if 1 << bit < len(sizer) else x
    return x


@inlined
def _feature(x: Any, peak: Any, softmax: bool) -> Any:
    """exp(x - peak), or elu(x) + 1."""
    if softmax:
        return exp(maximum(_FLOOR, x - peak))
    return where_above(x, 0, x + 1, exp(maximum(_FLOOR, x)))


@serial
def _forward_sample(
    q: Array, k: Array, v: Array, softmax: bool, eps: float, sizer: tuple,
    fq: Array, gk: Array, summary: Array, out: Array,
) -> None:  # fmt: skip
    width = len(sizer)
    for c in range(0, q.shape[1], LANES):
        peak, total, rows = splat(-np.inf), splat(0), registers(sizer)
        for s in range(len(k) if softmax else 0):
            peak = maximum(load(k, (s, c)), peak)
        for s in range(len(k)):
            feature = _feature(load(k, (s, c)), peak, softmax)
            store(gk, (s, c), feature)
            total += feature
        share = splat(1) / total if softmax else splat(1)
        for s in range(len(k)):
            feature, value = load(gk, (s, c)) * share, load(v, (s, c))
            store(gk, (s, c), feature)
            for r in range(width):
                rows[r] += swapped(feature, r) * value
        total *= share
        for r in range(width):
            store(summary, (r, c), rows[r])
        store(summary, (width, c), total)
        for t in range(len(q)):
            query = load(q, (t, c))
            store(fq, (t, c), _feature(query, _head_max(query, sizer), softmax))
        for t in range(len(q)):
            feature, mixed = load(fq, (t, c)), splat(0)
            for r in range(width):
                mixed += swapped(feature, r) * rows[r]
            store(out, (t, c), mixed / (_head_sum(feature * total, sizer) + eps))


@kernel
def _forward(
    q: Array, k: Array, v: Array, softmax: bool, eps: float, sizer: tuple,
    fq: Array, gk: Array, summary: Array, out: Array,
) -> None:  # fmt: skip
    for b in prange(len(q)):
        _forward_sample(q[b], k[b], v[b], softmax, eps, sizer, fq[b], gk[b], summary[b], out[b])


@serial
def _backward_sample(
    fq: Array, gk: Array, v: Array, summary: Array, out: Array, d_out: Array,
    softmax: bool, eps: float, sizer: tuple, dq: Array, dk: Array, dv: Array,
) -> None:  # fmt: skip
    width, steepest = len(sizer), np.float32(1)  # either feature's slope is the feature, up to 1
    for c in range(0, fq.shape[1], LANES):
        total, d_total, d_rows = load(summary, (width, c)), splat(0), registers(sizer)
        for t in range(len(fq)):
            feature = load(fq, (t, c))
            d_mixed = load(d_out, (t, c)) / (_head_sum(feature * total, sizer) + eps)
            d_divisor = splat(0) - _head_sum(d_mixed * load(out, (t, c)), sizer)
            d_feature = d_divisor * total
            d_total += d_divisor * feature
            for r in range(width):
                d_feature += swapped(d_mixed * load(summary, (r, c)), r)
                d_rows[r] += swapped(feature, r) * d_mixed
            store(dq, (t, c), d_feature * minimum(steepest, feature))
        if softmax:  # its gradient is less its mean over the keys, and a constant has none
            d_total = splat(0)
            for r in range(width):
                d_total -= swapped(d_rows[r] * load(summary, (r, c)), r)
        for s in range(len(gk)):
            feature, value, d_value, d_feature = load(gk, (s, c)), load(v, (s, c)), splat(0), d_total
            for r in range(width):
                d_value += swapped(feature, r) * d_rows[r]
                d_feature += swapped(value * d_rows[r], r)
            store(dv, (s, c), d_value)
            store(dk, (s, c), d_feature * minimum(steepest, feature))


@kernel
def _backward(
    fq: Array, gk: Array, v: Array, summary: Array, out: Array, d_out: Array,
    softmax: bool, eps: float, sizer: tuple, dq: Array, dk: Array, dv: Array,
) -> None:  # fmt: skip
    for b in prange(len(fq)):
        _backward_sample(
            fq[b], gk[b], v[b], summary[b], out[b], d_out[b], softmax, eps, sizer, dq[b], dk[b], dv[b]
        )


def takes(heads: int, width: int) -> bool:
    return LANES % width == 0 and heads * width % LANES == 0


class SummaryAttention(torch.autograd.Function):
    """Of (B, T, heads·width) tensors."""

    @staticmethod
    def forward(ctx: Any, q: Tensor, k: Tensor, v: Tensor, width: int, softmax: bool, eps: float) -> Tensor:
        fq, gk, summary, out = (
            empty(*q.shape),
            empty(*k.shape),
            empty(len(q), width + 1, q.shape[2]),
            empty(*q.shape),
        )
        ctx.settings = (softmax, eps, (0,) * width)
        launch(_forward, q, k, v, *ctx.settings, fq, gk, summary, out)
        ctx.save_for_backward(fq, gk, v, summary, out)
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_out: Tensor) -> tuple[Tensor | None, ...]:
        grads = [empty(*x.shape) for x in ctx.saved_tensors[:3]]
        launch(_backward, *ctx.saved_tensors, d_out, *ctx.settings, *grads)
        return *grads, None, None, None
