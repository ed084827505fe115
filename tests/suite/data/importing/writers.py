"""One set of profiles, written in each layout by the libraries that users write them with."""

from dataclasses import dataclass

import h5py
import hdf5storage
import numpy as np
import pandas as pd
import scipy.io


@dataclass
class Truth:
    hrrp: np.ndarray  # (N, L) float32
    label: np.ndarray
    classes: list
    aspect: np.ndarray

    @property
    def names(self):
        return np.array(self.classes)[self.label]

    @property
    def side(self):
        return np.array(["train", "train", "val", "test"])[np.arange(len(self.label)) % 4]


def synthetic(classes=("BTR_60", "F22", "ZSU_23_4", "坦克"), each=12, cells=48, seed=0):
    """Independent profiles: a few scatterers in the middle of the window, over noise."""
    random = np.random.default_rng(seed)
    label = np.repeat(np.arange(len(classes)), each)
    centres = cells * random.uniform(0.35, 0.65, (len(label), 4, 1))
    peaks = np.exp(-(((np.arange(cells) - centres) / 1.5) ** 2)) * random.uniform(0.5, 1, centres.shape)
    hrrp = peaks.sum(1) + random.rayleigh(0.02, (len(label), cells))
    aspect = random.permutation(1440)[: len(label)] / 4
    return Truth(hrrp.astype(np.float32), label, list(classes), aspect)


