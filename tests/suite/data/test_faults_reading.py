"""Ordinary files that are easy to misread. A stop must name an option that then gives the right result."""

import re
import shlex
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.io

import suite
from suite.data.importing import ImportOptions, import_dataset
from suite.data.range_profile import range_profiles
from suite.data.recipe import read_recipe
from zoo import ZooError

FAULTS = Path(__file__).parents[2] / "faults"


@pytest.fixture
def read(here, command):
    """Imports with the command, and again by the recipe that it saved. With `stop`, it first expects a stop
    with those words, and takes the first option that it offers."""

    def run(path, options="", stop=None):
        line = f"data import {FAULTS / path} --out d.npz --save-recipe r.toml {options}"
        if stop:
            stopped = command(line)
            assert stopped.code == 2 and re.search(stop, stopped.err) and not list(here.iterdir()), (
                stopped.err
            )
            line += " " + " ".join(shlex.split(re.findall("`zoo data import (.*?)`", stopped.err)[0]))
        done = command(line)
        assert done.code == 0, done.err
        dataset = suite.load_dataset("d.npz")
        again = import_dataset(FAULTS / path, ImportOptions(recipe="r.toml")).dataset
        assert again.digest() == dataset.digest() and again.recipe == dataset.recipe == read_recipe("r.toml")
        assert (here / "r.toml").read_text() in done.out
        dataset.printed = done.out
        for name in ("d.npz", "r.toml"):
            (here / name).unlink()
        return dataset

    return run


def extents(dataset, name):
    return np.ptp(dataset.points[dataset.label == dataset.classes.index(name)], axis=1)


@pytest.mark.parametrize(
    ("folder", "stop", "note"),
    [
        ("laz-files", None, ""),
        ("off-files", None, ""),
        ("kitti-bin", "raw binary", ""),
        ("pcd-aligned-ascii", None, ""),
        ("leading-columns-as-xyz", "unlike coordinates", ""),
        ("list-files-block-folder", None, "Ignored, as lists of names: shape_names.txt"),
        ("zero-returns-kept", None, "no return"),
        ("pcd-nan-one-row", None, "no return"),
    ],
)
def test_boxes_poles_and_slabs(read, folder, stop, note):
    dataset = read(f"{folder}/data", stop=stop)
    assert dataset.hrrp is None and dataset.classes == ["box", "pole", "slab"] and note in dataset.printed
    assert len(dataset) == 9 and (dataset.points.shape[1] == 64 or note == "no return")
    np.testing.assert_allclose(extents(dataset, "pole"), [[0.1, 0.1, 2]] * 3, rtol=0.3)


@pytest.mark.parametrize(
    "folder", ["pcd-no-count", "pcd-v06", "pcd-latin1", "ply-latin1", "ply-comment-count"]
)
def test_headers_that_the_libraries_stumble_on(read, folder):
    file = next((FAULTS / folder / "data").glob("boat_1.*"))
    points = np.loadtxt(file.read_text("latin-1").splitlines()[-16:])
    np.testing.assert_allclose(read(f"{folder}/data").points[0], points - points.mean(0), atol=1e-6)


@pytest.mark.parametrize(
    ("path", "stop", "count"),
    [
        ("mask-as-profiles/data", None, 24),
        ("normals-as-cloud/data", None, 12),
        ("wide-clouds-as-profiles/data", "either clouds", 12),
    ],
)
def test_what_stands_beside_clouds_is_no_profile(read, path, stop, count):
    dataset = read(path, stop=stop)
    with h5py.File(min((FAULTS / path).iterdir())) as file:
        points = file["points" if "points" in file else "data"][..., :3]
    assert dataset.hrrp is None and len(dataset) == count
    np.testing.assert_allclose(dataset.points[:12], points - points.mean(1, keepdims=True), atol=1e-5)


def test_withheld_points(read):
    dataset = read("las-withheld/data")
    assert np.ptp(dataset.points, axis=1).max() < 1.1 and "withheld" in dataset.printed


def test_a_table_of_each_files_class(read):
    listed = pd.read_csv(FAULTS / "labels-sidecar/data/labels.csv")
    dataset = read("labels-sidecar/data")
    assert [dataset.classes[n] for n in dataset.label] == listed.label.tolist()


def test_two_triples_of_coordinates(read):
    assert read("prefixed-xyz/data", stop="relative_x,relative_y,relative_z").points.shape == (8, 256, 3)
    assert read("prefixed-xyz/data", "--xyz relative_x,relative_y,relative_z").classes == ["car", "pole"]


def test_matlabs_stack_of_clouds(read, here):
    points = scipy.io.loadmat(FAULTS / "stack-px3xn/set.mat")["points"].transpose(2, 0, 1)
    np.testing.assert_allclose(
        read("stack-px3xn/set.mat").points, points - points.mean(1)[:, None], atol=1e-6
    )
    for name in "ab":
        scipy.io.savemat(f"{name}.mat", {"points": points.transpose(1, 2, 0) ** (1 + (name == "b"))})
    with pytest.raises(ZooError, match=r"either 16 clouds of 20 points or 20 of 16.*--axis columns"):
        import_dataset(here)
    assert import_dataset(here, ImportOptions(axis="columns")).dataset.points.shape == (40, 16, 3)


