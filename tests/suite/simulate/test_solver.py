from pathlib import Path

import numpy as np
import pytest
from scipy.special import spherical_jn, spherical_yn

from suite.data.range_profile import LIGHT_SPEED
from suite.simulate import scattering
from suite.simulate.mom import solve
from zoo.errors import ZooError

TABLES = Path(__file__).parent / "rcs"
PROFILES = {
    "cylinder": "0,0 0.15,0 0.15,0.6 0,0.6",
    "cone": "0,0 0.15,0 0,0.6",
    "conecyl": "0,0 0.12,0 0.12,0.35 0,0.65",
}
ASPECTS = np.arange(0, 181, 5)
UNIT_WAVENUMBER = LIGHT_SPEED / (2 * np.pi)


def error(values, reference):
    """The worst polarisation's complex relative L2 error."""
    return (np.linalg.norm(values - reference, axis=0) / np.linalg.norm(reference, axis=0)).max()


def mie(ka):
    """k·S of a conducting sphere, about its centre."""
    n = np.arange(1, int(ka + 4 * ka ** (1 / 3)) + 10)
    j, dj = spherical_jn(n, ka), spherical_jn(n, ka, True)
    h, dh = j - 1j * spherical_yn(n, ka), dj - 1j * spherical_yn(n, ka, True)
    return 0.5j * ((-1.0) ** n * (2 * n + 1) * ((j + ka * dj) / (h + ka * dh) - j / h)).sum()


@pytest.mark.parametrize("name", ["cylinder", "cone"])
def test_complex_amplitudes_match_the_fine_mesh_tables(name):
    table = np.loadtxt(TABLES / f"{name}_4GHz.csv", delimiter=",", skiprows=1)
    echo = scattering(PROFILES[name], 4e9, table[:, 1])[..., 0]
    assert error(echo, table[:, 2::2] + 1j * table[:, 3::2]) < 0.001


@pytest.mark.parametrize("name", PROFILES)
def test_cross_sections_match_a_three_dimensional_solver(name):
    table = np.loadtxt(TABLES / f"bempp_{name}_1GHz.csv", delimiter=",", skiprows=1)
    dbsm = 10 * np.log10(4 * np.pi * np.abs(scattering(PROFILES[name], 1e9, table[:, 1])[..., 0]) ** 2)
    assert np.abs(dbsm - table[:, 2:]).mean(0).max() < 0.1


def test_the_mie_series_here_has_the_phase_of_a_mirror():
    assert mie(200) == pytest.approx(-100 * np.exp(400j), rel=0.01)


@pytest.mark.parametrize("ka", [0.1, 1, 2.7437, 4.4934, 10, 20])  # the uneven two are inner resonances
def test_a_sphere_matches_the_mie_series(ka):
    angle = np.linspace(0, np.pi, 181)
    echo = scattering(ka * np.c_[np.sin(angle), np.cos(angle)], UNIT_WAVENUMBER, ASPECTS)
    assert np.abs(echo / mie(ka) - 1).max() < 0.003


def test_a_small_thin_disc_matches_rayleigh():
    echo = scattering("0,0 0.05,0 0.05,1e-6 0,1e-6", UNIT_WAVENUMBER, 0)
    np.testing.assert_allclose(np.abs(echo), 4 * 0.05**3 / (3 * np.pi), rtol=0.01)


@pytest.mark.parametrize(
    "hollow",
    [
        "0,0 3,0 3,6 0.2,6 0.2,1 0,1",
        "0.2,0 3,0 3,6 0.2,6 0.2,0",
        "0,0 3,0 3,6 0.2,6 0.2,5 2.5,5 2.5,1 0,1",
    ],
    ids=["blind hole", "ring", "cavity"],
)
def test_a_wave_cannot_see_down_a_hole_far_below_cut_off(hollow):
    solid = scattering("0,0 3,0 3,6 0,6", UNIT_WAVENUMBER, ASPECTS)
    assert error(scattering(hollow, UNIT_WAVENUMBER, ASPECTS), solid) < 0.003


@pytest.mark.parametrize("seed", range(3))
def test_random_non_convex_bodies_converge_and_obey_symmetry(seed):
    rng = np.random.default_rng(seed)
    angle = np.linspace(0, np.pi, 7)
    corners = rng.uniform(1, 6, (7, 1)) * np.c_[np.sin(angle), np.cos(angle)]
    echo = scattering(corners, UNIT_WAVENUMBER, ASPECTS)
    assert error(echo, scattering(corners, UNIT_WAVENUMBER, ASPECTS, refine=2)) < 0.003
    assert error(echo, scattering(corners * [1, -1], UNIT_WAVENUMBER, 180 - ASPECTS)) < 0.001
    moved = scattering(2 * np.add(corners, [0, 1000]), UNIT_WAVENUMBER / 2, ASPECTS)
    assert error(moved, 2 * echo * np.exp(2000j * np.cos(np.radians(ASPECTS)))[:, None, None]) < 0.001
    np.testing.assert_allclose(echo[[0, -1], 0], echo[[0, -1], 1], rtol=1e-3)


def test_threads_do_not_change_a_bit():
    one, three = (scattering(PROFILES["cone"], [1e9, 1.5e9, 2e9], ASPECTS, threads=n) for n in (1, 3))
    assert one.tobytes() == three.tobytes()


def test_solving_in_batches_gives_the_same_echo(monkeypatch):
    whole = scattering(PROFILES["cone"], 1e9, ASPECTS)
    monkeypatch.setattr(solve, "MATRIX_BYTES", 400_000)
    monkeypatch.setattr(solve, "ASPECTS_AT_ONCE", 16)
    assert error(scattering(PROFILES["cone"], 1e9, ASPECTS), whole) < 1e-4


def test_an_interrupt_stops_the_remaining_frequencies(monkeypatch):
    started = []
    original = solve._solve
    monkeypatch.setattr(solve, "_solve", lambda *arguments: started.append(1) or original(*arguments))

    def interrupt():
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        scattering(PROFILES["cone"], [1e9] * 500, ASPECTS, threads=2, advance=interrupt)
    assert len(started) < 250


@pytest.mark.parametrize(
    ("profile", "frequency", "cause"),
    [
        ("0,0 150,0 0,600", 4e9, "limit of 200.*metres"),
        ("0,0 2,0 0,1", 4e9, "radius.*limit of 25"),
        (PROFILES["cone"], 4, "4 GHz is 4e9"),
        (PROFILES["cone"], -1e9, "positive"),
        (PROFILES["cone"], np.nan, "positive"),
        ([[0, 0], *([1 + n % 2, n / 500] for n in range(500)), [0, 1]], 1e6, "unknowns"),
    ],
)
def test_sizes_past_the_limits_are_refused(profile, frequency, cause):
    with pytest.raises(ZooError, match=cause):
        scattering(profile, frequency, 0)
