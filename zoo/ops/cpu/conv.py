"""Convolutions of few channels along (B, C, L), with vectors along the cells.

oneDNN puts its vectors along the channels, so it reorders these first and then leaves most lanes empty.
"""

from typing import Any

import numpy as np
import torch
from numba import prange
from torch import Tensor
from torch.autograd.function import once_differentiable

from zoo.ops.cpu.memory import empty
from zoo.ops.cpu.runtime import Array, kernel, launch, serial
from zoo.ops.cpu.vector_math import LANES, at, lane_sum, load, registers, splat, store

_TILE = (0,) * (32 // LANES)
_CELLS = len(_TILE) * LANES
_MOST_PARTIAL_SUMS = 32


@serial
def _padded(x: Array, before: int, length: int) -> Array:
    """(C, L) after `before` zeros, and with room for whole tiles up to `length`."""
    out = np.zeros((len(x), max(length, before + x.shape[1]) + _CELLS), np.float32)
    for c in range(len(x)):
        row, target = x[c], out[c, before:]
        for cell in range(len(row)):
            target[cell] = row[cell]
    return out


@kernel
def _convolve(x: Array, weight: Array, bias: Array, padding: int, dilation: int, out: Array) -> None:
    (outs, width, taps), length = weight.shape, out.shape[2]
    a_group = outs // (x.shape[1] // width)
    for b in prange(len(x)):
        source, row = _padded(x[b], padding, length), np.empty(length + _CELLS, np.float32)
        for o in range(outs):
            first = o // a_group * width
            for cell in range(0, length, _CELLS):
                sums = registers(_TILE)
                for c in range(width):
                    for t in range(taps):
                        for j in range(len(_TILE)):
                            place = (first + c, cell + t * dilation + j * LANES)
                            sums[j] += load(source, place) * at(weight, (o, c, t))
                for j in range(len(_TILE)):
                    store(row, (cell + j * LANES,), sums[j] + bias[o])
            target = out[b, o]
            for cell in range(length):
                target[cell] = row[cell]


@kernel
def _correlate(x: Array, d_out: Array, padding: int, dilation: int, d_weights: Array) -> None:
    (jobs, outs, width, taps), length = d_weights.shape, d_out.shape[2]
    a_group = outs // (x.shape[1] // width)
    for job in prange(jobs):
        for b in range(np.int64(job), len(x), jobs):
            source, grad = _padded(x[b], padding, length + taps * dilation), _padded(d_out[b], 0, length)
            for o in range(outs):
                for c in range(width):
                    for t in range(taps):
                        sums, own = registers(_TILE), o // a_group * width + c
                        for cell in range(0, length, _CELLS):
                            for j in range(len(_TILE)):
                                place = cell + j * LANES
                                sums[j] += load(source, (own, place + t * dilation)) * load(grad, (o, place))
                        total = splat(0)
                        for j in range(len(_TILE)):
                            total += sums[j]
                        d_weights[job, o, c, t] += lane_sum(total)


def _run(x: Tensor, weight: Tensor, bias: Tensor | None, padding: int, dilation: int) -> Tensor:
    out = empty(len(x), len(weight), x.shape[2] + 2 * padding - dilation * (weight.shape[2] - 1))
    launch(
        _convolve, x, weight, weight.new_zeros(len(weight)) if bias is None else bias, padding, dilation, out
    )
    return out


class Convolution(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None, padding: int, dilation: int
    ) -> Tensor:
        ctx.save_for_backward(x, weight)
        ctx.padding, ctx.dilation = padding, dilation
        return _run(x, weight, bias, padding, dilation)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_out: Tensor) -> tuple[Tensor | None, ...]:
        (x, weight), d_out, d_x = ctx.saved_tensors, d_out.contiguous(), None
        if ctx.needs_input_grad[0]:  # the convolution with each group's weights transposed and reversed
            groups, reach = x.shape[1] // weight.shape[1], ctx.dilation * (weight.shape[2] - 1)
            back = weight.unflatten(0, (groups, -1)).transpose(1, 2).flip(3).flatten(0, 1)
            d_x = _run(d_out, back, None, reach - ctx.padding, ctx.dilation)
        d_weights = weight.new_zeros(min(len(x), _MOST_PARTIAL_SUMS), *weight.shape)
        launch(_correlate, x, d_out, ctx.padding, ctx.dilation, d_weights)
        return d_x, d_weights.sum(0), d_out.sum((0, 2)) if ctx.needs_input_grad[2] else None, None, None
