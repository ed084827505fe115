import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from suite.data.range_profile import LIGHT_SPEED
from suite.simulate.ships import ships8 as module
from suite.simulate.ships import views
from suite.simulate.ships.fleet import fleet
from suite.simulate.ships.solids import box
from zoo.errors import ZooError
from zoo.specs import create


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr("suite.simulate.cached.user_cache_path", lambda *_, **__: tmp_path / "cache")
    return tmp_path / "cache"


@pytest.fixture(scope="module")
def data():
    return module.generate(200)


def test_the_echo_is_the_papers_sum_of_sincs():
    rng = np.random.default_rng(0)
    ranges, amplitudes = np.r_[0, rng.uniform(-140, 140, 30)], rng.random(31)
    sincs = np.sinc(np.arange(-384, 384)[:, None] - ranges * 2 * 400e6 / LIGHT_SPEED)
    expected = sincs @ (amplitudes * np.exp(-4j * np.pi * 9e9 / LIGHT_SPEED * ranges))
    np.testing.assert_allclose(views._compress(ranges, amplitudes), expected, atol=1e-4)


@pytest.mark.parametrize(("aspect", "cell"), [(0, 128 - 8), (180, 128 + 8)])
def test_a_scatterer_at_the_bow_is_near_from_ahead_and_far_from_astern(aspect, cell):
    ship, rows = views.Ship([box(-1, 1, 2, 0, 1)]), views.pose(aspect, 1, 0, 0)
    ship.scatterers = np.array([[8.5 * 3 * views.RESOLUTION - (aspect == 0), 0, 3, *rows[2], 1]])
    assert ship.profile(rows, 0, np.random.default_rng(0)).argmax() == cell


def test_a_wall_shadows_what_stands_behind_it():
    ship = views.Ship([box(0, 5, 10, 0, 10), box(55, 60, 30, 0, 30)])
    shares = []
    for aspect, small in ((0, slice(384, None)), (180, slice(None, 384))):
        power = np.abs(ship.echo(views.pose(aspect, 2, 0, 0), 0, np.random.default_rng(0))) ** 2
        shares.append(power[small].sum() / power.sum())
    assert shares[0] < 0.003 < 0.03 < shares[1]


def test_beams_stop_where_marching_first_finds_a_solid_above_the_sea():
    ship, rows = views.Ship(fleet()["coaster"]), views.pose(50, 8, 5, -2)
    beams = np.random.default_rng(0).uniform([-25, -6], [25, 10], (60, 2))
    t = np.arange(30, -30, -0.02)
    places = (beams @ rows[:2])[:, None] + t[:, None] * rows[2]
    outside = places @ ship.planes[:, :3].T > ship.planes[:, 3]
    inside = ~np.logical_or.reduceat(outside, ship.first_plane[:-1], axis=2).all(2) & (places @ rows[3] > 0)
    marched = np.where(inside.any(1), t[inside.argmax(1)], -np.inf)
    assert 10 < np.isfinite(marched).sum() < 50
    np.testing.assert_allclose(ship.depth(rows, beams), marched, atol=0.021)


def test_every_scatterer_fits_the_range_window():
    reach = max(np.linalg.norm(views.Ship(s).scatterers[:, :3], axis=1).max() for s in fleet().values())
    assert 125 < reach < views.CELLS * views.LOOKS * views.RESOLUTION / 2 - module.OFFSET_M


def test_the_split_is_stratified_and_the_noise_is_10_db_down(data):
    assert (data.hrrp.shape, data.points.shape) == ((1600, 1, 256), (1600, 256, 3))
    assert np.bincount(3 * data.label + data.split).tolist() == [140, 30, 30] * 8
    assert (data.hrrp**2).mean() == pytest.approx(1.1, rel=0.01)
    assert (data.hrrp[-400:, 0, :20] ** 2).mean() == pytest.approx(0.1, rel=0.15)


def test_length_does_not_give_the_class_away_but_shape_says_more(data):
    lengths = [np.ptp(solids[0].top[:, 0]) for solids in fleet().values()]
    assert lengths == [250, 250, 250, 180, 180, 180, 60, 60]
    profiles = data.hrrp[:, 0]
    lit = profiles > 0.7
    extent = np.c_[256 - lit.argmax(1) - lit[:, ::-1].argmax(1)]
    train = data.split == 0

    def accuracy(model, features):
        return model.fit(features[train], data.label[train]).score(features[~train], data.label[~train])

    by_length = accuracy(RandomForestClassifier(20, min_samples_leaf=10, random_state=0), extent)
    by_shape = accuracy(make_pipeline(PCA(32, random_state=0), SVC()), profiles)
    assert by_length < 0.4 and 0.45 < by_shape < 0.85


def test_the_data_changes_only_with_its_revision_and_not_with_threads():
    assert {(module.REVISION, module.generate(7, threads).digest()) for threads in (1, 3)} == {
        (1, "2d626b6a9f158df9")
    }


def test_the_cache_is_used_and_rebuilt_when_damaged(cache, monkeypatch):
    made, calls = module.generate(7), []
    monkeypatch.setattr(module, "generate", lambda samples: calls.append(samples) or made)
    first, second = create("data", "ships8:samples=7"), module.ships8(7)
    assert (second.name, second.digest(), calls) == ("ships8", first.digest(), [7])
    file = cache / f"ships8-r{module.REVISION}-7.npz"
    whole = file.read_bytes()
    for damaged in (b"", whole[:5000], whole[:5000] + b"1234" + whole[5004:]):
        file.write_bytes(damaged)
        assert module.ships8(7).digest() == module.ships8(7).digest() == made.digest()
    assert len(calls) == 4


def test_it_works_where_nothing_can_be_cached(cache):
    cache.write_text("a file in the folder's place")
    assert len(module.ships8(7)) == 56


@pytest.mark.parametrize("samples", [0, 10**9])
def test_a_bad_sample_count_is_refused(cache, samples):
    with pytest.raises(ZooError, match="views of each ship"):
        module.ships8(samples)
