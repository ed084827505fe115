"""Augmentations of whole batches, on their device. Inputs are scaled as a model scales them."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from suite.data.draws import Draws
from zoo.inputs import divide, peak_of

Batch = dict[str, Tensor]


class Strengths(NamedTuple):
    """How much of each effect one augmentation has."""

    noise: float = 0  # receiver noise: σ as a share of the peak
    shift: float = 0  # range misalignment: at most this share of the window
    stretch: float = 0  # projected length: at most this share longer or shorter
    ripple: float = 0  # scatterers fluctuating: σ of a smooth log gain
    blur: float = 0  # defocus: the weight of the two neighbouring cells
    spikes: float = 0  # clutter: the share of cells with a false echo
    jitter: float = 0  # point noise: σ as a share of the cloud's size
    depth: float = 0  # ranging noise, along the line of sight only
    roll: float = 0  # degrees about the line of sight, at most
    tilt: float = 0  # degrees of pointing error, at most
    scale: float = 0  # each axis at most this share longer or shorter
    drop: float = 0  # the share of returns lost
    strays: float = 0  # the share of returns from elsewhere in the bounding box


AUGMENTATIONS = {
    "clean": Strengths(),
    "light noise": Strengths(noise=0.005, jitter=0.002),
    "medium noise": Strengths(noise=0.015, jitter=0.005),
    "heavy noise": Strengths(noise=0.04, jitter=0.01),
    "slight misalignment": Strengths(shift=0.01, roll=5),
    "misalignment": Strengths(shift=0.03, roll=15),
    "slight scaling": Strengths(stretch=0.03, scale=0.03),
    "scaling": Strengths(stretch=0.08, scale=0.08),
    "slight change of aspect": Strengths(ripple=0.15, stretch=0.02, tilt=4),
    "change of aspect": Strengths(ripple=0.3, stretch=0.05, tilt=8),
    "defocus": Strengths(blur=0.6, depth=0.01),
    "fading": Strengths(ripple=0.15, drop=0.1),
    "deep fading": Strengths(ripple=0.4, drop=0.3),
    "clutter": Strengths(spikes=0.01, strays=0.01),
    "a little of each": Strengths(0.005, 0.01, 0.03, 0.1, 0.2, 0, 0.002, 0.002, 5, 3, 0.03, 0.05, 0),
    "more of each": Strengths(0.015, 0.03, 0.06, 0.25, 0.4, 0.005, 0.005, 0.005, 15, 6, 0.06, 0.15, 0.005),
}
_RIPPLE_KNOTS = 32


def joint(batch: Batch, draws: Draws, effects: tuple[str, ...] = Strengths._fields) -> Batch:
    """Apply to each sample the entry of `AUGMENTATIONS` that its copy number names, in both modalities."""
    strengths = Strengths(
        *_table(draws.copy.device, effects)[draws.copy].T[:, :, None, None]
    )  # each (B, 1, 1)
    steps = {"hrrp": _disturb_profiles, "points": _disturb_clouds}
    return {key: steps[key](values, strengths, draws) for key, values in batch.items()}


def zoom_and_shift(batch: Batch, draws: Draws) -> Batch:
    """MSDP-Net's: profiles zoomed by 0.8 to 1.2, and shifted by up to 32 cells or an eighth of the window."""
    if "hrrp" not in batch:
        return batch
    reach = min(32, batch["hrrp"].shape[2] / 8)
    zoom, shift = 1 + 0.2 * draws.uniform("zoom", 1, 1), reach * draws.uniform("shift", 1, 1)
    return batch | {"hrrp": resample(batch["hrrp"], zoom, shift)}


def resample(hrrp: Tensor, zoom: Tensor, shift: Tensor) -> Tensor:
    """Profiles magnified about the middle cell and moved `shift` cells away. Edge cells fill the gap."""
    last = hrrp.shape[2] - 1
    place = ((torch.arange(last + 1, device=hrrp.device) - last / 2 - shift) / zoom + last / 2).clamp(0, last)
    below = place.long().clamp_max(last - 1).expand_as(hrrp)
    return torch.lerp(hrrp.gather(2, below), hrrp.gather(2, below + 1), (place - below).to(hrrp.dtype))


