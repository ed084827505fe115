import numpy as np
import pytest

from suite.data.conform import conform
from suite.data.dataset import Dataset
from suite.data.importing import ImportOptions, import_dataset, import_samples
from suite.data.npz import save_dataset
from suite.data.recipe import Recipe
from tests.suite.data.importing.writers import LAYOUTS, assert_same, matrix_a_class, save, synthetic
from zoo.errors import ZooError

T = synthetic()


def read(path, **options):
    return import_dataset(path, ImportOptions(**options)).dataset


def for_run(path, recipe):
    return conform(import_samples(path, like=recipe), recipe, None, ()).hrrp


def names(dataset):
    return np.array(dataset.classes)[dataset.label].tolist()


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_layout_comes_back_without_options_and_alike_for_a_trained_model(layout, tmp_path):
    writer, options, expected = LAYOUTS[layout]
    path = writer(T, tmp_path, **options)
    dataset = read(path)
    assert_same(dataset, T, expected)
    assert dataset.name == path.stem
    assert len(set(dataset.source)) == len(dataset)
    samples = import_samples(path, like=Recipe(cells=48, channel_count=1))
    assert np.array_equal(samples.hrrp, dataset.hrrp)
    assert samples.source.tolist() == dataset.source.tolist()
    assert import_dataset(path, like=Recipe(cells=48, channel_count=1)).dataset.digest() == dataset.digest()


@pytest.mark.parametrize(
    ("stem", "classes"),
    [
        ("{c}_{i:03}", ["F_16", "F_22", "Su_27"]),
        ("{c}_{i}", ["plane_1", "plane_2", "plane_3"]),
        ("{c}-{i}", ["T-62", "T-72", "BMP-2"]),
        ("{c} ({i})", ["cargo ship", "cruise ship", "tug"]),
        ("{c}{i}", ["坦克", "飞机", "ship"]),
        ("{c}_az{i}", ["cone", "cone_cylinder", "cylinder"]),
        ("{c}_HH_el15_az{i}", ["2S1", "BRDM_2", "HH-60"]),
        ("{c}_{i}deg", ["F22", "F35", "F_15"]),
        ("hrrp_{c}_{i}", ["a", "b", "X47"]),
        ("{n:04}_{c}", ["F22", "F35", "Su_27"]),
        ("{c}_run{r}_{i}", ["F22", "F35", "Su_27"]),
        ("{c}_{i}_15", ["F22", "F35", "Su_27"]),
        ("{c}_{i}", ["1", "2", "10"]),
        ("{c}_{i}.25", ["F_16", "F_22", "Su_27"]),
        ("{c}_{r}5_{i}", ["F22", "F35", "Su_27"]),
        ("{c}_real_azCenter_{i}_serial_b01", ["F22", "F35", "Su_27", "BRDM_2"]),
        ("day{r}/{c}_{i}", ["F22", "F35", "Su_27"]),
        ("{c}/run{r}/{i}", ["F22", "F35", "Su_27"]),
        ("data/{c}/sample_{i}", ["0", "1", "2"]),
        ("{c}/{c}_{i}", ["class1", "class2", "class3"]),
    ],
)
def test_classes_in_paths(stem, classes, tmp_path):
    t = synthetic(classes, each=14, cells=16)
    for n, (profile, name) in enumerate(zip(t.hrrp, t.names, strict=True)):
        save(tmp_path / (stem.format(c=name, i=n % 14, n=n, r=n % 2) + ".npy"), profile)
    assert_same(read(tmp_path), t)


@pytest.mark.parametrize(
    ("stem", "angles"),
    [
        ("{c}_az{a}", [-30, 0, 12.5]),
        ("{c}-az-{a}", [5, 10, 350]),
        ("{c}_Azimuth={a}deg_el10", [1, 2, 3]),
        ("{c}_{a}°", [-1.5, 2, 3]),
        ("{c}/方位角{a}", [10, 20, 30]),
        ("{c}/az{a}/0", [10, 20, 30]),
    ],
)
def test_angles_in_paths(stem, angles, tmp_path):
    for row, (c, a) in enumerate((c, a) for c in ("F22", "F35") for a in angles):
        save(tmp_path / (stem.format(c=c, a=a) + ".npy"), T.hrrp[row])
    dataset = read(tmp_path)
    assert dataset.classes == ["F22", "F35"]
    assert sorted(dataset.aspect_deg) == sorted(2 * angles)


