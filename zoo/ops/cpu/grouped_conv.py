"""A depthwise convolution along (B, C, L), with vectors along the cells.

oneDNN puts its vectors along the channels, so it reorders these first and then leaves most lanes empty.
"""

from typing import Any

import numpy as np
import torch
from numba import prange
from torch import Tensor
from torch.autograd.function import once_differentiable

from zoo.ops.cpu.memory import empty
from zoo.ops.cpu.runtime import Array, inlined, kernel, launch, serial
from zoo.ops.cpu.tiles import copy
from zoo.ops.cpu.vector_math import LANES, lane_sum, load, registers, splat, store

_TILE = (0,) * 4
_CELLS = len(_TILE) * LANES


@inlined
def _rows(x: Array, c: int, span: int, lead: int, row: Array) -> None:
    """One channel of every sample, end to end, with the zeros that `row` has between them."""
    batch, width, length = x.shape
    for b in range(batch):
        copy(x.reshape(-1), (b * width + c) * length, row, b * span + lead, length)


@serial
def _filter(
    row: Array, taps: Array, start: int, step: int, bias: float, span: int, c: int, line: Array, out: Array
) -> None:
    (batch, width, length), flat = out.shape, out.reshape(-1)
    for n in range(0, batch * span, _CELLS):
        sums = registers(_TILE)
        for t in range(len(taps)):
            for j in range(len(_TILE)):
                sums[j] += load(row, (n + start + t * step + j * LANES,)) * taps[t]
        for j in range(len(_TILE)):
            store(line, (n + j * LANES,), sums[j] + bias)
    for b in range(batch):
        copy(line, b * span, flat, (b * width + c) * length, length)


@kernel
def _forward(
    x: Array, weight: Array, bias: Array, padding: int, dilation: int, threads: int, out: Array
) -> None:
    (batch, width, length), span = x.shape, x.shape[2] + 2 * padding
    for thread in prange(threads):
        row = np.zeros((batch + 1) * span + length + _CELLS, np.float32)
        line = np.empty_like(row)
        for c in range(np.int64(thread), width, threads):
            _rows(x, c, span, padding, row)
            _filter(row, weight[c, 0], 0, dilation, bias[c % len(bias)], span, c, line, out)


@kernel
def _backward(
    x: Array, weight: Array, d_out: Array, padding: int, dilation: int, threads: int,
    d_x: Array, d_weight: Array, d_bias: Array,
) -> None:  # fmt: skip
    (batch, width, length), span, taps = x.shape, x.shape[2] + 2 * padding, weight.shape[2]
    reach = dilation * (taps - 1)
    for thread in prange(threads):
        row = np.zeros((batch + 2) * span + length + _CELLS, np.float32)
        grads, line = np.zeros_like(row), np.empty_like(row)
        for c in range(np.int64(thread), width, threads):
            _rows(x, c, span, padding, row)
            _rows(d_out, c, span, reach, grads)
            _filter(grads, weight[c, 0], reach + padding, -dilation, np.float32(0), span, c, line, d_x)
            for t in range(taps + 1):  # the last is for the bias
                sums = registers(_TILE)
                for n in range(0, batch * span, _CELLS):
                    for j in range(len(_TILE)):
                        other = load(row, (n + t * dilation + j * LANES,)) if t < taps else splat(1)
                        sums[j] += load(grads, (n + reach + j * LANES,)) * other
                total = lane_sum(sums[0] + sums[1] + sums[2] + sums[3])
                if t < taps:
                    d_weight[c, 0, t] = total
                else:
                    d_bias[c] = total


_NO_BIAS = np.zeros(1, np.float32)


class Convolution(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None, padding: int, dilation: int
    ) -> Tensor:
        (batch, width, length), x = x.shape, x.contiguous()
        out = empty(batch, width, length + 2 * padding - dilation * (weight.shape[2] - 1))
        launch(
            _forward,
            x,
            weight,
            _NO_BIAS if bias is None else bias,
            padding,
            dilation,
            torch.get_num_threads(),
            out,
        )
        ctx.save_for_backward(x, weight)
        ctx.geometry = padding, dilation
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_out: Tensor) -> tuple[Tensor | None, ...]:
        x, weight = ctx.saved_tensors
        d_x, d_weight, d_bias = empty(*x.shape), empty(*weight.shape), empty(x.shape[1])
        launch(_backward, x, weight, d_out, *ctx.geometry, torch.get_num_threads(), d_x, d_weight, d_bias)
        return d_x, d_weight, d_bias if ctx.needs_input_grad[2] else None, None, None
