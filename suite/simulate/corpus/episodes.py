"""An episode is a small dataset: several targets of one family, seen by one radar."""

import torch
from torch import Tensor

from suite.simulate.corpus.draw import Draw
from suite.simulate.corpus.receiver import Echoes, received
from suite.simulate.corpus.scatterers import scatterer_echoes

SOLVED_SHARE = 0.3  # of the episodes that the mesh solver's two channels can fill


def episode(solved: Tensor | None, targets: int, pairs: int, channels: int, cells: int, draw: Draw) -> Tensor:
    """Profiles (targets·pairs·2, channels, cells). Some radars count range toward themselves."""
    if solved is not None and channels <= 2 and cells >= solved.shape[-1] and draw.chance(SOLVED_SHARE):
        echoes = _solved_echoes(solved, targets, pairs, channels, draw)
    else:
        echoes = scatterer_echoes(
            draw, targets, pairs, channels, max(2, round(cells / draw.log_uniform(1, 4)))
        )
    profiles = received(echoes, cells, draw)
    return profiles.flip(2) if draw.chance(0.3) else profiles


def _solved_echoes(solved: Tensor, targets: int, pairs: int, channels: int, draw: Draw) -> Echoes:
    families, members, views, _, _, frequencies = solved.shape
    chosen = solved[draw.below(families), draw.some_of(members, targets)][:, draw.some_of(views, pairs)]
    band = round(frequencies * draw.uniform(0.4, 1))
    first = draw.below(frequencies - band + 1)
    sweeps = chosen.flatten(0, 2)[:, draw.some_of(2, channels), first : first + band]
    return Echoes(sweeps * (1 - 2 * (torch.arange(band) % 2)))  # moves the origin to the window's middle