def test_elevations_in_paths_are_further_columns_or_the_aspect_on_request(tmp_path):
    for row, (c, el, az) in enumerate((c, el, az) for c in ("F22", "F35") for el in (5, 15) for az in (0, 9)):
        save(tmp_path / f"el{el}" / f"{c}_az{az}.npy", T.hrrp[row])
    azimuths, elevations = [0, 9] * 4, [5] * 4 + [15] * 4
    dataset = read(tmp_path)
    assert dataset.aspect_deg.tolist() == azimuths and dataset.meta["el"].tolist() == elevations
    dataset = read(tmp_path, angle_column="el")
    assert dataset.aspect_deg.tolist() == elevations and dataset.meta["az"].tolist() == azimuths


@pytest.mark.parametrize(
    ("stem", "pattern"),
    [
        ("{band}/{c}_{i}", "{class}_*"),
        ("{band}/{c}/{i}", "{class}/*"),
        ("{c}_{band}_{i}", "{class}_*_{angle}.npy"),
    ],
)
def test_ambiguous_paths_are_settled_by_a_pattern(stem, pattern, tmp_path):
    t = synthetic(["F22", "F35"])
    for i, (profile, c) in enumerate(zip(t.hrrp, t.names, strict=True)):
        save(tmp_path / (stem.format(c=c, i=i, band=["Ka", "Ku"][i % 2]) + ".npy"), profile)
    with pytest.raises(ZooError, match=r"(?s)F22.*--pattern"):
        read(tmp_path)
    t.aspect = np.arange(len(t.hrrp))
    assert_same(read(tmp_path, pattern=pattern), t, "names aspect" if "angle" in pattern else "names")
    with pytest.raises(ZooError, match="does not match"):
        read(tmp_path, pattern="x{class}")


@pytest.mark.parametrize("stem", ["{p}/{c}/run", "{c}/{p}/run", "{c}_{p}"])
def test_polarisations_become_channels(stem, tmp_path):
    for index, c in enumerate(T.classes):
        for gain, p in ((1, "HH"), (2, "VV")):
            last = save(tmp_path / (stem.format(c=c, p=p) + ".npy"), gain * T.hrrp[T.label == index])
    assert np.array_equal(read(tmp_path).hrrp, np.stack([T.hrrp, 2 * T.hrrp], 1))
    assert np.array_equal(read(tmp_path, channels="VV,HH").hrrp, np.stack([2 * T.hrrp, T.hrrp], 1))
    last.unlink()
    with pytest.raises(ZooError, match="no partner in VV"):
        read(tmp_path)
    assert_same(read(tmp_path, channels="hh"), T)


def test_channels_in_variables_and_axes(tmp_path):
    both = np.stack([T.hrrp, 2 * T.hrrp], 1)
    for arrays in (
        {"CoVV": 2 * T.hrrp, "CoHH": T.hrrp},
        {"x": both},
        {"x": both.transpose(2, 0, 1)[:, :40]},
        {"x": both.transpose(0, 2, 1)},
    ):
        rows = 40 if next(iter(arrays.values())).shape[1] == 40 else len(both)
        dataset = read(save(tmp_path / "a.mat", arrays | {"label": T.label[:rows]}))
        assert np.array_equal(dataset.hrrp, both[:rows])


def test_two_profiles_a_file_may_be_channels(tmp_path):
    for i, c in enumerate(T.names):
        save(tmp_path / c / f"{i}.npy", np.stack([T.hrrp[i], 2 * T.hrrp[i]]))
    with pytest.raises(ZooError, match="--channels 2"):
        read(tmp_path)
    assert read(tmp_path, channels=2).hrrp.shape == (48, 2, 48)
    assert read(tmp_path, channels=1).hrrp.shape == (96, 1, 48)


