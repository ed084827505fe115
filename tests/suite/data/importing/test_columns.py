"""No index, angle or label may pass for a range cell."""

import numpy as np
import pytest

from suite.data.importing import ImportOptions, import_dataset, import_samples
from suite.data.recipe import Recipe
from tests.suite.data.importing.writers import assert_same, save, synthetic
from zoo.errors import ZooError

T = synthetic(each=15)
INDEX = np.arange(60)
ONE_HOT = np.eye(4)[T.label]


def read(path, **options):
    return import_dataset(path, ImportOptions(**options)).dataset


def write(tmp_path, *columns, name="all.npy"):
    return save(tmp_path / name, np.column_stack(columns))


@pytest.mark.parametrize(
    "columns",
    [
        (INDEX, T.label, T.hrrp),
        (INDEX + 1, T.hrrp, T.label + 1),
        (T.hrrp, ONE_HOT),
        (INDEX, ONE_HOT, T.hrrp),
        (np.random.default_rng(0).permutation(5000)[:60], T.hrrp, T.label),
        (np.full(60, 17), T.hrrp, np.array([3, 7, 12, 101])[T.label]),
    ],
)
@pytest.mark.parametrize("name", ["all.npy", "all.csv"])
def test_labels_are_found_and_indices_set_aside(columns, name, tmp_path):
    path = write(tmp_path, *columns, name=name)
    assert_same(read(path), T, "")
    assert np.array_equal(import_samples(path, like=Recipe(cells=48)).hrrp[:, 0], T.hrrp)


@pytest.mark.parametrize("angles", [T.aspect, np.radians(T.aspect), INDEX % 15 * 10.0, INDEX % 15 / 100])
def test_an_unnamed_angle_column_is_put_to_the_user(angles, tmp_path):
    path = write(tmp_path, T.label, angles, T.hrrp)
    with pytest.raises(ZooError, match=r"all\.npy.*column 2 has.*--angle-column 2"):
        read(path)
    assert np.array_equal(read(path, angle_column=2, angle_unit="deg").aspect_deg, angles)
    assert_same(read(path, label_column="first", cell_columns="3:last"), T, "")
    assert np.array_equal(import_samples(path, like=Recipe(cells=48)).hrrp[:, 0], T.hrrp)


def test_a_missing_label_is_named(tmp_path):
    with pytest.raises(ZooError, match=r"all\.npy row 8 has NaN in column 1"):
        read(write(tmp_path, np.where(INDEX == 7, np.nan, T.label), T.hrrp))


def test_two_columns_that_could_be_labels(tmp_path):
    path = write(tmp_path, INDEX % 2, T.hrrp, T.label)
    with pytest.raises(ZooError, match=r"column 1 has 2 values.*column 50 has 4 values.*--label-column"):
        read(path)
    assert_same(read(path, label_column=-1, cell_columns="2:49"), T, "")
    with pytest.raises(ZooError, match="count from 1 to 50"):
        read(path, label_column=0)


@pytest.mark.parametrize("whole", [False, True])
def test_a_label_column_in_a_file_of_one_class(whole, tmp_path):
    t = synthetic(each=15)
    t.hrrp = np.round(t.hrrp * 300) if whole else t.hrrp
    for index, name in enumerate(t.classes):
        write(tmp_path, np.arange(15), t.hrrp[t.label == index], np.full(15, index), name=f"{name}.mat")
    assert_same(read(tmp_path), t)


def test_one_hot_and_numbered_labels_agree_across_files(tmp_path):
    test = (T.side == "test") & (T.label != 1)
    write(tmp_path, ONE_HOT[~test], T.hrrp[~test], name="train.npy")
    for first in (0, 1):
        write(tmp_path, T.hrrp[test], T.label[test] + first, name="test.npy")
        assert_same(read(tmp_path), T, "")
    write(tmp_path, T.hrrp[~test], T.label[~test], name="train.npy")
    with pytest.raises(ZooError, match="no training sample has the class 4"):
        read(tmp_path)


@pytest.mark.parametrize("rows", [slice(20, 21), slice(15, 30), slice(0, 30)])
@pytest.mark.parametrize("columns", [(ONE_HOT, T.hrrp), (T.label, T.hrrp), (T.hrrp, T.label)])
def test_a_trained_model_sets_aside_labels_even_of_one_row(rows, columns, tmp_path):
    path = save(tmp_path / "a.npy", np.column_stack(columns)[rows])
    assert np.array_equal(import_samples(path, like=Recipe(cells=48)).hrrp[:, 0], T.hrrp[rows])


def test_padding_and_aligned_peaks_are_cells(tmp_path):
    t = synthetic(each=15)
    t.hrrp = np.pad(t.hrrp / 4, ((0, 0), (1, 6)))
    t.hrrp[:, 0] = 1
    assert_same(read(write(tmp_path, t.label, t.hrrp)), t, "")
