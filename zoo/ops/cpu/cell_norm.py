"""Batch norm, a residual sum, max pooling and an activation on (B, C, L), one channel at a time.

A channel's values fit the cache, so all its passes cost about as much as one.
"""

from typing import Any

import numpy as np
import torch
from numba import prange
from torch import Tensor, nn
from torch.autograd.function import once_differentiable

from zoo.ops.cpu.activations import activate, through_activation
from zoo.ops.cpu.memory import empty
from zoo.ops.cpu.runtime import Array, inlined, kernel, launch, serial
from zoo.ops.cpu.statistics import BIAS, INVERSE_STD, MEAN, SCALE, set_terms, state_of
from zoo.ops.cpu.tiles import copy, parts

_PIECE = 1024  # values that are summed in single precision
_NO_SKIP = np.zeros((0, 0, 0), np.float32)


@serial
def _gather(x: Array, c: int, own: Array) -> None:
    (batch, width, length), flat = x.shape, x.reshape(-1)
    for b in range(batch):
        copy(flat, (b * width + c) * length, own, b * length, length)


@serial
def _scatter(own: Array, c: int, x: Array) -> None:
    (batch, width, length), flat = x.shape, x.reshape(-1)
    for b in range(batch):
        copy(own, b * length, flat, (b * width + c) * length, length)


@serial
def _sums(a: Array, a_origin: Any, b: Array, b_origin: Any) -> tuple[float, float]:
    """Of a, and of a·b, each about its origin."""
    total, products = 0.0, 0.0
    for start in range(0, len(a), _PIECE):
        one, other = a[start : start + _PIECE], b[start : start + _PIECE]
        plain, product = np.float32(0), np.float32(0)
        for n in range(len(one)):
            plain += one[n] - a_origin
            product += (one[n] - a_origin) * (other[n] - b_origin)
        total, products = total + np.float64(plain), products + np.float64(product)
    return total, products


@serial
def _normalise(own: Array, terms: Array, skip: Array, c: int, normed: Array) -> None:
    mean, scale, bias = terms[MEAN, c], terms[SCALE, c], terms[BIAS, c]
    if len(skip):
        _gather(skip, c, normed)
        for n in range(len(own)):
            normed[n] += (own[n] - mean) * scale + bias
    else:
        for n in range(len(own)):
            normed[n] = (own[n] - mean) * scale + bias


@inlined
def _beats(value: Any, best: Any) -> Any:
    return (value > best) | (value != value)


@inlined
def _winner(values: Array, start: int, end: int) -> int:
    best = start
    for n in range(start + 1, end):
        best = n if _beats(values[np.uint64(n)], values[np.uint64(best)]) else best
    return best


