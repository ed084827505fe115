import io
import zipfile

import numpy as np
import pytest

import suite
from suite.data.recipe import Reading, Recipe
from zoo import ZooError

ROWS = np.arange(24.0).reshape(4, 6) ** 2


def test_arrays_go_straight_in():
    dataset = suite.Dataset(ROWS.tolist(), label=["坦克", "b", "坦克", "b"])
    assert dataset.hrrp.shape == (4, 1, 6) and [dataset.classes[i] for i in dataset.label] == [
        "坦克",
        "b",
        "坦克",
        "b",
    ]
    assert suite.Dataset(ROWS, label=[[10.0], [2.0], [2.0], [10.0]]).classes == ["2", "10"]


def test_lists_of_unequal_profiles_and_clouds_are_evened_out(capsys):
    clouds = [np.random.default_rng(0).random((size, 3)) for size in (5, 999)] * 10
    dataset = suite.Dataset([[3, 1, 2], [5, 4, 6, 7, 8]] * 10, clouds, label=[0, 0, 1, 1] * 5)
    assert dataset.hrrp[:2, 0].tolist() == [[3, 1, 2, 1, 1], [5, 4, 6, 7, 8]]
    assert [len(np.unique(cloud, axis=0)) for cloud in dataset.points[:2]] == [5, 256]
    assert "padded at the far end" in capsys.readouterr().err


def test_survey_coordinates_keep_their_detail():
    cloud = np.random.default_rng(0).random((1, 9, 3))
    kept = suite.Samples(points=cloud + 5e6).points
    np.testing.assert_allclose(kept - kept[:, :1], cloud - cloud[:, :1], atol=1e-6)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (
            {"hrrp": np.where(ROWS == 169, np.nan, ROWS)},
            "NaN or infinity in 1 of 4 samples, first in sample 2",
        ),
        ({"hrrp": [[1, 2], [[1, 2], [3, 4]], [1, 2], [1, 2]]}, "sample 1 of 'hrrp' must be"),
        ({"hrrp": None}, "neither"),
        ({"label": [0, 1]}, "one value for each of the 4"),
        ({"label": [0, 1, 0.5, 1]}, "whole numbers"),
        ({"label": [1, 2, 1, 2], "classes": ["a", "b"]}, "runs from 1 to 2"),
        ({"points": np.ones((3, 5, 3))}, "4 profiles but 3 clouds"),
        ({"split": ["train", "dev", "test", "test"]}, "holds 'dev'"),
        ({"aspect_deg": [0, 1, np.nan, 2]}, "'aspect_deg' holds NaN"),
    ],
)
def test_bad_arrays(changes, message):
    with pytest.raises(ZooError, match=message):
        suite.Dataset(**{"hrrp": ROWS, "label": [0, 1, 0, 1]} | changes)


def test_a_file_holds_everything_and_is_not_overwritten(here, echoes):
    rows = np.arange(108)
    dataset = echoes(
        hrrp=np.exp(1j * rows[:, None] * np.arange(5)), group=rows // 2, sequence=rows // 9, split=rows % 3
    )
    suite.save_dataset(dataset, "a.npz")
    np.testing.assert_equal(suite.load_dataset("a.npz").arrays(), dataset.arrays())
    with pytest.raises(ZooError, match="exists"):
        suite.save_dataset(echoes(), "a.npz")
    np.savez_compressed("unversioned.npz", **dataset.arrays())
    assert suite.load_dataset("unversioned.npz").digest() == dataset.digest() != echoes().digest()


def test_a_file_says_what_its_samples_are(here):
    meta = {"snr/dB": [3, np.nan, 5, 6], "站点": ["a", None, "b", "b"], "hrrp": [1, 2, 3, 4]}
    recipe = Recipe(domain="frequency", frequencies=4, files=[Reading(profiles=["S21", "S11"])])
    described = {"scale": "db", "channels": ["S21", "S11"], "cell_size": 0.15, "recipe": recipe}
    dataset = suite.Dataset(ROWS.reshape(4, 2, 3), label=["007", "1.10"] * 2, meta=meta, **described)
    suite.save_dataset(dataset, "a.npz")
    read = suite.load_dataset("a.npz")
    assert {key: getattr(read, key) for key in described} == described and read.digest() == dataset.digest()
    np.testing.assert_equal(read.meta, dataset.meta)
    assert read.meta["站点"].tolist() == ["a", "", "b", "b"] and np.load("a.npz")["format"] == 2


def test_bad_files(here):
    np.savez("pickled.npz", hrrp=ROWS, label=[0, 1, 0, 1], classes=np.array(["a", "b"], object))
    np.savez("future.npz", format=3, hrrp=ROWS, label=[0, 1, 0, 1], classes=["a", "b"])
    (here / "cut.npz").write_bytes((here / "future.npz").read_bytes()[:300])
    np.savez("huge.npz", label=[0, 1], classes=["a", "b"])
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        header, {"descr": "<f4", "fortran_order": False, "shape": (10**9, 512)}
    )
    with zipfile.ZipFile("huge.npz", "a") as archive:
        archive.writestr("hrrp.npy", header.getvalue())
    for name, message in {
        "pickled": "pickled",
        "future": "Upgrade",
        "cut": "cut short",
        "huge": "limit",
    }.items():
        with pytest.raises(ZooError, match=rf"{name}\.npz.*{message}"):
            suite.load_dataset(f"{name}.npz")
