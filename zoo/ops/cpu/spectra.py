"""Real transforms with quick ways back, and the magnitudes of a spectrum.

Torch takes the gradient of a real FFT through a complex one of full length, and splits the parts by copying.
"""

from typing import Any

import numpy as np
import torch
from numba import prange
from torch import Tensor
from torch.autograd.function import once_differentiable

from zoo.ops.cpu.memory import empty
from zoo.ops.cpu.runtime import Array, inlined, kernel, launch, serial

_ONE, _ZERO = np.float32(1), np.float32(0)


@inlined
def _parts(row: Array, n: int) -> tuple[Any, Any]:
    return row[np.uint64(2 * n)], row[np.uint64(2 * n + 1)]


@serial
def _unpaired(row: Array, length: int, factor: Any) -> None:
    """The bins that stand for one frequency, and not for two."""
    row[:2] *= factor
    if length % 2 == 0:
        row[-2:] *= factor


@kernel
def _magnitudes(spectrum: Array, floor: Any, out: Array) -> None:
    for r in prange(len(out)):
        row, result = spectrum[r], out[r]
        for n in range(len(result)):
            real, imag = _parts(row, n)
            power = real * real + imag * imag
            result[n] = np.sqrt(floor if power < floor else power)


@kernel
def _rescale(spectrum: Array, wanted: Array, floor: Any, out: Array) -> None:
    for r in prange(len(out)):
        row, new, result = spectrum[r], wanted[r], out[r]
        for n in range(len(new)):
            real, imag = _parts(row, n)
            power = real * real + imag * imag
            gain = new[n] * (_ONE / np.sqrt(power) if power > floor else _ZERO)
            result[np.uint64(2 * n)], result[np.uint64(2 * n + 1)] = real * gain, imag * gain


@kernel
def _through_rescaling(
    spectrum: Array, wanted: Array, floor: Any, length: int, grads: Array, d_wanted: Array, d_spectrum: Array
) -> None:
    """`grads` is the transform of the output's gradient, in which a paired bin counts twice."""
    for r in prange(len(grads)):
        row, new, grad, d_new, result = spectrum[r], wanted[r], grads[r], d_wanted[r], d_spectrum[r]
        _unpaired(grad, length, np.float32(0.5))
        for n in range(len(new)):
            (real, imag), (d_real, d_imag) = _parts(row, n), _parts(grad, n)
            power = real * real + imag * imag
            inverse = _ONE / np.sqrt(power) if power > floor else _ZERO
            cos, sin = real * inverse, imag * inverse
            d_new[n] = np.float32(2) * (d_real * cos + d_imag * sin)
            turning = np.float32(2) * (d_imag * cos - d_real * sin) * new[n] * inverse
            result[np.uint64(2 * n)], result[np.uint64(2 * n + 1)] = -sin * turning, cos * turning


@kernel
def _through_magnitudes(
    spectrum: Array, floor: Any, length: int, d_parts: Array, d_sizes: Array, out: Array
) -> None:
    """The spectrum whose inverse transform is the input's gradient."""
    for r in prange(len(out)):
        row, given, grad, result = spectrum[r], d_parts[r], d_sizes[r], out[r]
        for n in range(len(grad)):
            (real, imag), (d_real, d_imag) = _parts(row, n), _parts(given, n)
            power = real * real + imag * imag
            share = grad[n] * (_ONE / np.sqrt(power) if power >= floor else _ZERO)
            result[np.uint64(2 * n)] = np.float32(0.5) * (d_real + real * share)
            result[np.uint64(2 * n + 1)] = np.float32(0.5) * (d_imag + imag * share)
        _unpaired(result, length, np.float32(2))


def _forward_transform(x: Tensor) -> Tensor:
    return torch.view_as_real(torch.fft.rfft(x.reshape(-1, x.shape[-1]), norm="ortho")).flatten(1)


def _inverse_transform(rows: Tensor, shape: torch.Size) -> Tensor:
    return torch.fft.irfft(torch.view_as_complex(rows.view(len(rows), -1, 2)), shape[-1], norm="ortho").view(
        shape
    )


class Analysis(torch.autograd.Function):
    """x -> its spectrum, as rows of real and imaginary parts in turn, and that spectrum's magnitudes."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, floor: float) -> tuple[Tensor, Tensor]:
        spectrum, sizes = _forward_transform(x), empty(*x.shape[:-1], x.shape[-1] // 2 + 1)
        ctx.floor, ctx.shape = np.float32(floor), x.shape
        launch(_magnitudes, spectrum, ctx.floor, sizes.flatten(0, -2))
        ctx.save_for_backward(spectrum)
        return spectrum, sizes

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_spectrum: Tensor, d_sizes: Tensor) -> tuple[Tensor, None]:
        (spectrum,), out = ctx.saved_tensors, empty(*d_spectrum.shape)
        launch(
            _through_magnitudes, spectrum, ctx.floor, ctx.shape[-1], d_spectrum, d_sizes.flatten(0, -2), out
        )
        return _inverse_transform(out, ctx.shape), None


class Synthesis(torch.autograd.Function):
    """The signal that has the phases of `spectrum` and the magnitudes `wanted`."""

    @staticmethod
    def forward(ctx: Any, spectrum: Tensor, wanted: Tensor, floor: float, shape: torch.Size) -> Tensor:
        rows, ctx.floor, ctx.wanted_shape = wanted.flatten(0, -2), np.float32(floor), wanted.shape
        launch(_rescale, spectrum, rows, ctx.floor, out := empty(*spectrum.shape))
        ctx.save_for_backward(spectrum, rows)
        return _inverse_transform(out, shape)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_out: Tensor) -> tuple[Tensor | None, ...]:
        spectrum, rows = ctx.saved_tensors
        d_wanted, d_spectrum, grads = empty(*rows.shape), empty(*spectrum.shape), _forward_transform(d_out)
        launch(_through_rescaling, spectrum, rows, ctx.floor, d_out.shape[-1], grads, d_wanted, d_spectrum)
        return d_spectrum, d_wanted.view(ctx.wanted_shape), None, None
