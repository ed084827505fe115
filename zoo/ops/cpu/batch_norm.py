"""Batch norm fused with LeakyReLU on (rows, channels). Sums go by fixed blocks, so threads change nothing."""

import math
from typing import Any

import numpy as np
import torch
from numba import prange
from torch import Tensor, nn
from torch.autograd.function import once_differentiable

from zoo.ops.cpu.memory import empty
from zoo.ops.cpu.runtime import Array, kernel, launch, serial
from zoo.ops.cpu.statistics import BIAS, INVERSE_STD, MEAN, SCALE, set_terms, state_of

BLOCK = 256
# Rows of fewer values are taken several at a time, since a loop's ends would cost more than its middle.
_LONG = 256
_NO_SKIP, _NO_MOMENTS = np.zeros((0, 0), np.float32), np.zeros((0, 2, 0), np.float32)


@kernel
def _moments(x: Array, width: int, moments: Array) -> None:
    # Sums about the first row, since a large mean would swamp the variance.
    origin = np.empty(x.shape[1], np.float32)
    for c in range(len(origin)):
        origin[c] = x[0, c % width]
    for block in prange(len(moments)):
        total, squares = moments[block, 0], moments[block, 1]
        for r in range(block * len(x) // len(moments), (block + 1) * len(x) // len(moments)):
            row = x[r]
            for c in range(len(row)):
                offset = row[c] - origin[c]
                total[c] += offset
                squares[c] += offset * offset


@serial
def _totals(sums: Array, width: int) -> Array:
    """(blocks, 2, several times `width`) -> (2, width)"""
    totals = np.zeros((2, width))
    for block in range(len(sums)):
        for which in range(2):
            for start in range(0, sums.shape[2], width):
                total, part = totals[which], sums[block, which, start:]
                for c in range(width):
                    total[c] += part[c]
    return totals


@serial
def _repeat(terms: Array, width: int) -> None:
    for row in terms:
        for c in range(width, len(row)):
            row[c] = row[c - width]


@serial
def _terms(
    weight: Array, bias: Array, means: Array, variances: Array, rate: float, eps: float,
    count: int, origin: Array, moments: Array, terms: Array,
) -> None:  # fmt: skip
    totals = _totals(moments, len(weight))
    for c in range(len(weight)):
        set_terms(
            weight, bias, means, variances, rate, eps, c, count, origin[c], totals[0, c], totals[1, c], terms
        )
    _repeat(terms, len(weight))


@kernel
def _activate(x: Array, skip: Array, terms: Array, slope: float, out: Array) -> None:
    mean, scale, bias = terms[MEAN], terms[SCALE], terms[BIAS]
    zeros = np.empty(x.shape[1], np.float32)
    for c in range(len(zeros)):
        zeros[c] = 0
    for r in prange(len(x)):
        row, added, result = x[r], skip[r] if len(skip) else zeros, out[r]
        for c in range(len(row)):
            y = (row[c] - mean[c]) * scale[c] + bias[c] + added[c]
            result[c] = y if y > 0 else y * np.float32(slope)


@kernel
def _through_activation(out: Array, d_out: Array, slope: float, d_sum: Array) -> None:
    for r in prange(len(out)):
        row, grad, result = out[r], d_out[r], d_sum[r]
        for c in range(len(row)):
            result[c] = grad[c] * (np.float32(1) if row[c] > 0 else np.float32(slope))


@kernel
def _gradient_sums(x: Array, terms: Array, slope: float, d_out: Array, sums: Array) -> None:
    mean, scale, bias = terms[MEAN], terms[SCALE], terms[BIAS]
    for block in prange(len(sums)):
        plain, weighted = sums[block, 0], sums[block, 1]
        for r in range(block * len(x) // len(sums), (block + 1) * len(x) // len(sums)):
            row, grad = x[r], d_out[r]
            for c in range(len(row)):
                centred = row[c] - mean[c]
                g = grad[c] if centred * scale[c] + bias[c] > 0 else grad[c] * np.float32(slope)
                plain[c] += g
                weighted[c] += g * centred


@serial
def _gradient_terms(sums: Array, terms: Array, share: float, found: Array, centred: Array) -> None:
    """`found` gets the results of `Normaliser.gradients`, and `centred` its shift and tilt about the mean."""
    totals = _totals(sums, found.shape[1])
    for c in range(found.shape[1]):
        d_weight, inverse = totals[1, c] * terms[INVERSE_STD, c], terms[INVERSE_STD, c]
        shift, tilt = share * terms[SCALE, c] * totals[0, c], share * terms[SCALE, c] * d_weight * inverse
        found[0, c], found[1, c], found[2, c], found[3, c] = (
            d_weight,
            totals[0, c],
            shift - tilt * terms[MEAN, c],
            tilt,
        )
        centred[0, c], centred[1, c] = shift, tilt
    _repeat(centred, found.shape[1])


@kernel
def _input_gradient(x: Array, terms: Array, slope: float, d_out: Array, through: Array, dx: Array) -> None:
    mean, scale, bias, shift, tilt = terms[MEAN], terms[SCALE], terms[BIAS], through[0], through[1]
    for r in prange(len(x)):
        row, grad, result = x[r], d_out[r], dx[r]
        for c in range(len(row)):
            centred = row[c] - mean[c]
            g = grad[c] if centred * scale[c] + bias[c] > 0 else grad[c] * np.float32(slope)
            result[c] = g * scale[c] - shift[c] - tilt[c] * centred


class Normaliser:
    """One pass of a batch norm and its activation over x (..., C), and the way back.

    In training the statistics are those of `count` values, given as `moments` (blocks, 2, C): sums
    and sums of squares about `origin`. The values need not be those of x. Moments of several times C say that
    x is to be taken so many rows at a time.
    """

    def __init__(
        self, norm: nn.BatchNorm1d, slope: float, count: int, origin: Tensor, moments: Tensor
    ) -> None:
        self.slope, self.share, self.width = float(slope), norm.training / count, moments.shape[2]
        self.terms = empty(4, self.width)
        # At inference the terms then depend on the weights alone, so a recording works them out once.
        batch = (origin, moments) if norm.training else (norm.running_mean, _NO_MOMENTS)
        launch(_terms, *state_of(norm), count, *batch, self.terms)

    def rows(self, x: Tensor) -> Tensor:
        return x.reshape(-1, self.width)

    def activate(self, x: Tensor, skip: Tensor | None = None) -> Tensor:
        out, added = empty(*x.shape), _NO_SKIP if skip is None else self.rows(skip)
        launch(_activate, self.rows(x), added, self.terms, self.slope, self.rows(out))
        return out

    def gradients(self, x: Tensor, d_out: Tensor, pooled: bool = False) -> tuple[Tensor, ...]:
        """Those of the weight, the bias and x; then `shift` and `tilt`, such that every value v behind the
        statistics gets -(shift + tilt·v) through them. That of a `pooled` x leaves this share out."""
        given = (self.rows(x), self.terms, self.slope, self.rows(d_out.contiguous()))
        sums, dx, found = _block_sums(x, self.width), empty(*x.shape), empty(4, x.shape[-1])
        through = np.empty((2, self.width), np.float32)
        launch(_gradient_sums, *given, sums)
        launch(_gradient_terms, sums, self.terms, self.share, found, through)
        launch(_input_gradient, *given, np.zeros_like(through) if pooled else through, self.rows(dx))
        d_weight, d_bias, shift, tilt = found
        return d_weight, d_bias, dx, shift, tilt


def _block_sums(x: Tensor, width: int) -> Any:
    return np.zeros((-(-x.numel() // (x.shape[-1] * BLOCK)), 2, width), np.float32)


class BatchNormAct(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, x: Tensor, weight: Tensor, bias: Tensor, skip: Tensor | None,
        norm: nn.BatchNorm1d, slope: float,
    ) -> Tensor:  # fmt: skip
        rows = x.flatten(0, -2)
        count, width = rows.shape
        moments = _block_sums(x, width * math.gcd(count, 1 << ((_LONG - 1) // width).bit_length()))
        if norm.training:
            launch(_moments, rows.view(-1, moments.shape[2]), width, moments)
        ctx.normaliser, ctx.slope = Normaliser(norm, slope, count, rows[0], moments), float(slope)
        out = ctx.normaliser.activate(x, skip)
        if skip is not None:  # the activation is then undone apart, since the skip needs that gradient too
            ctx.normaliser.slope = 1.0
        ctx.save_for_backward(x, None if skip is None else out)
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_out: Tensor) -> tuple[Tensor | None, ...]:
        (x, out), d_skip = ctx.saved_tensors, None
        if out is not None:
            d_skip = empty(*x.shape)
            rows = ctx.normaliser.rows
            launch(_through_activation, rows(out), rows(d_out), ctx.slope, rows(d_skip))
        d_weight, d_bias, dx, *_ = ctx.normaliser.gradients(x, d_out if d_skip is None else d_skip)
        return dx, d_weight, d_bias, d_skip, None, None
