import numpy as np
import pytest
import torch
from matplotlib.path import Path as Outline

from suite.simulate.body import read_profile
from suite.simulate.lidar import body_depth, scan_body
from zoo.inputs import scale_clouds

SHAPES = {
    "cone": "0,-1 0.6,-1 0,1",
    "dumbbell": "0,-1 0.8,-1 0.8,-0.6 0.2,-0.5 0.2,0.6 0.7,0.6 0,1",
    "cup": "0,-1 0.8,-1 0.8,1 0.5,1 0.5,-0.5 0,-0.5",
    "ring": "0.4,-0.5 0.9,-0.5 0.6,0.5 0.4,-0.5",
}


@pytest.mark.parametrize("aspect", [0, 35, 90, 140, 180])
@pytest.mark.parametrize("shape", SHAPES)
def test_beams_stop_where_marching_first_finds_the_inside(shape, aspect):
    corners, theta = read_profile(SHAPES[shape]), np.radians(aspect)
    beams = np.random.default_rng(aspect).uniform(-1, 1, (80, 2))
    x, y, t = beams[:, :1], beams[:, 1:], np.arange(1.5, -1.5, -0.001)
    rho, z = np.hypot(t * np.sin(theta) - y * np.cos(theta), x), t * np.cos(theta) + y * np.sin(theta)
    inside = Outline(corners).contains_points(np.c_[rho.ravel(), z.ravel()]).reshape(rho.shape)
    marched = np.where(inside.any(1), t[inside.argmax(1)], -np.inf)
    assert np.isfinite(marched).sum() > 10
    np.testing.assert_allclose(body_depth(corners, theta, beams), marched, atol=0.0011)


def test_points_are_as_dense_as_the_area_that_faces_the_sensor():
    angle = np.linspace(0, np.pi, 61)
    cloud = scan_body(read_profile(np.c_[np.sin(angle), np.cos(angle)]), 50, 4000, np.random.default_rng(0))
    radius = np.hypot(cloud[:, 0], cloud[:, 1])
    assert (radius < 0.25).mean() == pytest.approx(0.25, abs=0.025)  # even on the surface would be 0.13
    np.testing.assert_allclose(np.hypot(radius, cloud[:, 2] - cloud[:, 2].max() + 0.5), 0.5, atol=0.005)
    assert np.abs(np.corrcoef(np.arange(4000), cloud.T)[0, 1:]).max() < 0.06


def test_a_cloud_is_seeded_and_scaled_as_models_scale_it():
    first, second = (scan_body(read_profile(SHAPES["cup"]), 30, 100, np.random.default_rng(1)) for _ in "ab")
    assert first.shape == (100, 3) and (first == second).all()
    np.testing.assert_allclose(scale_clouds(torch.tensor(first)[None])[0], first, atol=1e-4)