@serial
def _pool(values: Array, length: int, size: int, pooled: Array) -> None:
    if size == 2 and length % 2 == 0:
        for n in range(len(pooled)):
            a, b = values[np.uint64(2 * n)], values[np.uint64(2 * n + 1)]
            pooled[n] = b if _beats(b, a) else a
        return
    cells = parts(length, size)
    for b in range(len(values) // length):
        for m in range(cells):
            pooled[b * cells + m] = values[
                _winner(values, b * length + m * size, b * length + min(length, (m + 1) * size))
            ]


@serial
def _unpool(values: Array, length: int, size: int, grads: Array, out: Array) -> None:
    if size == 2 and length % 2 == 0:
        for n in range(len(grads)):
            second, grad = _beats(values[np.uint64(2 * n + 1)], values[np.uint64(2 * n)]), grads[n]
            out[np.uint64(2 * n)] = np.float32(0) if second else grad
            out[np.uint64(2 * n + 1)] = grad if second else np.float32(0)
        return
    cells, out[:] = parts(length, size), 0
    for b in range(len(values) // length):
        for m in range(cells):
            out[_winner(values, b * length + m * size, b * length + min(length, (m + 1) * size))] = grads[
                b * cells + m
            ]


@kernel
def _forward(
    x: Array, skip: Array, weight: Array, bias: Array, means: Array, variances: Array, rate: float,
    eps: float, size: int, code: float, threads: int, terms: Array, out: Array,
) -> None:  # fmt: skip
    (batch, width, length), count = x.shape, x.shape[0] * x.shape[2]
    for thread in prange(threads):
        own, normed = np.empty(count, np.float32), np.empty(count, np.float32)
        pooled = normed if size == 1 else np.empty(batch * out.shape[2], np.float32)
        for c in range(np.int64(thread) * width // threads, (np.int64(thread) + 1) * width // threads):
            _gather(x, c, own)
            near, total, squares = np.float32(0), 0.0, 0.0
            if rate >= 0:
                near = np.float32(_sums(own, near, own, near)[0] / count)
                total, squares = _sums(own, near, own, near)
            set_terms(weight, bias, means, variances, rate, eps, c, count, near, total, squares, terms)
            _normalise(own, terms, skip, c, normed)
            if size > 1:
                _pool(normed, length, size, pooled)
            if code != 1:
                activate(pooled, code, own)
            _scatter(pooled if code == 1 else own, c, out)


@kernel
def _backward(
    x: Array, skip: Array, terms: Array, training: bool, size: int, code: float, d_out: Array, threads: int,
    d_x: Array, d_skip: Array, d_weight: Array, d_bias: Array,
) -> None:  # fmt: skip
    (batch, width, length), count = x.shape, x.shape[0] * x.shape[2]
    for thread in prange(threads):
        own, normed, spread = (
            np.empty(count, np.float32),
            np.empty(count, np.float32),
            np.empty(count, np.float32),
        )
        given, inner = (
            np.empty(batch * d_out.shape[2], np.float32),
            np.empty(batch * d_out.shape[2], np.float32),
        )
        pooled = normed if size == 1 else spread[: len(given)]
        for c in range(np.int64(thread) * width // threads, (np.int64(thread) + 1) * width // threads):
            _gather(x, c, own)
            _gather(d_out, c, given)
            grads = given
            if code != 1 or size > 1:
                _normalise(own, terms, skip, c, normed)
                if size > 1:
                    _pool(normed, length, size, pooled)
                through_activation(pooled, code, given, inner)
                grads = inner
                if size > 1:
                    _unpool(normed, length, size, inner, spread)
                    grads = spread
            if len(skip):
                _scatter(grads, c, d_skip)
            mean, inverse, scale = terms[MEAN, c], terms[INVERSE_STD, c], terms[SCALE, c]
            total, weighted = _sums(grads, np.float32(0), own, mean)
            d_weight[c], d_bias[c], share = weighted * inverse, total, scale * training / count
            _through_statistics(
                own,
                mean,
                grads,
                scale,
                np.float32(share * total),
                np.float32(share * weighted * inverse**2),
                normed,
            )
            _scatter(normed, c, d_x)


@serial
def _through_statistics(
    own: Array, mean: Any, grads: Array, scale: Any, shift: Any, tilt: Any, out: Array
) -> None:
    for n in range(len(own)):
        out[n] = grads[n] * scale - shift - (own[n] - mean) * tilt


class CellNorm(torch.autograd.Function):
    """With no `norm`, `weight` and `bias` are None too."""

    @staticmethod
    def forward(
        ctx: Any, x: Tensor, weight: Any, bias: Any, skip: Tensor | None,
        norm: nn.BatchNorm1d | None, size: int, code: float,
    ) -> Tensor:  # fmt: skip
        batch, width, length = x.shape
        if norm is None:
            ones, zeros = np.ones(width, np.float32), np.zeros(width, np.float32)
        state = (ones, zeros, zeros, ones, -1.0, 0.0) if norm is None else state_of(norm)
        ctx.training = norm is not None and norm.training
        x, terms, out = x.contiguous(), empty(4, width), empty(batch, width, -(-length // size))
        launch(
            _forward,
            x,
            _NO_SKIP if skip is None else skip,
            *state,
            size,
            code,
            torch.get_num_threads(),
            terms,
            out,
        )
        ctx.save_for_backward(x, skip, terms)
        ctx.size, ctx.code = size, code
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_out: Tensor) -> tuple[Tensor | None, ...]:
        (x, skip, terms), needed = ctx.saved_tensors, ctx.needs_input_grad
        d_x, d_skip = empty(*x.shape), None if skip is None else empty(*x.shape)
        d_weight, d_bias = empty(x.shape[1]), empty(x.shape[1])
        launch(
            _backward, x, _NO_SKIP if skip is None else skip, terms, ctx.training, ctx.size, ctx.code, d_out,
            torch.get_num_threads(), d_x, _NO_SKIP if d_skip is None else d_skip, d_weight, d_bias,
        )  # fmt: skip
        return d_x, d_weight if needed[1] else None, d_bias if needed[2] else None, d_skip, None, None, None
