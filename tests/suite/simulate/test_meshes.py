"""Meshes in a simulation file."""

import numpy as np
import pytest
import trimesh

import suite
from suite.simulate import mesh_scattering, meshes, range_profiles, simulate
from zoo import ZooError

BAND = {"start_hz": 4e9, "stop_hz": 5.5e9, "step_hz": 150e6}
CONE = [[0, 0], [0.2, 0], [0, 0.45]]


def described(*bodies, **keys):
    aspects = {"start_deg": 10, "step_deg": 40}
    return {"body": list(bodies), "band": BAND, "aspects": aspects, "cells": 64, "channels": "vv+hh"} | keys


def test_a_mesh_stands_in_for_a_profile(here):
    trimesh.creation.revolve(np.array(CONE, float), sections=96).export("cone.stl")
    data = simulate(described({"name": "a", "profile": CONE}, {"name": "b", "mesh": "cone.stl"}, points=2000))
    exact, found = data.hrrp.reshape(2, 5, 2, 64)
    assert np.median(np.linalg.norm(found - exact, axis=2) / np.linalg.norm(exact, axis=2)) < 0.15
    exact, found = data.points.reshape(2, 5, -1, 3)
    assert np.abs(found.mean(1) - exact.mean(1)).max() < 0.03 > np.abs(found.std(1) - exact.std(1)).max()


def test_with_a_way_up_aspect_is_azimuth_and_v_is_vertical(command, here):
    (here / "models").mkdir()
    trimesh.creation.box([500, 300, 200]).export("models/box.ply")
    (here / "models/set.toml").write_text(
        'channels = ["vv", "hh"]\ncells = 64\n[band]\nstart_hz = 4e9\nstop_hz = 5.5e9\nstep_hz = 150e6\n'
        "[aspects]\nstop_deg = 270\nstep_deg = 135\n[elevations]\nstop_deg = 30\nstep_deg = 30\n"
        '[[body]]\nname = "box"\nmesh = "box.ply"\nscale = 0.001\nnose = "X"\nup = "+z"\n'
    )
    assert command("data simulate models/set.toml").code == 0
    data = suite.load_dataset("set.npz")
    assert data.meta["elevation_deg"].tolist() == [0, 0, 0, 30, 30, 30]
    theta, band = 90 - data.meta["elevation_deg"], np.linspace(4e9, 5.5e9, 11)
    echoes = mesh_scattering("models/box.ply", band, theta, data.aspect_deg, scale=0.001)
    np.testing.assert_allclose(data.hrrp, range_profiles(echoes, 64), atol=1e-4)
    assert np.ptp(data.points[0], axis=0) == pytest.approx([1, 2 / 3, 0], abs=0.03)  # the end face, upright


def test_a_stopped_simulation_keeps_what_it_finished(here, monkeypatch):
    trimesh.creation.box([0.4, 0.3, 0.3]).export("box.stl")
    description, solved, echo = described({"name": "box", "mesh": "box.stl"}), [], meshes.Target.echo
    monkeypatch.setattr(meshes, "VIEWS_A_JOB", 2)
    whole = simulate(description)

    def counted(target, axes):
        solved.append(axes)
        if len(solved) == 4:
            raise KeyboardInterrupt
        return echo(target, axes)

    monkeypatch.setattr(meshes.Target, "echo", counted)
    with pytest.raises(KeyboardInterrupt):
        simulate(description)
    assert simulate(description).digest() == whole.digest() and len(solved) == 4 + 3


@pytest.mark.parametrize(
    "body, keys, cause",
    [
        ({"mesh": "gone.stl"}, {}, "no mesh file"),
        ({"mesh": "box.stl", "profile": CONE}, {}, "either"),
        ({"mesh": "box.stl", "scale": 10}, {}, "fold"),
        ({"mesh": "box.stl", "up": "-z"}, {}, "different axes"),
        ({"profile": CONE, "scale": 2}, {}, "belongs to a mesh"),
        ({"profile": CONE}, {"elevations": {"stop_deg": 5}}, "no elevation"),
    ],
)
def test_a_mistake_is_named(here, body, keys, cause):
    trimesh.creation.box([0.4, 0.3, 0.3]).export("box.stl")
    with pytest.raises(ZooError, match=cause):
        simulate(described({"name": "a"} | body, **keys))