def test_several_variables_are_listed_and_settled(tmp_path):
    path = save(tmp_path / "a.mat", {"raw": T.hrrp + 1, "clean": T.hrrp, "label": T.names})
    with pytest.raises(ZooError, match=r"'raw' \(48×48\), 'clean' \(48×48\).*--variable"):
        read(path)
    assert_same(read(path, variable="clean"), T)
    with pytest.raises(ZooError, match="no single 'clen'"):
        read(path, variable="clen")


def test_labels_in_variables_and_files_of_their_own(tmp_path):
    test = T.side == "test"
    sides = {"train": ~test, "test": test}
    arrays = {
        f"{k}_{side}": a[rows] for k, a in (("x", T.hrrp), ("y", T.label)) for side, rows in sides.items()
    }
    assert_same(read(save(tmp_path / "keras.npz", arrays)), T, "test")
    for side, rows in sides.items():
        save(tmp_path / "files" / f"{side.title()}_x.mat", T.hrrp[rows])
        save(tmp_path / "files" / f"{side.title()}_y.mat", np.eye(4)[T.label[rows]])
    assert_same(read(tmp_path / "files"), T, "test")
    save(tmp_path / "text" / "data.csv", T.hrrp)
    (tmp_path / "text" / "labels.txt").write_text("\n".join(T.names), "utf-8")
    assert_same(read(tmp_path / "text"), T)
    listed = {"data": T.hrrp, "label": T.label + 1.0, "class_names": np.array(T.classes, object)}
    assert_same(read(save(tmp_path / "listed.mat", listed)), T)


@pytest.mark.parametrize("v73", [False, True])
def test_complex_and_db_values_come_back_as_read(v73, tmp_path):
    echoes = T.hrrp * np.exp(1j * np.arange(48))
    dataset = read(save(tmp_path / "a.mat", {"x": echoes, "y": T.label}, v73))
    assert np.array_equal(dataset.hrrp[:, 0], echoes.astype(np.complex64))
    db = 20 * np.log10(T.hrrp)
    expected = db.copy()
    db[3, 7], expected[3, 7] = -np.inf, np.delete(db[3], 7).min()
    imported = import_dataset(save(tmp_path / "b.mat", {"x": db, "y": T.label}, v73))
    assert np.array_equal(imported.dataset.hrrp[:, 0], expected)
    assert any("-inf" in note for note in imported.notes)


