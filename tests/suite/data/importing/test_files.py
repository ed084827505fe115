"""Binary formats: agreement with their own libraries, memory, and damaged or dangerous files."""

import pickle
import struct
import tracemalloc
import zipfile

import h5py
import numpy as np
import pytest
import scipy.io

from suite.data.importing import import_dataset, import_samples
from suite.data.importing.formats import READERS, read_file
from suite.data.importing.formats.contents import Source
from suite.data.importing.notes import Notes
from suite.data.recipe import Recipe
from tests.suite.data.importing import writers
from tests.suite.data.importing.writers import save, synthetic
from zoo.errors import ZooError

T = synthetic(each=3)


@pytest.mark.parametrize("compressed", [False, True])
def test_mat_files_are_read_as_loadmat_reads_them(compressed, tmp_path):
    random, arrays = np.random.default_rng(0), {"text": "坦克"}
    for kind in ("f8", "f4", "c16", "i2", "u1"):
        for shape in ((1, 1), (7, 5), (2, 3, 5), (170, 90), (0, 0)):
            arrays[f"{kind}_{len(arrays)}"] = random.uniform(0, 100, shape).astype(kind)
    scipy.io.savemat(path := tmp_path / "a.mat", arrays, do_compression=compressed)
    ours, theirs = read_file(Source(str(path), Recipe(), Notes())).arrays, scipy.io.loadmat(path)
    assert ours.keys() == arrays.keys()
    for key, array in ours.items():
        assert array.dtype == theirs[key].dtype and np.array_equal(array, theirs[key])


@pytest.mark.parametrize("name", ["remark", "labels"])
def test_a_matlab_string_is_named_and_the_rest_is_read(name, tmp_path):
    def element(kind, content):
        return struct.pack("<II", kind, len(content)) + content + b"\0" * (-len(content) % 8)

    # SciPy writes no objects. One has its flags, three names, and a matrix that points into MATLAB's store.
    store = save(tmp_path / "store.mat", {"m": np.zeros(1, np.uint32)}).read_bytes()[128:]
    names = b"".join(element(1, text.encode()) for text in (name, "MCOS", "string"))
    path = save(tmp_path / "a.mat", {"x": T.hrrp, "y": T.label})
    path.write_bytes(path.read_bytes() + element(14, element(6, struct.pack("<II", 17, 0)) + names + store))
    if name == "labels":
        with pytest.raises(ZooError, match=r"'labels' is an object.*cellstr"):
            import_dataset(path)
    else:
        imported = import_dataset(path)
        writers.assert_same(imported.dataset, T, "")
        assert "Not read, being objects and not arrays: remark." in imported.notes


def test_mat_version_4_and_arrays_of_structs(tmp_path):
    scipy.io.savemat(tmp_path / "old.mat", {"x": T.hrrp, "y": T.label * 1.0}, format="4")
    writers.assert_same(import_dataset(tmp_path / "old.mat").dataset, T, "")
    records = np.array(list(zip(T.hrrp, T.names, strict=True)), [("echo", object), ("label", object)])
    for v73 in (False, True):
        writers.assert_same(import_dataset(save(tmp_path / f"{v73}.mat", {"s": records}, v73)).dataset, T)


@pytest.mark.parametrize("suffix", [".npy", ".npz", ".h5"])
def test_a_large_matrix_is_never_held_in_double_precision(suffix, tmp_path, monkeypatch):
    monkeypatch.setattr("suite.data.memory.CHUNK", 2**14)
    matrix = np.random.default_rng(0).random((8000, 513))
    matrix[:, -1] = np.arange(8000) % 5
    path = save(tmp_path / f"a{suffix}", matrix if suffix == ".npy" else {"x": matrix})
    tracemalloc.start()
    dataset = import_dataset(path).dataset
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.array_equal(dataset.hrrp[:, 0], matrix[:, :-1].astype(np.float32))
    assert peak < 2.9 * dataset.hrrp.nbytes


