import numpy as np
import pytest

from suite.data.range_profile import LIGHT_SPEED
from suite.simulate import range_profiles, scattering
from zoo.errors import ZooError

FREQUENCIES = np.linspace(4e9, 8e9, 81)


@pytest.mark.parametrize(("cells", "offset"), [(512, -100), (512, 0), (512, 37), (81, -9)])
def test_a_point_lands_in_its_cell_with_its_amplitude(cells, offset):
    distance = offset * LIGHT_SPEED / (2 * 50e6) / cells
    profile = range_profiles(3 * np.exp(-4j * np.pi * FREQUENCIES * distance / LIGHT_SPEED), cells)
    assert profile.argmax() == cells // 2 + offset
    assert profile.max() == pytest.approx(3)


def test_a_solved_bead_lands_in_the_right_cell_on_the_right_side():
    frequencies = np.linspace(1e9, 2e9, 11)
    cell = LIGHT_SPEED / (2 * 100e6) / 128
    bead = np.array([[0, -0.002], [0.002, 0], [0, 0.002]]) + np.array([0, 40 * cell])
    profiles = range_profiles(scattering(bead, frequencies, [0, 60, 90, 180]), 128)
    assert profiles.argmax(-1).T.tolist() == [[24, 44, 64, 104]] * 2


@pytest.mark.parametrize(("count", "cells"), [(1, 8), (9, 8)])
def test_sweeps_that_would_lose_data_are_refused(count, cells):
    with pytest.raises(ZooError, match="at least"):
        range_profiles(np.ones(count), cells)
