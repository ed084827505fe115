"""Convolutions along (B, C, L) with vectors along the cells, which suits any number of channels.

Samples are laid end to end in blocks, with their padding between them and a row for each channel and each
phase of the stride. A tap is then an offset, and a convolution a matrix product.
"""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import torch
from numba import prange
from torch import Tensor
from torch.autograd.function import once_differentiable

from zoo.ops.cpu.memory import empty
from zoo.ops.cpu.runtime import Array, inlined, kernel, launch
from zoo.ops.cpu.tiles import THREE, TILE, accumulate, copy, parts
from zoo.ops.cpu.vector_math import LANES, at, lane_sum, load, registers, splat, store

_ROWS, _WIDE = 4, 3 * LANES
_BLOCK = 640  # columns, so that a few rows of one stay in the first cache


class _Layout(NamedTuple):
    cells: int  # of the output
    samples: int  # in a block
    span: int  # the columns of each
    columns: int  # of a block's row
    lead: int  # how far the last tap is from the first
    taps: Array  # for each weight of an output, its place in a block
    in_order: Array
    phases: tuple[tuple[Array, Array], ...]  # for the way back: the places of weights, and of gradients


@lru_cache(512)
def _layout(
    batch: int, length: int, outs: int, width: int, taps: int,
    stride: int, padding: int, added: int, dilation: int,
) -> _Layout:  # fmt: skip
    """`padding` is at the start, and `added` counts that of both ends."""
    lag, phase = np.divmod(np.arange(taps) * dilation, stride)
    cells, lead = (length + added - dilation * (taps - 1) - 1) // stride + 1, int(lag[-1])
    span = max(cells + lead, -(-(length + padding) // stride))
    samples = -(-batch // -(-batch // max(1, _BLOCK // span)))
    columns = 16 * ((samples * span + _WIDE + 2 * lead) // 16 + 1 | 1)  # an odd number of cache lines
    places = (np.arange(width)[:, None] * stride + phase) * columns + lag
    out = np.arange(outs)[:, None]
    phases = tuple(
        ((out * width * taps + own).ravel(), (out * columns + lead - lag[own]).ravel())
        for own in (np.flatnonzero(phase == each) for each in range(stride))
    )
    return _Layout(cells, samples, span, columns, lead, places.ravel(), np.arange(places.size), phases)


@inlined
def _within(first: int, step: int, length: int, span: int) -> tuple[int, int]:
    """The columns m of a span for which first + m·step is a cell."""
    return max(0, parts(-first, step)), max(0, min(span, parts(length - first, step)))


@kernel
def _lay_out(x: Array, samples: int, span: int, stride: int, padding: int, lead: int, blocks: Array) -> None:
    (batch, width, length), flat, target = x.shape, x.reshape(-1), blocks.reshape(-1)
    columns = blocks.shape[2]
    for job in prange(len(blocks) * width * stride):
        block, row = np.int64(job) // (width * stride), np.int64(job) % (width * stride)
        first, place = row % stride - padding, np.int64(job) * columns
        for n in range(0, columns, LANES):
            store(target, (place + n,), splat(0))
        low, high = _within(first, stride, length, span)
        for b in range(block * samples, min(batch, (block + 1) * samples)):
            start, own = (b * width + row // stride) * length + first, place + lead + (b % samples) * span
            if stride == 1:
                copy(flat, start + low, target, own + low, max(0, high - low))
            else:
                for m in range(low, high):
                    target[np.uint64(own + m)] = at(flat, (start + m * stride,))


@kernel
def _convolve(
    blocks: Array, weight: Array, weight_row: int, weight_terms: Array, terms: Array, bias: Array,
    samples: int, span: int, first: int, step: int, threads: int, out: Array,
) -> None:  # fmt: skip
    """Column m of a sample's span goes to its cell first + m·step."""
    (batch, outs, length), columns = out.shape, blocks.shape[2]
    source, weights, target, size = blocks.reshape(-1), weight.reshape(-1), out.reshape(-1), blocks[0].size
    tiles, (low, high) = parts(outs, _ROWS), _within(first, step, length, span)
    for thread in prange(threads):
        rows, jobs = np.empty(_ROWS * columns, np.float32), len(blocks) * tiles
        for job in range(np.int64(thread) * jobs // threads, (np.int64(thread) + 1) * jobs // threads):
            block, top = job // tiles, job % tiles * _ROWS
            held = min(samples, batch - block * samples)
            for n in range(low, (held - 1) * span + high, _WIDE):
                sums = registers(TILE)
                accumulate(
                    sums,
                    THREE,
                    weights,
                    top,
                    outs - 1,
                    weight_row,
                    weight_terms,
                    source,
                    block * size + n,
                    terms,
                )
                for r in range(_ROWS):
                    added = bias[min(top + r, len(bias) - 1)]
                    for v in range(3):
                        store(rows, (r * columns + n + v * LANES,), sums[3 * r + v] + added)
            for sample in range(held):
                for r in range(min(_ROWS, outs - top)):
                    start = r * columns + sample * span
                    own = ((block * samples + sample) * outs + top + r) * length + first
                    if step == 1:
                        copy(rows, start + low, target, own + low, max(0, high - low))
                    else:
                        for m in range(low, high):
                            target[np.uint64(own + m * step)] = at(rows, (start + m,))


@kernel
def _correlate(
    blocks: Array, grads: Array, terms: Array, lead: int, used: int, threads: int, d_weight: Array
) -> None:
    """Each thread has its own weights and adds up the blocks in order, so threads change nothing."""
    source, gradient, target = blocks.reshape(-1), grads.reshape(-1), d_weight.reshape(len(d_weight), -1)
    (outs, count), columns, across = target.shape, blocks.shape[2], parts(len(terms), 3)
    for thread in prange(threads):
        jobs = parts(outs, _ROWS) * across
        for block in range(len(blocks)):
            for start in range(0, used, 2 * _BLOCK):
                for job in range(
                    np.int64(thread) * jobs // threads, (np.int64(thread) + 1) * jobs // threads
                ):
                    top, left, sums = job // across * _ROWS, job % across * 3, registers(TILE)
                    base = block * blocks[0].size
                    a, b, c = (
                        base + terms[left],
                        base + terms[min(left + 1, count - 1)],
                        base + terms[min(left + 2, count - 1)],
                    )
                    for n in range(start, min(used, start + 2 * _BLOCK), LANES):
                        one, two, three = (
                            load(source, (a + n,)),
                            load(source, (b + n,)),
                            load(source, (c + n,)),
                        )
                        for r in range(_ROWS):
                            grad = load(
                                gradient, ((block * outs + min(top + r, outs - 1)) * columns + lead + n,)
                            )
                            sums[3 * r] += grad * one
                            sums[3 * r + 1] += grad * two
                            sums[3 * r + 2] += grad * three
                    for j in range(len(TILE)):
                        if top + j // 3 < outs and left + j % 3 < count:
                            target[np.uint64(top + j // 3), np.uint64(left + j % 3)] += lane_sum(sums[j])


_NO_BIAS = np.zeros(1, np.float32)


class DenseConvolution(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None,
        stride: int, padding: int, added: int, dilation: int,
    ) -> Tensor:  # fmt: skip
        (batch, width, length), outs = x.shape, weight.shape[0]
        weight = weight.contiguous()
        plan = _layout(batch, length, *weight.shape, stride, padding, added, dilation)
        blocks, out = (
            empty(-(-batch // plan.samples), width * stride, plan.columns),
            empty(batch, outs, plan.cells),
        )
        launch(_lay_out, x, plan.samples, plan.span, stride, padding, 0, blocks)
        launch(
            _convolve, blocks, weight, len(plan.taps), plan.in_order, plan.taps,
            _NO_BIAS if bias is None else bias, plan.samples, plan.span, 0, 1, torch.get_num_threads(), out,
        )  # fmt: skip
        ctx.save_for_backward(blocks, weight)
        ctx.geometry = plan, length, padding
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_out: Tensor) -> tuple[Tensor | None, ...]:
        (blocks, weight), (plan, length, padding), needed = (
            ctx.saved_tensors,
            ctx.geometry,
            ctx.needs_input_grad,
        )
        (outs, width, taps), threads, d_x, d_weight = weight.shape, torch.get_num_threads(), None, None
        grads = empty(blocks.shape[0], outs, plan.columns)
        launch(_lay_out, d_out, plan.samples, plan.span, 1, 0, plan.lead, grads)
        if needed[0]:
            d_x = empty(d_out.shape[0], width, length)
            for phase, (weights, terms) in enumerate(plan.phases):
                launch(
                    _convolve, grads, weight, taps, weights, terms, _NO_BIAS,
                    plan.samples, plan.span, phase - padding, len(plan.phases), threads, d_x,
                )  # fmt: skip
        if needed[1]:
            d_weight = weight.new_zeros(weight.shape)
            launch(
                _correlate, blocks, grads, plan.taps, plan.lead, plan.samples * plan.span, threads, d_weight
            )
        return d_x, d_weight, d_out.sum((0, 2)) if needed[2] else None, None, None, None, None