def save(path, value, v73=False):
    """An array or a dictionary of them, in the format of the path's suffix."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".mat":
        value = value if isinstance(value, dict) else {"CoHH": value}
        if v73:
            hdf5storage.savemat(str(path), value, store_python_metadata=False)
        else:
            scipy.io.savemat(path, value)
    elif path.suffix == ".npy":
        np.save(path, value)
    elif path.suffix == ".npz":
        np.savez(path, **value)
    elif path.suffix == ".h5":
        with h5py.File(path, "w") as file:
            for key, array in value.items():
                file[key] = array.astype(object) if array.dtype.kind == "U" else array
    else:
        np.savetxt(path, value, delimiter="," if path.suffix == ".csv" else " ")
    return path


def prefixed_files(t, root):
    for i, (profile, name) in enumerate(zip(t.hrrp, t.names, strict=True)):
        save(root / f"{name}_{i}.mat", profile.astype(float)[:, None])
    return root


def prefixed_files_with_angles(t, root):
    for profile, name, angle in zip(t.hrrp, t.names, t.aspect, strict=True):
        save(root / f"{name}_az{angle}.mat", {"CoHH": profile, "range": np.arange(len(profile)) * 0.3})
    return root


def structs(t, root, v73=False):
    for i, (profile, name, side) in enumerate(zip(t.hrrp, t.names, t.side, strict=True)):
        save(root / side / f"{i:04}.mat", {"s": {"sig": profile, "tag": str(name)}}, v73)
    return root


def matrix_a_split(t, root, where="one-hot", turned=False, v73=False):
    columns = {
        "one-hot": [np.eye(len(t.classes))[t.label], t.hrrp],
        "first": [t.label + 1, t.hrrp],
        "last": [t.hrrp, t.label],
    }[where]
    matrix = np.column_stack(columns)
    for name, rows in (("Train", t.side != "test"), ("Test", t.side == "test")):
        save(root / f"{name}_x.mat", {f"{name}_x": matrix[rows].T if turned else matrix[rows]}, v73)
    return root


def matrix_a_class(t, root, suffix=".mat", turned=False, v73=False):
    for index, name in enumerate(t.classes):
        matrix = t.hrrp[t.label == index]
        save(root / f"{name}{suffix}", matrix.T if turned else matrix, v73)
    return root


def folders_of_profiles(t, root, suffix=".npy"):
    for i, (profile, name, side) in enumerate(zip(t.hrrp, t.names, t.side, strict=True)):
        save(root / side / name / f"{i}{suffix}", profile)
    return root


def folders_of_recordings(t, root):
    for index, name in enumerate(t.classes):
        for run, rows in enumerate(np.array_split(t.hrrp[t.label == index], 2)):
            save(root / name / f"run{run}.npy", rows)
    return root


def frame(t):
    table = pd.DataFrame(t.hrrp.astype(float)).add_prefix("cell_")
    return pd.concat([pd.DataFrame({"label": t.names, "azimuth": t.aspect}), table], axis=1)


def table(t, root, suffix=".csv"):
    path = root / f"all{suffix}"
    if suffix == ".xlsx":
        frame(t).to_excel(path)
    else:
        frame(t).to_csv(path, sep="\t" if suffix == ".tsv" else ",", index=suffix == ".csv")
    return path


def dictionary(t, root, suffix=".npz", v73=False):
    path = root / f"all{suffix}"
    if suffix == ".pt":
        import torch

        arrays = {"x": t.hrrp, "y": t.label, "angle": t.aspect}
        torch.save({key: torch.tensor(a) for key, a in arrays.items()} | {"classes": t.classes}, path)
        return path
    names = t.names.astype(object) if suffix == ".mat" else t.names
    return save(path, {"X": t.hrrp, "labels": names, "az": t.aspect}, v73)


def file_a_view(t, root):
    for profile, name, angle in zip(t.hrrp, t.names, t.aspect, strict=True):
        save(root / name / f"theta90_phi{angle}.txt", profile)
    return root


# name: (writer, its options, what comes back besides values and a partition into classes)
LAYOUTS = {
    "1 counters": (prefixed_files, {}, "names"),
    "1 angles": (prefixed_files_with_angles, {}, "names aspect"),
    "2 v5": (structs, {}, "names split"),
    "2 v7.3": (structs, {"v73": True}, "names split"),
    "3 one-hot": (matrix_a_split, {}, "test"),
    "3 one-hot, transposed": (matrix_a_split, {"turned": True}, "test"),
    "3 first": (matrix_a_split, {"where": "first", "v73": True}, "test"),
    "3 last": (matrix_a_split, {"where": "last"}, "test"),
    "3 last, transposed": (matrix_a_split, {"where": "last", "turned": True}, "test"),
    "4 mat": (matrix_a_class, {}, "names"),
    "4 v7.3, transposed": (matrix_a_class, {"v73": True, "turned": True}, "names"),
    "4 npy": (matrix_a_class, {"suffix": ".npy"}, "names"),
    "4 csv": (matrix_a_class, {"suffix": ".csv"}, "names"),
    "5 profiles": (folders_of_profiles, {}, "names split"),
    "5 recordings": (folders_of_recordings, {}, "names"),
    **{f"6 {s}": (table, {"suffix": f".{s}"}, "names aspect") for s in ("csv", "tsv", "xlsx")},
    **{f"6 {s}": (dictionary, {"suffix": f".{s}"}, "names aspect") for s in ("npz", "h5", "pt", "mat")},
    "6 v7.3": (dictionary, {"suffix": ".mat", "v73": True}, "names aspect"),
    "7": (file_a_view, {}, "names aspect"),
}


def assert_same(dataset, t, expected="names"):
    """Every profile comes back once, bit for bit, with its own class, angle and side."""
    assert dataset.hrrp.shape == (len(t.hrrp), 1, t.hrrp.shape[1])
    row_of = {profile.tobytes(): row for row, profile in enumerate(t.hrrp)}
    rows = np.array([row_of[profile.tobytes()] for profile in dataset.hrrp])
    assert sorted(rows) == list(range(len(rows)))
    if "names" in expected:
        assert np.array(dataset.classes)[dataset.label].tolist() == t.names[rows].tolist()
    else:
        assert dataset.label.tolist() == t.label[rows].tolist()
    if "aspect" in expected:
        np.testing.assert_allclose(dataset.aspect_deg, t.aspect[rows], rtol=1e-14)
    if "split" in expected:
        assert np.array(["train", "val", "test"])[dataset.split].tolist() == t.side[rows].tolist()
    if "test" in expected:
        assert ((dataset.split == 2) == (t.side[rows] == "test")).all()