@pytest.mark.parametrize("suffix", READERS)
def test_an_empty_file_is_named(suffix, tmp_path):
    writers.matrix_a_class(T, tmp_path)
    (tmp_path / f"bad{suffix}").touch()
    with pytest.raises(ZooError, match=rf"bad\{suffix}.*empty"):
        import_dataset(tmp_path)


@pytest.mark.parametrize("kind", ["npz", "h5", "pt", "mat", "v7.3", "xlsx", "npy", "compressed", "struct"])
def test_a_truncated_file_is_named(kind, tmp_path):
    if kind in ("npy", "struct"):
        path = (
            save(tmp_path / "a.npy", T.hrrp)
            if kind == "npy"
            else save(tmp_path / "a.mat", {"s": {"x": T.hrrp}})
        )
    elif kind == "compressed":
        scipy.io.savemat(path := tmp_path / "a.mat", {"x": synthetic().hrrp}, do_compression=True)
    else:
        writer, options, _ = writers.LAYOUTS[f"6 {kind}"]
        path = writer(T, tmp_path, **options)
    whole = path.read_bytes()
    for kept in (5, 130, len(whole) // 2, len(whole) - 9, len(whole) - 2):
        path.write_bytes(whole[:kept])
        with pytest.raises(ZooError, match=path.name):
            import_samples(path)


class Marker:
    """Unpickling one creates a file."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


@pytest.mark.parametrize("suffix", [".pkl", ".npy", ".npz", ".pt", ".mat", ".s1p", ".h5"])
def test_a_pickle_is_never_loaded(suffix, tmp_path):
    marker, path = Marker(tmp_path / "loaded"), tmp_path / f"a{suffix}"
    if suffix == ".pt":
        import torch

        torch.save({"x": marker}, path)
    elif suffix in (".npy", ".npz"):
        objects = np.array([marker])
        save(path, objects if suffix == ".npy" else {"x": objects})
    else:
        path.write_bytes(pickle.dumps(marker))
    with pytest.raises(ZooError, match=rf"a\{suffix}" + ".*pickle" * (suffix[1] in "np")):
        import_dataset(path)
    assert not marker.path.exists()


@pytest.mark.parametrize("suffix", [".npy", ".npz", ".h5", ".mat"])
def test_an_oversized_header_is_refused(suffix, tmp_path):
    path, shape = tmp_path / f"a{suffix}", (10**9, 512)
    if suffix == ".h5":
        with h5py.File(path, "w") as file:
            file.create_dataset("x", shape, "f4", chunks=(16, 512))
    elif suffix == ".mat":
        data = save(path, T.hrrp).read_bytes()
        path.write_bytes(data.replace(struct.pack("<II", *T.hrrp.shape), struct.pack("<II", *shape), 1))
    else:
        with (tmp_path / "a.npy").open("wb") as file:
            np.lib.format.write_array_header_1_0(
                file, {"descr": "<f4", "fortran_order": False, "shape": shape}
            )
        with zipfile.ZipFile(tmp_path / "a.npz", "w") as archive:
            archive.write(tmp_path / "a.npy", "x.npy")
    with pytest.raises(ZooError, match=rf"a\{suffix} claims 1,907 GiB"):
        import_dataset(path)


def test_nan_and_a_class_of_one_sample_name_their_files(tmp_path):
    writers.prefixed_files(T, tmp_path)
    save(tmp_path / "F22_4.mat", np.where(np.arange(48) == 9, np.nan, T.hrrp[4]))
    with pytest.raises(ZooError, match=r"F22_4\.mat has an empty cell or NaN"):
        import_dataset(tmp_path)
    save(tmp_path / "B2_1.mat", T.hrrp[0])
    with pytest.raises(ZooError, match=r"B2_1\.mat is the only sample of class 'B2'"):
        import_dataset(tmp_path)


def test_labels_that_do_not_fit_are_refused(tmp_path):
    with pytest.raises(ZooError, match=r"a\.npz: 'label' \(11\) does not have one value"):
        import_dataset(save(tmp_path / "a.npz", {"x": T.hrrp, "label": T.label[1:]}))
