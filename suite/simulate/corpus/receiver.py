"""A random radar: its window, range gate, noise, clutter, averaging and output scale."""

import math
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from suite.simulate.corpus.draw import Draw


class Echoes(NamedTuple):
    sweeps: Tensor  # (views, channels, frequencies), of targets in the middle of the window
    power: Tensor | None = None  # its mean over all phases, in any number of range bins
    shadow: Tensor | None = None  # (views, 2): where the ground is hidden, as shares of the window


def received(echoes: Echoes, cells: int, draw: Draw) -> Tensor:
    """Profiles (views, channels, cells), all from one radar."""
    views, channels, frequencies = echoes.sweeps.shape
    window = torch.kaiser_window(frequencies, False, draw.uniform(0, 7))
    drift = draw.log_uniform(0.003, 0.12) * draw.uniform(-1, 1, views, 1, 1) + draw.uniform(-0.05, 0.05)
    late = torch.polar(window, -2 * math.pi * drift * torch.arange(frequencies))
    signal = torch.fft.ifft(echoes.sweeps * late, cells, norm="forward")
    peak = _power(signal).amax((1, 2), keepdim=True).clamp_min(1e-20)
    white = draw.normal(views, channels, frequencies, dtype=torch.complex64)
    noise = torch.fft.ifft(white * window / window.norm(), cells, norm="forward")
    snr_db = draw.uniform(14, 45) + draw.uniform(0, 12) ** 2 / 12 * draw.uniform(-1, 1, views, 1, 1)
    background = 10 ** (-snr_db.clamp_min(10) / 10)
    if draw.chance(0.4):  # the same noise for every target, so that the SNR tells their strength
        background = background.mean() * (peak.median() / peak).clamp(0.1, 10)
    if cluttered := draw.chance(0.3 if echoes.shadow is None else 0.6):
        background = background ** draw.uniform(0.5, 1) * _clutter(echoes.shadow, drift, views, cells, draw)
    power = _power(signal * peak.rsqrt() + noise * background.sqrt())
    if echoes.power is not None and draw.chance(
        0.65 if cluttered else 0.2
    ):  # a mean over pulses, or across an image
        spread = torch.fft.rfft(_power(torch.fft.ifft(late, 2 * frequencies, norm="forward")), norm="forward")
        mean = torch.fft.rfft(echoes.power)[..., : frequencies + 1] * spread
        mean = torch.fft.irfft(mean, cells, norm="forward").clamp_min(0) / peak + background
        power = torch.lerp(mean, power, draw.log_uniform(0.04, 0.6))
    scale = draw.uniform(0, 1)
    if scale < 0.35:
        floor = 10 ** (-draw.uniform(30, 70) / 10)
        return 10 * (power + floor * power.amax((1, 2), keepdim=True)).log10()
    return power.sqrt() if scale < 0.9 else power ** draw.log_uniform(0.2, 1)


def _clutter(shadow: Tensor | None, drift: Tensor, views: int, cells: int, draw: Draw) -> Tensor:
    """The background's power along range: a log-normal texture, and a dip behind a target on the ground."""
    count, lasting = round(draw.log_uniform(6, max(6, cells / 2))), draw.uniform(0, math.pi / 2)
    scene = draw.normal(views // 2, 1, count).repeat_interleave(2, 0)  # which the two views of a pair share
    knots = math.sin(lasting) * scene + math.cos(lasting) * draw.normal(views, 1, count)
    level = (draw.uniform(0, 0.6) * F.interpolate(knots, cells, mode="linear")).exp()
    if shadow is not None:
        place = torch.arange(cells) / cells - drift
        start, end = shadow.T[:, :, None, None]
        edge = draw.log_uniform(0.003, 0.02)
        hidden = ((place - start) / edge).sigmoid() * ((end - place) / edge).sigmoid()
        level = level * (1 - draw.uniform(0.4, 0.95) * hidden)
    return level


def _power(values: Tensor) -> Tensor:
    return values.real.square() + values.imag.square()
