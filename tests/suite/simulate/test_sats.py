"""`sats12`, at three builds a type, which are the first of each side of the published version."""

import numpy as np
import pytest
from scipy.spatial import KDTree
from scipy.spatial.distance import pdist

import suite
from suite.data.splits import make_split
from suite.simulate.sats import fingerprint, passes, sats12
from zoo import ZooError

FIRST_BUILDS = np.array([
    [2.418, -3.764, -2.576, 0.742, 0.905, -4.172, 1.524, 0.450,
     0.573, -1.964, 1.452, 2.174, -2.393, -0.110, -8.088, -4.057],
    [7.464, -0.537, 7.425, -2.519, -7.266, 0.729, 13.349, -3.434,
     -0.017, -9.114, -1.489, -6.527, 1.995, 8.670, -3.368, -5.912],
])  # fmt: skip


@pytest.fixture(scope="module")
def data():
    return suite.load_dataset("sats12:builds=3")


def test_it_is_the_published_version(data):
    assert fingerprint.matches(data, FIRST_BUILDS), (
        "The data has changed: give it a new VERSION and fingerprint."
    )


def test_the_fingerprint_forgives_rounding_and_nothing_more(data):
    random, swapped = np.random.default_rng(0), data.subset(np.arange(len(data)))
    swapped.label[:] = swapped.label[::-1].copy()
    rounded = data.changed(hrrp=data.hrrp * random.normal(1, 1e-3, data.hrrp.shape))
    others = [swapped, data.changed(hrrp=data.hrrp[:, ::-1]), data.changed(points=1.1 * data.points)]
    assert fingerprint.matches(rounded, FIRST_BUILDS)
    assert not any(fingerprint.matches(other, FIRST_BUILDS) for other in others)


def test_two_machines_get_one_hash_until_the_data_is_edited(data, monkeypatch):
    rounded = data.changed(hrrp=data.hrrp * np.float32(1 + 1e-6))
    monkeypatch.setattr(sats12, "made_once", lambda *_: rounded)
    monkeypatch.setattr(fingerprint.matches, "__defaults__", (FIRST_BUILDS,))
    found = suite.load_dataset("sats12")
    assert found.digest() == fingerprint.DIGEST
    found.label[0] = 1
    assert found.digest() != fingerprint.DIGEST


def test_a_build_is_one_pass_on_one_side(data):
    split = make_split(data)
    assert (split.name, split.guarded, data.hrrp.shape[1:], data.points.shape[1]) == (
        "given",
        None,
        (2, 256),
        128,
    )
    assert np.ptp(data.split.reshape(-1, 6), axis=1).max() == 0 and len(set(split.view[split.test])) == 12
    assert [len(np.unique(cloud, axis=0)) for cloud in data.points] == data.meta["returns"].tolist()


def test_the_noise_has_the_stated_snr(data):
    noise = (np.abs(data.hrrp[..., :6]) ** 2).mean((1, 2)) * 10 ** (data.meta["snr_db"] / 10)
    assert np.median(noise) == pytest.approx(0.9, abs=0.2)


def test_returns_lie_on_the_build(data):
    serial, random = passes.Serial(0, 6, 0, 0), np.random.RandomState(0)
    craft, view = (
        passes.craft_of(serial),
        {"returns": 128, "stray_share": 0, "range_noise_m": 0, "panel_reflectance": 1},
    )
    axes = passes._any_attitude(random)
    cloud = passes._cloud(craft, axes, view, np.random.RandomState(1))
    beams = np.random.RandomState(2).uniform(-1.5, 1.5, (200_000, 2))
    dense = np.c_[beams, craft.scanner.cast(axes, beams)[0]]
    dense = dense[np.isfinite(dense[:, 2])]
    assert np.median(KDTree(dense - dense.mean(0)).query(cloud)[0]) < 0.05
    assert pdist(craft.scanner.vertices).max() == pytest.approx(data.meta["size_m"][6 * 18])


def test_show_draws_the_builds(data, command, here, monkeypatch):
    monkeypatch.setattr("suite.report.data_figure.MOST_CLASSES", 2)
    assert (
        command("data show sats12:builds=3 --out sats.png").code == 0
        and (here / "sats.png").stat().st_size > 50_000
    )


def test_a_bad_size_is_refused():
    with pytest.raises(ZooError, match="from 3"):
        suite.load_dataset("sats12:builds=2")
