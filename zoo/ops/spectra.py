"""Filters along the last axis, by way of the spectrum."""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from zoo.ops.dispatch import is_recording, tunable, use_numba

ZERO_POWER = 1e-12  # a spectral bin under it holds only rounding


def filter_magnitudes(x: Tensor, change: Callable[[Tensor], Tensor]) -> Tensor:
    """`x` with `change` applied to the magnitudes of its orthonormal spectrum. A zero bin has no phase, and
    stays zero."""
    if (
        tunable(x)
        and x.dim() > 1
        and x.shape[-1] > 1
        and not is_recording()
        and use_numba("filter_magnitudes", x)
    ):
        from zoo.ops.cpu.spectra import Analysis, Synthesis

        spectrum, magnitude = Analysis.apply(x, ZERO_POWER)
        return Synthesis.apply(spectrum, change(magnitude), ZERO_POWER, x.shape)
    # Half precision has no FFT of every length.
    spectrum = torch.fft.rfft(x.to(torch.promote_types(x.dtype, torch.float32)), norm="ortho")
    real, imag = torch.view_as_real(spectrum).unbind(-1)
    # The phase is carried as spectrum / magnitude. A floor added to the power would turn the sign of a real
    # bin into a steep ramp, whose rare, huge gradients derail Adam.
    power = real * real + imag * imag
    magnitude = power.clamp_min(ZERO_POWER).sqrt()
    gain = change(magnitude) / magnitude * (power > ZERO_POWER)
    filtered = torch.view_as_complex(torch.stack([real * gain, imag * gain], dim=-1))
    return torch.fft.irfft(filtered, x.shape[-1], norm="ortho")


def filter_evenly(x: Tensor, response: Tensor) -> Tensor:
    """`x` convolved with an even kernel, whose real spectrum (bins, 1) is that of a period which `x` is
    padded to."""
    return _EvenFilter.apply(x, response) if tunable(x) and not is_recording() else _filtered(x, response)


def _filtered(x: Tensor, response: Tensor) -> Tensor:
    length, period = x.shape[-1], 2 * (len(response) - 1)
    spectrum = torch.view_as_real(torch.fft.rfft(F.pad(x, (0, period - length))))
    return torch.fft.irfft(torch.view_as_complex(spectrum * response), period)[..., :length]


class _EvenFilter(torch.autograd.Function):
    """It is its own transpose, which spares the way back a complex transform."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, response: Tensor) -> Tensor:
        ctx.response = response
        return _filtered(x, response.expand(-1, 2).contiguous())  # whole rows multiply as vectors

    @staticmethod
    def backward(ctx: Any, d_out: Tensor) -> tuple[Tensor, None]:
        return _EvenFilter.apply(d_out, ctx.response), None
