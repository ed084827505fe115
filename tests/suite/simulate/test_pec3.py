import subprocess
import sys

import numpy as np
import pytest

from suite.simulate import scattering
from suite.simulate.bodies import _scan_revolved
from suite.simulate.description import read_description
from suite.simulate.lidar import GRID
from suite.simulate.pec3 import RECIPE, SOLVED, pec3
from zoo.errors import ZooError
from zoo.specs import create


def test_it_has_the_recipes_shape_and_never_changes_unnoticed():
    data = create("data", "pec3")
    assert (data.name, data.classes, data.symmetric) == ("pec3", ["cone", "cylinder", "cone-cylinder"], True)
    assert (data.hrrp.shape, data.points.shape) == ((543, 1, 512), (543, 256, 3))
    assert data.aspect_deg.tolist() == list(range(181)) * 3
    assert len(set(data.group)) == 543
    assert data.digest() == "b68128d3630c44b0"


def test_hh_is_a_second_channel():
    both = create("data", "pec3:channels=VV+hh").hrrp
    np.testing.assert_array_equal(both, np.concatenate([pec3("vv").hrrp, pec3("hh").hrrp], axis=1))
    assert not np.allclose(both[45, 0], both[45, 1], rtol=0.1)
    with pytest.raises(ZooError, match="Unknown channel 'hv'"):
        pec3("hv")


@pytest.mark.parametrize(("label", "step"), [(0, 80), (1, 0), (2, 33)])
def test_the_shipped_fields_are_what_the_solver_gives(label, step):
    recipe = read_description(RECIPE)
    solved = scattering(recipe.body[label].corners, recipe.band.values[step], recipe.aspects.values)[..., 0]
    shipped = np.load(SOLVED)["fields"][label, ..., step]
    assert np.linalg.norm(solved - shipped) < 1e-4 * np.linalg.norm(shipped)


def test_the_shipped_clouds_are_what_the_lidar_gives():
    clouds = np.array([_scan_revolved(read_description(RECIPE), label)["clouds"] for label in range(3)])
    np.testing.assert_allclose(clouds.reshape(543, 256, 3), pec3().points, atol=1.01 / GRID)


def test_the_geometry_shows_in_the_profiles():
    cone, cylinder, _ = pec3().hrrp.reshape(3, 181, 512)
    near, far = 171, 341  # half a metre from the middle, in cells of 5.86 mm
    assert cylinder[0].argmax() == cone[180].argmax() == near
    assert cylinder[0].max() == pytest.approx(np.pi * 0.2**2 / 0.05, rel=0.02)  # a plate's area / λ
    assert abs(cone[0].argmax() - far) <= 2  # nose on, the base's edge is the strongest echo
    np.testing.assert_allclose(cylinder, cylinder[::-1], atol=1e-4)


def test_from_behind_no_cloud_tells_the_class():
    assert not pec3().points.reshape(3, 181, 256, 3)[:, 180, :, 2].any()


def test_loading_needs_neither_numba_nor_torch():
    code = (
        "import sys, suite.simulate.pec3 as m; m.pec3(); sys.exit(len({'numba', 'torch'} & {*sys.modules}))"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
