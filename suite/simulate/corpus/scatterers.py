"""Families of targets that are sets of scatterers on a body and its blocks. Lengths are shares of the
window."""

import math
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from suite.simulate.corpus.draw import Draw
from suite.simulate.corpus.receiver import Echoes

_BLOCKS = 6
_FINE = 4  # bins of range to a resolution cell


class Family(NamedTuple):
    """Each is (targets, scatterers, ...)."""

    place: Tensor
    facing: Tensor
    strength: Tensor


def scatterer_echoes(draw: Draw, targets: int, pairs: int, channels: int, frequencies: int) -> Echoes:
    """Of views in the order (targets, pairs, 2). The two of a pair are at neighbouring aspects."""
    size, grounded = draw.uniform(0.15, 0.9), draw.chance(0.65)
    family, views = _family(draw, targets, size, grounded), (targets, 2 * pairs)
    count = family.strength.shape[1]
    turn = draw.uniform(0.3, 2) / (size * frequencies)
    toward, rise = _directions(draw, targets, pairs, grounded, min(turn, 0.1))
    # Targets of one type differ in size and fittings.
    unlike = draw.uniform(0, 1) * draw.chance(0.4)
    grown = 1 + 0.08 * unlike * draw.uniform(-1, 1, targets, pairs, 1).repeat_interleave(2, 1)
    distance = 0.5 - grown * (toward @ family.place.mT)
    facing = toward @ family.facing.mT
    lit = facing.clamp_min(0) ** draw.log_uniform(0.3, 3) + draw.log_uniform(0.03, 1)
    flash = draw.log_uniform(0.05, 8) * (draw.log_uniform(30, 1000) * (facing - 1)).clamp_min(-20).exp()
    fitted = (unlike * draw.normal(targets, pairs, count)).exp().repeat_interleave(2, 1)
    by_channel = (draw.uniform(0.1, 0.6) * draw.normal(targets, 1, channels, count)).exp()
    amplitude = (family.strength[:, None] * (lit + flash) * fitted)[:, :, None] * by_channel
    phase = draw.normal(*views, 1, count, dtype=torch.complex64)
    phase = phase if draw.chance(0.4) else phase.sgn()  # Swerling 1, or steady
    if channels > 1:
        phase = phase * torch.polar(
            torch.ones(()), draw.uniform(0, 2) * draw.normal(targets, 1, channels, count)
        )
    bins = (distance * (_FINE * frequencies)).long().remainder(_FINE * frequencies)[:, :, None]
    line = torch.zeros(*views, channels, _FINE * frequencies, dtype=torch.complex64)
    line.scatter_add_(3, bins.expand_as(amplitude), amplitude * phase)
    power = torch.zeros(line.shape).scatter_add_(3, bins.expand_as(amplitude), amplitude.square())
    shadow = None
    if grounded:  # it ends behind the scatterer that casts the longest one
        height = family.place[:, None, :, 2] - family.place[:, :, 2].amin(1)[:, None, None]
        ends = (distance + height / rise.sin()[..., None]).quantile(0.97, 2, interpolation="nearest")
        shadow = torch.stack([distance.mean(2), ends], 2).flatten(0, 1)
    sweeps = torch.fft.fft(line.flatten(0, 1))[..., :frequencies]
    return Echoes(sweeps, power.flatten(0, 1), shadow)


def _family(draw: Draw, targets: int, size: float, grounded: bool) -> Family:
    count, kinship = round(draw.log_uniform(16, 256)), draw.uniform(0, 0.8)

    def inherited(low: float, high: float, *shape: int) -> Tensor:
        """Each target has its own draw for some of its blocks or scatterers, and the family's for the
        rest."""
        kept = draw.chance(kinship, targets, shape[0], *[1] * (len(shape) - 1))
        return torch.where(kept, draw.uniform(low, high, 1, *shape), draw.uniform(low, high, targets, *shape))

    slender = torch.tensor([1, draw.log_uniform(0.12, 0.9), draw.log_uniform(0.08, 0.5 if grounded else 0.9)])
    sizes = size * (draw.log_uniform(0.05, 1) * draw.uniform(-1, 0, targets, 1, 1)).exp()
    whole = sizes * slender * (0.25 * inherited(-1, 1, 3)[:, None] * torch.tensor([0, 1, 1])).exp()
    sides = inherited(0.25, 1, _BLOCKS, 3) ** torch.tensor([2, 1, 1]) * torch.tensor([0.5, 1, 1])
    middles = inherited(-0.5, 0.5, _BLOCKS, 3) * (1 - sides)
    sides[:, 0], middles[:, 0] = torch.tensor([1, 1 if grounded else 0.5, 0.5]), 0
    if grounded:  # the blocks stand on the body
        middles[:, 1:, 2] = 0.25 + sides[:, 1:, 2] / 2
    block = (draw.below(_BLOCKS - 1, count) + 1) * draw.chance(draw.uniform(0.4, 0.8), count)
    inside = inherited(-1, 1, count, 3)
    face = inside.abs() == inside.abs().amax(2, keepdim=True)
    on_edge = face | draw.chance(0.25, count, 3)
    place = whole * (middles[:, block] + sides[:, block] * torch.where(on_edge, inside.sign(), inside) / 2)
    askew = inherited(-1, 1, count, 3) * draw.chance(0.7, count, 1)
    logits = inherited(0.01, 0.99, count).logit() + inherited(-1, 1, _BLOCKS)[:, block]
    strength = (draw.uniform(0.1, 0.5) * logits).exp()
    return Family(place, F.normalize(face * inside.sign() + askew, dim=2), strength)


def _directions(draw: Draw, targets: int, pairs: int, grounded: bool, turn: float) -> tuple[Tensor, Tensor]:
    """Unit vectors to the radar (targets, views, 3), and their elevations."""
    sector = math.pi if draw.chance(0.7) else draw.log_uniform(0.2, math.pi)
    azimuth = math.pi * draw.chance(0.5) + draw.uniform(0, sector, targets, pairs, 1)
    if sector == math.pi and draw.chance(0.5):
        azimuth = 2 * azimuth
    if grounded:
        rise = draw.log_uniform(0.06, 0.7) * (
            1 + draw.uniform(0, 0.3) * draw.uniform(-1, 1, targets, pairs, 1)
        )
    else:
        rise = (draw.uniform(0.2, 1) * draw.uniform(-1, 1, targets, pairs, 1)).asin()
    azimuth, rise = torch.broadcast_tensors(azimuth + turn * draw.normal(targets, pairs, 2), rise)
    toward = torch.stack([rise.cos() * azimuth.cos(), rise.cos() * azimuth.sin(), rise.sin()], 3)
    return toward.flatten(1, 2), rise.flatten(1)
