"""Batch norm fused with LeakyReLU on (rows, channels). Sums go by fixed blocks, so threads change nothing."""

from typing import Any

import numpy as np
import torch
from numba import prange
from torch import Tensor, nn
from torch.autograd.function import once_differentiable

from zoo.ops.batch_norm import statistics
from zoo.ops.cpu.runtime import Array, kernel, launch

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
def _activate(x: Array, mean: Array, scale: Array, bias: Array, slope: float, out: Array) -> None:
    for r in prange(len(x)):
        row, result = x[r], out[r]
        for c in range(len(row)):
            y = (row[c] - mean[c]) * scale[c] + bias[c]
            result[c] = y if y > 0 else y * np.float32(slope)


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
    """One pass of a batch norm and its activation over rows x, and the way back.

    In training the statistics are those of `count` values, given as `moments` (blocks, 2, C): sums
    and sums of squares about `origin`. The values need not be the rows themselves.
    """

    def __init__(
        self, norm: nn.BatchNorm1d, slope: float, count: int, origin: Tensor, moments: Tensor
    ) -> None:
        self.slope, self.count, self.training = float(slope), count, norm.training
        offset, square = moments.sum(0, dtype=torch.float64) / count
        mean, variance = statistics(norm, lambda: (origin + offset, square - offset**2), count)
        self.inverse_std = (variance + norm.eps).rsqrt()
        self.terms = (mean.clone(), norm.weight * self.inverse_std, norm.bias.clone(), self.slope)

    def activate(self, x: Tensor) -> Tensor:
        out = x.new_empty(x.shape)
        launch(_activate, x.flatten(0, -2), *self.terms, out.flatten(0, -2))
        return out

    def gradients(self, x: Tensor, d_out: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Those of the weight and bias; then `shift` and `tilt`, such that every value v behind the
        statistics gets -(shift + tilt·(v - mean)) through them."""
        sums = block_sums(*x.shape)
        launch(_gradient_sums, x, *self.terms, d_out, sums)
        d_bias, weighted = sums.sum(0)
        d_weight = weighted * self.inverse_std
        share = self.terms[1] * (self.training / self.count)
        return d_weight, d_bias, share * d_bias, share * d_weight * self.inverse_std


def block_sums(rows: int, width: int) -> Tensor:
    return torch.zeros(-(-rows // BLOCK), 2, width, dtype=torch.float32)


class BatchNormAct(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, x: Tensor, weight: Tensor, bias: Tensor, norm: nn.BatchNorm1d, slope: float
    ) -> Tensor:
        moments = block_sums(*x.shape)
        if norm.training:
            launch(_moments, x, moments)
        ctx.normaliser = Normaliser(norm, slope, len(x), x[0], moments)
        ctx.save_for_backward(x)
        return ctx.normaliser.activate(x)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_out: Tensor) -> tuple[Tensor | None, ...]:
        (x,), d_out = ctx.saved_tensors, d_out.contiguous()
        d_weight, d_bias, shift, tilt = ctx.normaliser.gradients(x, d_out)
        dx = x.new_empty(x.shape)
        launch(_input_gradient, x, *ctx.normaliser.terms, d_out, shift, tilt, dx)
        return dx, d_weight, d_bias, None, None
