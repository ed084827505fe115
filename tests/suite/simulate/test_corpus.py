import math
import subprocess
import sys

import numpy as np
import pytest
import torch

from suite.simulate.corpus import shapes
from suite.simulate.corpus.draw import Draw
from suite.simulate.corpus.episodes import episode
from suite.simulate.corpus.receiver import Echoes, received
from suite.simulate.corpus.scatterers import scatterer_echoes


@pytest.fixture(scope="module")
def solved():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(shapes, "MEMBERS", 3)
        patch.setattr(shapes, "PAIRS", 2)
        return torch.from_numpy(np.concatenate([shapes.solve_family(0, n)["sweeps"] for n in range(3)]))


@pytest.mark.parametrize(("channels", "cells"), [(1, 4), (1, 33), (2, 256), (5, 700)])
def test_an_episode_is_finite_and_follows_from_its_seed_alone(channels, cells, solved):
    for seed in range(20):
        first, again = (episode(solved, 3, 2, channels, cells, Draw(7, seed)) for _ in range(2))
        assert first.shape == (12, channels, cells) and first.isfinite().all() and torch.equal(first, again)
        assert not torch.equal(first, episode(solved, 3, 2, channels, cells, Draw(8, seed)))


def test_a_point_lands_in_its_cell_whatever_the_radar():
    sweeps = torch.polar(torch.ones(()), -2 * math.pi * 0.3 * torch.arange(100)).expand(40, 1, 100)
    for seed in range(20):
        peaks = received(Echoes(sweeps), 200, Draw(seed))[:, 0].argmax(1) / 200
        assert abs(peaks.median() - 0.3) <= 0.05 + 0.06  # the gate's offset, and half of its largest drift


def test_solved_shapes_lie_about_the_middle_of_the_window(solved):
    power = torch.fft.fftshift(torch.fft.ifft(solved * torch.hann_window(128)), -1).abs().square()
    share = power[..., 10:118].sum(-1) / power.sum(-1)
    assert share.median() > 0.99


def test_the_views_of_a_pair_are_nearer_than_other_views_of_their_target():
    nearer = []
    for seed in range(20):
        power = scatterer_echoes(Draw(seed), 8, 2, 1, 64).power.view(8, 4, 16, -1).sum(3).sqrt()
        nearer.append((power[:, 0] - power[:, 1]).norm(dim=1) < (power[:, 0] - power[:, 2]).norm(dim=1))
    assert torch.cat(nearer).float().mean() > 0.8


def test_the_corpus_uses_no_builder_of_a_benchmark():
    code = "import sys, suite.simulate.corpus.episodes, suite.simulate.corpus.shapes; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    builders = ("suite.simulate.sats", "suite.simulate.ships", "suite.simulate.pec3", "suite.data.mstar")
    assert "corpus.shapes" in loaded and not [name for name in loaded.split() if name.startswith(builders)]
