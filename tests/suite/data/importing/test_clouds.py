import laspy
import numpy as np
import pandas as pd
import pytest
from pypcd4 import PointCloud

from suite.data.importing import ImportOptions, import_dataset, import_samples
from suite.data.recipe import Recipe
from tests.suite.data.importing.writers import save, synthetic
from zoo.errors import ZooError

SUFFIXES = [".xyz", ".csv", ".npy", ".ply", ".pcd", ".las"]
SURVEY = np.array([512_345.0, 5_412_345.0, 120.0])
T = synthetic(["F22", "F35"], each=3)


def cloud(count, seed=0):
    return np.random.default_rng(seed).normal(0, [3, 1, 0.5], (count, 3)).round(3)


def write(path, points):
    """With a column of intensities."""
    path.parent.mkdir(parents=True, exist_ok=True)
    wide = np.column_stack([points, np.arange(len(points)) % 7 * 30])
    if path.suffix == ".csv":
        pd.DataFrame(wide, columns=["X", "Y", "Z", "Intensity"]).iloc[:, [3, 0, 1, 2]].to_csv(path)
    elif path.suffix == ".ply":
        properties = "".join(f"property double {name}\n" for name in ("x", "y", "z", "intensity"))
        header = f"ply\nformat binary_little_endian 1.0\nelement vertex {len(wide)}\n{properties}end_header\n"
        path.write_bytes(header.encode() + wide.astype("<f8").tobytes())
    elif path.suffix == ".pcd":
        PointCloud.from_points(wide, ("x", "y", "z", "intensity"), [np.float64] * 4).save(path)
    elif path.suffix == ".las":
        las = laspy.create(point_format=0)
        las.header.scales, las.header.offsets = [0.001] * 3, points[0].round()
        las.x, las.y, las.z = points.T
        las.write(path)
    else:
        save(path, wide)
    return path


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_small_clouds_of_one_size_keep_their_points_and_their_millimetres(suffix, tmp_path):
    clouds = np.stack([cloud(40, seed) for seed in range(6)])
    for i, name in enumerate(T.names):
        write(tmp_path / name / f"{i}{suffix}", clouds[i] + SURVEY)
    dataset = import_dataset(tmp_path).dataset
    assert dataset.hrrp is None and dataset.classes == T.classes
    np.testing.assert_allclose(dataset.points, clouds - clouds.mean(1, keepdims=True), atol=1e-5)


def test_a_cloud_gives_the_same_points_whatever_else_is_imported(tmp_path):
    sizes = [10, 256, 300, 1024, 1025, 5000]
    for i, (name, size) in enumerate(zip(T.names, sizes, strict=True)):
        write(tmp_path / f"{name}_{i}.npy", cloud(size, i))
    dataset = import_dataset(tmp_path).dataset
    for i, (points, size) in enumerate(zip(dataset.points, sizes, strict=True)):
        assert np.array_equal(
            import_samples(tmp_path / dataset.source[i], like=Recipe(points=256)).points[0], points
        )
        assert len(np.unique(points, axis=0)) == min(size, 256)
        # They are the cloud's own points, all moved alike.
        original = cloud(size, i)
        moved = (points - points[0])[None] + original[:40, None]
        gaps = np.abs(moved[:, :4, None] - original).max(3).min(2).max(1)
        assert gaps.min() < 1e-5
    assert import_dataset(tmp_path, ImportOptions(points=32)).dataset.points.shape == (6, 32, 3)


@pytest.mark.parametrize(
    ("profile", "points"),
    [
        ("{c}_az{n}.mat", "{c}_az{n}.xyz"),
        ("hrrp/{c}/{n}.npy", "lidar/{c}/{n}.npy"),
        ("{c}/{i}.csv", "clouds/{i}.ply"),
        ("{c}/radar/{n}_hrrp.npy", "{c}/scans/{n}_cloud.csv"),
    ],
)
def test_clouds_pair_with_profiles_by_stem(profile, points, tmp_path):
    for i, c in enumerate(T.names):
        first = save(tmp_path / profile.format(c=c, i=i, n=i % 3), T.hrrp[i])
        second = write(tmp_path / points.format(c=c, i=i, n=i % 3), cloud(20, i))
    dataset = import_dataset(tmp_path).dataset
    assert np.array_equal(dataset.hrrp[:, 0], T.hrrp) and dataset.label.tolist() == T.label.tolist()
    for i, read in enumerate(dataset.points):
        np.testing.assert_allclose(read, cloud(20, i) - cloud(20, i).mean(0), atol=1e-5)
    for gone, left in ((first, second), (second, first)):
        kept = gone.read_bytes()
        gone.unlink()
        with pytest.raises(ZooError, match="same stem") as error:
            import_dataset(tmp_path)
        assert str(left) in str(error.value)
        gone.write_bytes(kept)


