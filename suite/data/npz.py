"""The dataset file: one `.npz`, versioned, with no pickle."""

import math
import zipfile
import zlib
from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suite.data.dataset import MAX_BYTES, Dataset
from suite.files import atomic_file
from zoo.errors import ZooError, require

FORMAT = 1
KEYS = ("hrrp", "points", "label", "classes", "aspect_deg", "group", "sequence", "split", "symmetric")


def save_dataset(dataset: Dataset, path: str | PathLike[str], overwrite: bool = False) -> None:
    """Write `dataset` to an `.npz` file, atomically."""
    require(Path(path).suffix == ".npz", f"{path}: a dataset file's name ends in .npz.")
    with atomic_file(Path(path), overwrite) as scratch:
        np.savez(scratch, allow_pickle=False, format=FORMAT, **dataset.arrays())


def read_dataset(path: Path) -> Dataset:
    """Read a dataset file of this or any earlier format."""
    arrays: dict[str, Any] = read_arrays(path, ("format", *KEYS))
    version = arrays.pop("format", np.array(1)).tolist()
    require(version == FORMAT, f"{path} has dataset format {version}. Upgrade hrrp-zoo to read it.")
    require("label" in arrays, f"{path} has no 'label' array.")
    try:
        dataset = Dataset(**arrays, name=str(path))
    except UnicodeDecodeError as error:
        raise ZooError(f"{path} holds text that is not UTF-8: {error}") from None
    dataset.name = path.stem
    return dataset


def read_arrays(path: Path, keys: Iterable[str] | None = None) -> dict[str, NDArray[Any]]:
    """The arrays of an `.npz` (those of `keys` that it has), once their headers pass the size limit."""
    try:
        with zipfile.ZipFile(path) as archive:
            members = {
                name.removesuffix(".npy"): name for name in archive.namelist() if name.endswith(".npy")
            }
            members = members if keys is None else {key: members[key] for key in keys if key in members}
            claimed = sum(_claimed_bytes(path, archive, member) for member in members.values())
            require(
                claimed <= MAX_BYTES,
                f"{path} claims {claimed / 2**30:,.0f} GiB of data, past the limit of {MAX_BYTES >> 30} GiB.",
            )
            return {key: np.lib.format.read_array(archive.open(member)) for key, member in members.items()}
    except ZooError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError) as error:
        raise ZooError(f"{path} is empty, cut short or not an .npz file ({error}).") from None


def _claimed_bytes(path: Path, archive: zipfile.ZipFile, member: str) -> int:
    with archive.open(member) as stream:
        old = np.lib.format.read_magic(stream) == (1, 0)
        shape, _, dtype = (
            np.lib.format.read_array_header_1_0 if old else np.lib.format.read_array_header_2_0
        )(stream)
    require(
        not dtype.hasobject,
        f"{path}: '{member.removesuffix('.npy')}' holds pickled Python objects, which could run code. "
        "Save it as an array of numbers or of str.",
    )
    return math.prod(shape) * dtype.itemsize