def add_noise(hrrp: Tensor, sigma: Tensor | float, draws: Draws, stream: str = "noise") -> Tensor:
    """Complex noise of standard deviation `sigma` in each part. Magnitudes stay magnitudes."""
    in_phase, quadrature = draws.normal(stream, 2, *hrrp.shape[1:]).unbind(1)
    if hrrp.is_complex():
        return hrrp + sigma * torch.complex(in_phase, quadrature)
    return ((hrrp + sigma * in_phase).square() + (sigma * quadrature).square()).sqrt()


def at_snr(snr_db: float, hrrp: Tensor, draws: Draws, stream: str = "noise") -> Tensor:
    """Amplitudes with noise. The ratio is of mean powers over the whole window."""
    noise_power = hrrp.abs().square().mean((1, 2), keepdim=True) / 10 ** (snr_db / 10)
    return add_noise(hrrp, (noise_power / 2).sqrt(), draws, stream)


def on_amplitudes(change: Callable[[Tensor], Tensor], hrrp: Tensor, scale: str | None) -> Tensor:
    """`change` on linear amplitudes with a peak of 1, so that an SNR means the same on either scale."""
    if scale == "db":
        peak = hrrp.amax((1, 2), keepdim=True)
        return peak + 20 * change(10 ** ((hrrp - peak) / 20)).clamp_min(1e-30).log10()
    return change(divide(hrrp, peak := peak_of(hrrp))) * peak


def drop_points(points: Tensor, share: Tensor | float, draws: Draws) -> Tensor:
    """Clouds with `share` of their points lost. Survivors take their places, so the size stays."""
    count = points.shape[1]
    order = draws.normal("drop", count, 1).argsort(1)
    kept = torch.as_tensor((1 - share) * count, device=points.device).round().long().clamp_min(1)
    rank = order.argsort(1) % kept
    return points.gather(1, order.gather(1, rank).expand_as(points))


def rotate(points: Tensor, axis: int, degrees: Tensor) -> Tensor:
    """Clouds turned about x, y or z (0, 1, 2) by `degrees` (B, 1, 1)."""
    a, b, along = points.roll(-axis - 1, 2).split(1, 2)
    cos, sin = degrees.deg2rad().cos(), degrees.deg2rad().sin()
    return torch.cat([a * cos - b * sin, a * sin + b * cos, along], 2).roll(axis + 1, 2)


def _disturb_profiles(hrrp: Tensor, by: Strengths, draws: Draws) -> Tensor:
    cells = hrrp.shape[2]
    zoom, shift = (
        1 + by.stretch * draws.uniform("zoom", 1, 1),
        by.shift * cells * draws.uniform("shift", 1, 1),
    )
    hrrp = resample(hrrp, zoom, shift)
    gain = F.interpolate(draws.normal("ripple", 1, _RIPPLE_KNOTS), cells, mode="linear")
    hrrp = hrrp * (by.ripple * gain).exp()
    padded = F.pad(hrrp, (1, 1), mode="replicate")
    hrrp = hrrp + by.blur * ((padded[..., 2:] + padded[..., :-2]) / 2 - hrrp)
    hit = draws.uniform("spikes", 1, cells).abs() < by.spikes
    return add_noise(hrrp + hit * 0.15 * draws.uniform("echo", 1, cells).abs(), by.noise, draws)


def _disturb_clouds(points: Tensor, by: Strengths, draws: Draws) -> Tensor:
    count = points.shape[1]
    points = drop_points(points, by.drop, draws)
    stray = draws.uniform("strays", count, 1).abs() < by.strays
    points = torch.where(stray, draws.uniform("elsewhere", count, 3) * points.amax(1, keepdim=True), points)
    points = points * (1 + by.scale * draws.uniform("scale", 1, 3))
    points = points + by.jitter * draws.normal("jitter", count, 3)
    points = points + F.pad(by.depth * draws.normal("depth", count, 1), (2, 0))
    for axis, most in enumerate((by.tilt, by.tilt, by.roll)):
        points = rotate(points, axis, most * draws.uniform(f"turn {axis}", 1, 1))
    return points


@functools.cache
def _table(device: torch.device, effects: tuple[str, ...]) -> Tensor:
    table = torch.tensor(list(AUGMENTATIONS.values()), dtype=torch.float32)
    return (table * torch.tensor([effect in effects for effect in Strengths._fields])).to(device)