@pytest.mark.parametrize("marks", [",.", ".,", "\u00a0,"])
def test_survey_coordinates_with_thousands_separators(marks, tmp_path):
    text = "\n".join(";".join(f"{value:,.3f}" for value in point) for point in cloud(20) + SURVEY)
    (tmp_path / "a.csv").write_text(
        "X (m);Y (m);Z (m)\n" + text.translate(str.maketrans(",.", marks)), "utf-8"
    )
    np.testing.assert_allclose(
        import_samples(tmp_path / "a.csv").points[0], cloud(20) - cloud(20).mean(0), atol=1e-5
    )


def test_clouds_in_a_dictionary(tmp_path):
    clouds = np.stack([cloud(20, seed) for seed in range(6)])
    for arrays in ({"x": T.hrrp, "points": clouds + SURVEY}, {"data": clouds}):
        dataset = import_dataset(save(tmp_path / "a.h5", arrays | {"label": T.label})).dataset
        np.testing.assert_allclose(dataset.points, clouds - clouds.mean(1, keepdims=True), atol=1e-5)
        assert (dataset.hrrp is not None) == ("x" in arrays)


@pytest.mark.parametrize("key", ["CoHH", "counts"])
def test_whole_profiles_with_a_cell_for_each_point_are_no_mask(key, tmp_path):
    t, points = synthetic(each=6), np.stack([cloud(48, seed) for seed in range(24)])
    arrays = {
        key: np.round(300 * t.hrrp),
        "points": points,
        "label": t.label,
        "mask": (points[..., 0] > 0) * 1,
    }
    dataset = import_dataset(save(tmp_path / "a.npz", arrays)).dataset
    assert np.array_equal(dataset.hrrp[:, 0], arrays[key]) and dataset.points.shape == points.shape


@pytest.mark.parametrize("suffix", [".npy", ".xyz", ".pcd"])
@pytest.mark.parametrize("blank", [0, np.nan])
def test_points_with_no_return_are_left_out(blank, suffix, tmp_path):
    beams = np.insert(cloud(20), [3, 3, 17], blank, axis=0)
    path = write(tmp_path / f"a{suffix}", beams)
    points = import_samples(path, like=Recipe(points=20)).points[0]
    np.testing.assert_allclose(points, cloud(20) - cloud(20).mean(0), atol=1e-5)


def test_a_few_profiles_in_columns_are_not_taken_for_a_cloud(tmp_path):
    t = synthetic(["F22", "F35"], each=4)
    for index, name in enumerate(t.classes):
        save(tmp_path / f"{name}.npy", t.hrrp[t.label == index].T)
    with pytest.raises(ZooError, match=r"--points.*--axis columns"):
        import_dataset(tmp_path)
    assert np.array_equal(import_dataset(tmp_path, ImportOptions(axis="columns")).dataset.hrrp[:, 0], t.hrrp)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_damaged_clouds_are_named(suffix, tmp_path):
    path = write(tmp_path / f"a{suffix}", cloud(50))
    path.write_bytes(path.read_bytes()[: -32 if suffix != ".csv" else -14])
    with pytest.raises(ZooError, match=rf"a\{suffix}.*cut short"):
        import_samples(path, like=Recipe(points=16))
    if suffix != ".las":
        points = cloud(50)
        points[6, 1] = np.nan
        with pytest.raises(ZooError, match=rf"a\{suffix}: point 7 is NaN"):
            import_samples(write(path, points), like=Recipe(points=16))


@pytest.mark.parametrize("suffix", [".ply", ".pcd", ".las"])
def test_an_oversized_header_is_refused(suffix, tmp_path):
    path = write(tmp_path / f"a{suffix}", cloud(50))
    data = path.read_bytes()
    many = (
        data[:107] + b"\xff" * 4 + data[111:]
        if suffix == ".las"
        else data.replace(b" 50\n", b" 5000000000\n")
    )
    path.write_bytes(many)
    with pytest.raises(ZooError, match=rf"a\{suffix} claims .* past the limit"):
        import_samples(path)
