import tomllib
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from suite.cli.main import app
from suite.data.npz import read_dataset
from suite.simulate import range_profiles, scattering, simulate
from suite.simulate.description import read_description
from zoo.errors import ZooError

TOML = """
channels = "HH+vv"
cells = 32
points = 16
band = {start_hz = 1e9, stop_hz = 1.6e9, step_hz = 2e8}
aspects = {start_deg = 10, stop_deg = 10.3, step_deg = 0.1}

[[body]]
name = "圆锥 [red]"
profile = "0,1 0.05,1 0,1.2"

[[body]]
name = "can"
profile = [[0, 0], [0.05, 0], [0.05, 0.2], [0, 0.2]]
"""


def zoo(*arguments):
    return CliRunner().invoke(app, arguments, catch_exceptions=False)


def test_a_description_gives_the_solvers_profiles_about_mid_length():
    data = simulate(tomllib.loads(TOML))
    aspects = [10, 10.1, 10.2, 10.3]
    echo = scattering("0,-0.1 0.05,-0.1 0,0.1", [1e9, 1.2e9, 1.4e9, 1.6e9], aspects)
    np.testing.assert_allclose(data.hrrp[:4], range_profiles(echo[:, ::-1], 32), atol=1e-5)
    assert (data.classes, data.label.tolist()) == (["圆锥 [red]", "can"], [0] * 4 + [1] * 4)
    assert (data.aspect_deg.tolist(), data.points.shape) == (aspects * 2, (8, 16, 3))


def test_simulate_writes_beside_the_user_and_overwrites_only_when_forced(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source = tmp_path / "in" / "mine.toml"
    source.parent.mkdir()
    source.write_text(TOML, "utf-8-sig", newline="\r\n")
    assert zoo("data", "simulate", str(source)).exit_code == 0
    assert read_dataset(Path("mine.npz")).digest() == simulate(source).digest()
    source.write_text(TOML.replace("points = 16", "points = 0"), "utf-8")
    with pytest.raises(ZooError, match="--force"):
        zoo("data", "simulate", str(source))
    zoo("data", "simulate", str(source), "--force")
    assert read_dataset(Path("mine.npz")).points is None


def test_rcs_prints_the_reference_table():
    lines = zoo("data", "rcs", "--profile", "0,0 0.15,0 0,0.6", "--freq", "4e9").stdout.splitlines()
    table = (Path(__file__).parent / "rcs" / "cone_4GHz.csv").read_text().splitlines()
    assert lines[0] == table[0] and lines[2].startswith("4000000000,1,")
    np.testing.assert_allclose(*(np.loadtxt(rows[1:], delimiter=",") for rows in (lines, table)), atol=1e-3)


def test_the_example_is_valid():
    assert len(read_description(Path(__file__).parents[3] / "examples" / "bodies.toml").body) == 3


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("cells =", "cell =", "Did you mean 'cells'"),
        ("step_hz", "step", "band: Unknown key 'step'. Did you mean 'step_hz'"),
        ('name = "can"', 'name = "can"\nseed = 1', "body 2: 'seed' belongs above"),
        ('name = "can"', "", "body 2 name is missing"),
        ('"can"', '"圆锥 [red]"', "Two bodies"),
        ("HH+vv", "vv+vv", "once"),
        ("cells = 32", "cells = 3", "4 frequencies"),
        ("cells = 32", "cells = 'many'", "cells: .*integer"),
        ("points = 16", "points = 1", "at least 2"),
        ("stop_hz = 1.6e9", "stop_hz = 0.6e9", "below the start"),
        ("stop_hz = 1.6e9", "stop_hz = 1e9", "at least 2"),
        ("stop_hz = 1.6e9", "stop_hz = inf", "finite"),
        ("step_hz = 2e8", "step_hz = 200", "past the limit"),
        ("step_deg = 0.1", "step_deg = 1e-320", "past the limit"),
        ("stop_deg = 10.3", "stop_deg = 360", "180"),
        ("0,1.2", "0,2", "fold the profile after 0.749 m"),
        ("0,1.2", "0,1200", "wavelengths.*metres"),
        ("[0, 0.2]]", "[0.01, 0.2]]", "body 2: The profile is open"),
        ("[0, 0.2]]", "{a = 1}]", "body 2: Write the profile"),
        ("cells = 32", "cells 32", "not TOML.*line 3"),
    ],
)
def test_a_mistake_is_named_before_anything_is_solved(tmp_path, old, new, cause):
    (tmp_path / "bad.toml").write_text(TOML.replace(old, new), "utf-8")
    with pytest.raises(ZooError, match=rf"bad\.toml.*{cause}"):
        read_description(tmp_path / "bad.toml")
