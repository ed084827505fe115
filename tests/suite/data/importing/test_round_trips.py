"""A random dataset, written in each layout and read back, is the same dataset."""

import laspy
import numpy as np
import pytest

from suite.data.importing import ImportOptions, import_dataset
from tests.suite.data.importing.test_clouds import write
from tests.suite.data.importing.writers import LAYOUTS, assert_same, synthetic
from zoo.errors import ZooError

NAMES = ["An-26", "BMP_2", "Citation", "F22", "Su_27", "T72", "cargo ship", "cone", "Ölfass", "坦克"]


def random_truth(random):
    classes = sorted(random.choice(NAMES, random.integers(2, 5), replace=False).tolist())
    t = synthetic(classes, 2 * random.integers(6, 9), random.integers(33, 100), random.integers(2**32))
    t.hrrp = [t.hrrp, 20 * np.log10(t.hrrp), 1e4 * t.hrrp, 1e-6 * t.hrrp][random.integers(4)]
    return t


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("layout", LAYOUTS)
def test_profiles(layout, seed, tmp_path):
    writer, options, expected = LAYOUTS[layout]
    t = random_truth(np.random.default_rng([seed, *layout.encode()]))
    path = writer(t, tmp_path, **options)
    try:
        dataset = import_dataset(path).dataset
    except ZooError as error:  # a bare matrix may fit both ways
        assert "--axis" in str(error) and layout[0] in "45"
        dataset = import_dataset(
            path, ImportOptions(axis="columns" if "turned" in options else "rows")
        ).dataset
    assert_same(dataset, t, expected)
    assert import_dataset(path, ImportOptions(recipe=dataset.recipe)).dataset.digest() == dataset.digest()


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    "suffix", [".xyz", ".csv", ".npy", ".mat", ".ply", ".pcd", ".las", ".laz", ".off", ".bin"]
)
def test_clouds(suffix, seed, tmp_path):
    random = np.random.default_rng([seed, *suffix.encode()])
    names = np.repeat(sorted(random.choice(NAMES, 2, replace=False)), 3).tolist()
    clouds = random.normal(0, random.uniform(0.2, 5, 3), (6, random.integers(20, 200), 3)).round(3)
    for row, (name, points) in enumerate(zip(names, clouds, strict=True)):
        path = write(tmp_path / name / f"{row}{suffix.replace('laz', 'las')}", points)
        if suffix == ".laz":
            laspy.read(path).write(path.with_suffix(suffix))
            path.unlink()
        elif suffix == ".off":
            np.savetxt(path, points, header=f"OFF\n{len(points)} 1 0", footer="3 0 1 2", comments="")
        elif suffix == ".bin":
            np.c_[points, random.random(len(points))].astype("<f4").tofile(path)
    dataset = import_dataset(tmp_path, ImportOptions(bin_values=4)).dataset
    assert [dataset.classes[label] for label in dataset.label] == names
    np.testing.assert_allclose(dataset.points, clouds - clouds.mean(1, keepdims=True), atol=1e-5)
