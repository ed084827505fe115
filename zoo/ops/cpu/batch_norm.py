"""Batch norm fused with LeakyReLU on (rows, channels). Sums go by fixed blocks, so threads change nothing."""

from typing import Any

import numpy as np
import torch
from numba import prange
from torch import Tensor, nn
from torch.autograd.function import once_differentiable

from zoo.ops.cpu.memory import empty
from zoo.ops.cpu.runtime import Array, kernel, launch
from zoo.ops.norm_statistics import statistics

BLOCK = 256


@kernel
def _moments(x: Array, moments: Array) -> None:
    rows, width = x.shape
    for block in prange(len(moments)):
        # Sums about the first row, since a large mean would swamp the variance.
        origin, total, squares = x[0], moments[block, 0], moments[block, 1]
        for r in range(block * BLOCK, min(rows, (block + 1) * BLOCK)):
            row = x[r]
            for c in range(width):
                offset = row[c] - origin[c]
                total[c] += offset
                squares[c] += offset * offset


@kernel
def _activate(
    x: Array, skip: Array, mean: Array, scale: Array, bias: Array, slope: float, out: Array
) -> None:
    step = np.int64(len(skip) > 1)  # no skip is one row of zeros
    for r in prange(len(x)):
        row, added, result = x[r], skip[np.int64(r) * step], out[r]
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
def _gradient_sums(
    x: Array, mean: Array, scale: Array, bias: Array, slope: float, d_out: Array, sums: Array
) -> None:
    rows, width = x.shape
    for block in prange(len(sums)):
        plain, weighted = sums[block, 0], sums[block, 1]
        for r in range(block * BLOCK, min(rows, (block + 1) * BLOCK)):
            row, grad = x[r], d_out[r]
            for c in range(width):
                centred = row[c] - mean[c]
                g = grad[c] if centred * scale[c] + bias[c] > 0 else grad[c] * np.float32(slope)
                plain[c] += g
                weighted[c] += g * centred


@kernel
def _input_gradient(
    x: Array, mean: Array, scale: Array, bias: Array, slope: float, d_out: Array,
    shift: Array, tilt: Array, dx: Array,
) -> None:  # fmt: skip
    for r in prange(len(x)):
        row, grad, result = x[r], d_out[r], dx[r]
        for c in range(len(row)):
            centred = row[c] - mean[c]
            g = grad[c] if centred * scale[c] + bias[c] > 0 else grad[c] * np.float32(slope)
            result[c] = g * scale[c] - shift[c] - tilt[c] * centred


class Normaliser:
    """One pass of a batch norm and its activation over x (..., C), and the way back.

    In training the statistics are those of `count` values, given as `moments` (blocks, 2, C): sums
    and sums of squares about `origin`. The values need not be those of x.
    """

    def __init__(
        self, norm: nn.BatchNorm1d, slope: float, count: int, origin: Tensor, moments: Tensor
    ) -> None:
        def of_batch() -> tuple[Tensor, Tensor]:
            offset, square = moments.sum(0, dtype=torch.float64) / count
            return origin + offset, square - offset**2

        self.slope, self.count, self.training = float(slope), count, norm.training
        mean, variance = statistics(norm, of_batch, count)
        self.inverse_std = (variance + norm.eps).rsqrt()
        self.mean, self.scale, self.bias = mean.clone(), norm.weight * self.inverse_std, norm.bias.clone()

    def activate(self, x: Tensor, skip: Tensor | None = None) -> Tensor:
        out, skip = empty(*x.shape), x.new_zeros(1, x.shape[-1]) if skip is None else skip
        launch(_activate, _rows(x), _rows(skip), self.mean, self.scale, self.bias, self.slope, _rows(out))
        return out

    def gradients(self, x: Tensor, d_out: Tensor, pooled: bool = False) -> tuple[Tensor, ...]:
        """Those of the weight, the bias and x; then `shift` and `tilt`, such that every value v behind the
        statistics gets -(shift + tilt·v) through them. That of a `pooled` x leaves this share out."""
        terms = (_rows(x), self.mean, self.scale, self.bias, self.slope, _rows(d_out.contiguous()))
        sums, dx = _block_sums(x), empty(*x.shape)
        launch(_gradient_sums, *terms, sums)
        d_bias, weighted = sums.sum(0)
        d_weight, share = weighted * self.inverse_std, self.scale * (self.training / self.count)
        shift, tilt = share * d_bias, share * d_weight * self.inverse_std
        launch(_input_gradient, *terms, shift * (not pooled), tilt * (not pooled), _rows(dx))
        return d_weight, d_bias, dx, shift - tilt * self.mean, tilt


def _rows(x: Tensor) -> Tensor:
    return x.flatten(0, -2)


def _block_sums(x: Tensor) -> Tensor:
    return x.new_zeros(-(-x.shape[:-1].numel() // BLOCK), 2, x.shape[-1])


class BatchNormAct(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, x: Tensor, weight: Tensor, bias: Tensor, skip: Tensor | None,
        norm: nn.BatchNorm1d, slope: float,
    ) -> Tensor:  # fmt: skip
        rows, moments = _rows(x), _block_sums(x)
        if norm.training:
            launch(_moments, rows, moments)
        ctx.normaliser, ctx.slope = Normaliser(norm, slope, len(rows), rows[0], moments), float(slope)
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
            launch(_through_activation, _rows(out), _rows(d_out), ctx.slope, _rows(d_skip))
        d_weight, d_bias, dx, *_ = ctx.normaliser.gradients(x, d_out if d_skip is None else d_skip)
        return dx, d_weight, d_bias, d_skip, None, None