@pytest.mark.parametrize("by_class", [False, True])
def test_unequal_lengths_are_padded_with_their_own_floor(by_class, tmp_path):
    db = 20 * np.log10(T.hrrp)
    lengths = 48 - 2 * (T.label if by_class else np.arange(48) // 2 % 3)
    cells = np.empty(48, object)
    for i, c in enumerate(T.names):
        cells[i] = db[i, : lengths[i]]
        save(tmp_path / "files" / c / f"{i:02}.npy", cells[i])
    expected = [np.pad(profile, (0, 48 - len(profile)), constant_values=profile.min()) for profile in cells]
    for path in (tmp_path / "files", save(tmp_path / "cells.mat", {"hrrp": cells, "label": T.label})):
        if by_class:
            with pytest.raises(ZooError, match=r"lengths differ by class.*--cell-columns 1:42"):
                read(path)
        else:
            dataset = read(path)
            assert np.array_equal(dataset.hrrp[:, 0], expected)
            assert np.array_equal(
                for_run(tmp_path / "files" / T.names[47] / "47.npy", dataset.recipe)[0, 0], expected[47]
            )
    assert np.array_equal(read(tmp_path / "files", cell_columns="1:42").hrrp[:, 0], db[:, :42])


@pytest.mark.parametrize("seed", range(12))
def test_orientation_is_right_or_refused_but_never_wrong(seed, tmp_path):
    random = np.random.default_rng(seed)
    t = synthetic(
        ["a", "b"], each=random.choice([20, 64, 150]), cells=random.choice([32, 50, 200]), seed=seed
    )
    t.hrrp *= random.lognormal(0, 1, (len(t.hrrp), 1)).astype(np.float32)
    t.hrrp = 20 * np.log10(t.hrrp) if seed % 2 else t.hrrp
    for axis in ("rows", "columns"):
        path = matrix_a_class(t, tmp_path / axis, ".npy", turned=axis == "columns")
        assert_same(read(path, axis=axis), t)
        try:
            assert_same(read(path), t)
        except ZooError as error:
            assert "--axis" in str(error)


def test_matrices_saved_both_ways(tmp_path):
    t = synthetic(["a", "b"], each=20)
    save(tmp_path / "a.npy", t.hrrp[:20])
    save(tmp_path / "b.npy", t.hrrp[20:].T)
    assert_same(read(tmp_path), t)


def test_a_matrix_of_one_class_is_a_recording_in_time_order(tmp_path):
    dataset = read(matrix_a_class(T, tmp_path))
    assert np.array_equal(dataset.hrrp[:, 0], T.hrrp)
    assert dataset.sequence.tolist() == T.label.tolist()
    assert dataset.source[13] == "F22.mat row 2"


@pytest.mark.parametrize("in_order", [False, True])
def test_near_copies_are_recordings_and_shuffled_ones_are_not(in_order, tmp_path):
    random = np.random.default_rng(0)
    drift = 5 + random.normal(0, 0.1, (2, 30, 24)).cumsum(1)
    drift = drift if in_order else drift[:, random.permutation(30)]
    for c, i in np.ndindex(2, 30):
        save(tmp_path / "files" / "ab"[c] / f"{i}.npy", drift[c, i])
    table = save(tmp_path / "a.npz", {"x": drift.reshape(60, 24), "y": np.repeat([0, 1], 30)})
    for dataset in (read(tmp_path / "files"), read(table)):
        assert np.array_equal(dataset.hrrp[:, 0], drift.reshape(60, 24).astype(np.float32))
        assert dataset.sequence.tolist() == dataset.label.tolist() if in_order else dataset.sequence is None


def test_a_dataset_file_passes_unchanged(tmp_path):
    dataset = Dataset(
        T.hrrp, label=T.label, classes=T.classes[::-1], group=np.arange(48) // 2, symmetric=True
    )
    save_dataset(dataset, tmp_path / "own.npz")
    assert read(tmp_path / "own.npz").digest() == dataset.digest()
    samples = import_samples(tmp_path / "own.npz", like=Recipe(cells=50))
    assert samples.hrrp.shape == (48, 1, 48)
    assert samples.source[0] == "own.npz row 1"


def test_litter_is_skipped_and_other_files_are_noted(tmp_path):
    matrix_a_class(T, tmp_path)
    save_dataset(read(tmp_path), tmp_path / "earlier.npz")
    for file in (".DS_Store", "._F22.mat", "README.txt", "Thumbs.db", "plot.png"):
        (tmp_path / file).write_text("no data")
    imported = import_dataset(tmp_path)
    assert_same(imported.dataset, T)
    ignored = " ".join(note for note in imported.notes if "Ignored" in note)
    assert "plot.png" in ignored and "earlier.npz" in ignored and "README" not in ignored


def test_a_trained_model_takes_one_profile_or_one_class_and_refuses_longer_ones(tmp_path):
    path = save(tmp_path / "F_22_az30.mat", T.hrrp[0])
    assert np.array_equal(import_samples(path, like=Recipe(cells=48, channel_count=1)).hrrp, T.hrrp[None, :1])
    assert import_dataset(path, like=Recipe(cells=48)).dataset.classes == ["F_22"]
    for array in (T.hrrp[0], T.hrrp[:30]):
        with pytest.raises(ZooError, match=r"long has profiles of 48 cells, but the run was trained on 40"):
            for_run(save(tmp_path / "long.npy", array), Recipe(cells=40, channel_count=1))
    with pytest.raises(ZooError, match="was trained on 2"):
        for_run(path, Recipe(cells=48, channel_count=2))
    noise = np.random.default_rng(0).random((50, 20), np.float32)
    assert np.array_equal(
        import_samples(save(tmp_path / "noise.npy", noise), like=Recipe(cells=50)).hrrp[:, 0], noise.T
    )
