"""Activations and their slopes, for other kernels to end with or on their own. Formulas take vectors too."""

import math
from typing import Any

import numpy as np
import torch
from numba import prange
from torch import Tensor
from torch.autograd.function import once_differentiable

from zoo.ops.cpu.memory import empty
from zoo.ops.cpu.runtime import Array, inlined, kernel, launch, serial
from zoo.ops.cpu.vector_math import exp, maximum, where_above

# Any other code is the slope of a leaky ReLU, from 0 up.
SILU, GELU = -1.0, -2.0
_ZERO, _ONE, _HALF, _PIECE = np.float32(0), np.float32(1), np.float32(0.5), 4096
# Abramowitz and Stegun 7.1.26, halved, for the normal distribution's tail. It is right to 1e-7.
_SERIES = tuple(
    np.float32(a / 2) for a in (1.061405429, -1.453152027, 1.421413741, -0.284496736, 0.254829592)
)
_RATE, _DENSITY = np.float32(0.3275911 / math.sqrt(2)), np.float32(1 / math.sqrt(2 * math.pi))
_FAINT = np.float32(-60)  # an exponent below which products would soon be denormal, and slow


@inlined
def sigmoid(x: Any) -> Any:
    return _ONE / (_ONE + exp(_ZERO - maximum(_FAINT, x)))


@inlined
def tanh(x: Any) -> Any:
    return (_ONE + _ONE) * sigmoid(x + x) - _ONE


@inlined
def normal(x: Any) -> tuple[Any, Any]:
    """The distribution function and the density."""
    t, bell = _ONE / (_ONE + _RATE * maximum(_ZERO - x, x)), exp(maximum(_FAINT, -_HALF * x * x))
    a, b, c, d, e = _SERIES
    tail = ((((a * t + b) * t + c) * t + d) * t + e) * t * bell
    return where_above(x, _ZERO, _ONE - tail, tail), _DENSITY * bell


@serial
def activate(x: Array, code: float, out: Array) -> None:
    if code == SILU:
        for n in range(len(x)):
            out[n] = x[n] * sigmoid(x[n])
    elif code == GELU:
        for n in range(len(x)):
            out[n] = x[n] * normal(x[n])[0]
    else:
        for n in range(len(x)):
            out[n] = x[n] if x[n] > 0 else x[n] * np.float32(code)


@serial
def through_activation(x: Array, code: float, d_out: Array, d_x: Array) -> None:
    if code == SILU:
        for n in range(len(x)):
            share = sigmoid(x[n])
            d_x[n] = d_out[n] * share * (_ONE + x[n] * (_ONE - share))
    elif code == GELU:
        for n in range(len(x)):
            share, density = normal(x[n])
            d_x[n] = d_out[n] * (share + x[n] * density)
    else:
        for n in range(len(x)):
            d_x[n] = d_out[n] * (_ONE if x[n] > 0 else np.float32(code))


@kernel
def _forward(x: Array, code: float, out: Array) -> None:
    for piece in prange((len(x) + _PIECE - 1) // _PIECE):
        start = np.int64(piece) * _PIECE
        activate(x[start : start + _PIECE], code, out[start : start + _PIECE])


@kernel
def _backward(x: Array, code: float, d_out: Array, d_x: Array) -> None:
    for piece in prange((len(x) + _PIECE - 1) // _PIECE):
        start, end = np.int64(piece) * _PIECE, (np.int64(piece) + 1) * _PIECE
        through_activation(x[start:end], code, d_out[start:end], d_x[start:end])


class Activation(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, code: float) -> Tensor:
        flat, out, ctx.code = x.reshape(-1), empty(*x.shape), code
        launch(_forward, flat, code, out.view(-1))
        ctx.save_for_backward(flat)
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_out: Tensor) -> tuple[Tensor, None]:
        launch(
            _backward, *ctx.saved_tensors, ctx.code, d_out.reshape(-1), (d_x := empty(*d_out.shape)).view(-1)
        )
        return d_x, None