def test_survey_coordinates_in_a_large_file():
    found = import_dataset(FAULTS / "survey-v73/clouds.mat").dataset.points[0]
    true = np.load(FAULTS / "survey-v73/one_cloud.npy")
    np.testing.assert_allclose(found, true - true.mean(0), atol=1e-5)


def test_the_same_cloud_in_two_classes(read):
    dataset = read("conflicting-duplicates/data", stop=r"car/\d\.xyz = pole/\d\.xyz")
    assert len(dataset) == 12 and "Left out" in dataset.printed


@pytest.mark.parametrize("folder", ["struct-order", "mat73-struct-order"])
def test_arrays_of_structs_run_down_their_columns(read, folder):
    dataset = read(f"{folder}/set.mat")
    peaks = dataset.hrrp[:, 0].argmax(1)
    assert len(dataset) == 8 and (peaks > peaks.mean()).tolist() == dataset.label.astype(bool).tolist()


def test_classes_as_typed(read):
    assert read("citation-class/d").classes == ["An-26", "Citation", "Yak-42"]
    assert sorted(read("numeric-labels/mx.csv").classes) == ["007", "1.1", "1.10"]
    dataset = read("variable-a-class/data/all.mat", stop="several arrays")
    assert dataset.classes == ["box", "pole", "slab"] and dataset.hrrp.shape == (30, 1, 64)


def test_depression_folders_are_no_aspects(read):
    dataset = read("depression-folders/data")
    assert dataset.aspect_deg is None and dataset.meta["degrees"].tolist() == [15] * 16 + [17] * 16


def test_radians(read, here):
    assert np.ptp(read("radians/d.csv", stop="spans just π or 2π").aspect_deg) == pytest.approx(360, abs=0.1)
    table = pd.read_csv(FAULTS / "radians/d.csv")
    for last in (3, 5, 6):
        table.assign(azimuth=np.tile(np.linspace(0, last, 120), 3)).to_csv("d.csv")
        assert import_dataset("d.csv").dataset.aspect_deg.max() == last


def test_trailing_nan_marks_a_shorter_profile(read):
    table = np.loadtxt(path := FAULTS / "nan-padded-table/data/Toy_TRAIN.tsv")
    dataset, cells = read(path), table[:, 1:]
    np.testing.assert_allclose(
        dataset.hrrp[:, 0], np.where(np.isnan(cells), np.nanmin(cells, 1)[:, None], cells)
    )
    assert dataset.label.tolist() == table[:, 0].tolist()


@pytest.mark.parametrize("folder", ["h5-soft-link", "h5-named-type", "h5-complex-int", "h5-latin1-attribute"])
def test_hdf5_files(read, folder):
    with h5py.File(FAULTS / folder / "set.h5") as file:
        values = file["hrrp"][()]
    values = (
        values[values.dtype.names[0]] + 1j * values[values.dtype.names[1]] if values.dtype.names else values
    )
    assert np.array_equal(read(f"{folder}/set.h5").hrrp[:, 0], values)


@pytest.mark.parametrize(
    ("path", "options", "stop"),
    [
        ("re_im", "", None),
        ("mag_phase", "", None),
        ("mag_phase", "--domain frequency", None),
        ("no_header", "--domain frequency", "pairs of columns"),
        ("no_header", "", "pairs of columns"),
    ],
)
def test_analysers_tables(read, path, options, stop):
    _, real, imaginary = np.loadtxt(FAULTS / "vna-csv/no_header/far/0.txt").T
    dataset = read(f"vna-csv/{path}", options, stop)
    np.testing.assert_allclose(dataset.hrrp[0, 0], range_profiles(real + 1j * imaginary, 512), atol=1e-6)
    assert dataset.cell_size == pytest.approx(299792458 / 2 / (1e9 / 63) / 512, rel=1e-4)


def test_sweeps_in_db_and_degrees_equal_the_touchstone_files(read):
    expected = read("mixed-port-counts/data", "--channels S11")
    assert expected.hrrp.shape == (9, 1, 512) and expected.channels == ["S11"]
    np.testing.assert_allclose(read("sweep-phase-dropped/data").hrrp, expected.hrrp, atol=1e-3)
    _, real, imaginary = np.loadtxt(
        FAULTS / "analyser-csv-end/data/box_0.csv", delimiter=",", skiprows=4, comments="END"
    ).T
    found = read("analyser-csv-end/data", "--domain frequency").hrrp[0, 0]
    np.testing.assert_allclose(found, range_profiles(real + 1j * imaginary, 512), atol=1e-6)


@pytest.mark.parametrize("folder", ["ts-rounded", "ts-v2-information", "feko-bistatic"])
def test_other_sweeps(read, folder):
    dataset = read(f"{folder}/data")
    assert dataset.hrrp.shape == (4, 1, 512) and dataset.label.tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("xlsx-formula-rows/set.xlsx", "A5 is a formula with no saved value"),
        ("xlsx-formula-split/set.xlsx", "B2 is a formula with no saved value"),
        ("ply-mixed-faces/data", "faces with unequal numbers of corners"),
        ("ts-option-omitted/data", "leaves out a field"),
        ("padding/d", "lengths differ by class.*--cell-columns 1:40"),
        ("mixed-port-counts/data", "several channels.*--channels S11"),
    ],
)
def test_stops_name_their_cause(path, cause):
    with pytest.raises(ZooError, match=cause):
        import_dataset(FAULTS / path)
