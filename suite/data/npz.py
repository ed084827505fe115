"""The dataset file: one `.npz`, versioned, with no pickle. Also NumPy's files in general."""

import math
import re
import zipfile
import zlib
from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from suite.data.dataset import Dataset
from suite.data.limits import check_size
from suite.data.memory import read_in_slabs
from suite.data.recipe import Recipe
from suite.runtime.files import atomic_file
from zoo.errors import ZooError, require

FORMAT = 2
_FORMAT_1_KEY = re.compile("hrrp|points|label|classes|aspect_deg|group|sequence|split|symmetric")
_KEY = re.compile(rf"{_FORMAT_1_KEY.pattern}|format|scale|channels|cell_size|recipe|meta_(names|\d+)")


def save_dataset(dataset: Dataset, path: str | PathLike[str], overwrite: bool = False) -> None:
    """Write `dataset` to an `.npz` file, atomically."""
    require(Path(path).suffix == ".npz", f"{path}: a dataset file's name ends in .npz.")
    described: dict[str, Any] = {
        "scale": dataset.scale,
        "channels": dataset.channels,
        "cell_size": dataset.cell_size,
        "recipe": dataset.recipe and dataset.recipe.model_dump_json(exclude_defaults=True),
        "meta_names": list(dataset.meta),  # apart from the keys, which become names in an archive
        **{f"meta_{place}": values for place, values in enumerate(dataset.meta.values())},
    }
    described = {key: value for key, value in described.items() if value is not None and np.size(value)}
    with atomic_file(Path(path), overwrite) as scratch:
        np.savez(scratch, allow_pickle=False, format=FORMAT, **dataset.arrays(), **described)


def read_dataset(path: Path) -> Dataset:
    """Read a dataset file of this or any earlier format."""
    try:
        version = read_arrays(path, "format".__eq__).get("format", np.array(1)).tolist()
        require(version in (1, FORMAT), f"{path} has dataset format {version}. Upgrade hrrp-zoo to read it.")
        arrays: dict[str, Any] = read_arrays(path, (_KEY if version > 1 else _FORMAT_1_KEY).fullmatch)
        arrays.pop("format", None)
        require("label" in arrays, f"{path} has no 'label' array.")
        meta = {name: arrays.pop(f"meta_{n}") for n, name in enumerate(arrays.pop("meta_names", ()))}
        recipe = Recipe.model_validate_json(str(arrays.pop("recipe"))) if "recipe" in arrays else None
        dataset = Dataset(**arrays, meta=meta, recipe=recipe, name=str(path))
    except ZooError:
        raise
    except UnicodeDecodeError as error:
        raise ZooError(f"{path} holds text that is not UTF-8: {error}") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, KeyError, TypeError) as error:
        raise ZooError(f"{path} is empty, cut short or not a dataset file ({error}).") from None
    dataset.name = path.stem
    return dataset


def dataset_keys(path: str | PathLike[str]) -> set[str]:
    """The keys of a dataset file, or none if it is any other file."""
    try:
        with zipfile.ZipFile(path) as archive:
            keys = {name.removesuffix(".npy") for name in archive.namelist()}
    except (zipfile.BadZipFile, OSError):
        return set()  # its reader will say what is wrong
    whole = {"label", "classes"} <= keys and keys & {"hrrp", "points"}
    return keys if whole and ("format" in keys or all(map(_FORMAT_1_KEY.fullmatch, keys))) else set()


def read_arrays(path: str | Path, wanted: Callable[[str], object] = bool) -> dict[str, NDArray[Any]]:
    """The arrays of an `.npz` whose keys are `wanted`, once their headers pass the size limit."""
    with zipfile.ZipFile(path) as archive:
        members = {
            name[:-4]: name for name in archive.namelist() if name.endswith(".npy") and wanted(name[:-4])
        }
        headers = [_header(path, archive.open(member)) for member in members.values()]
        check_size(path, sum(math.prod(shape) * dtype.itemsize for shape, _, dtype in headers))
        return {key: read_array(path, archive.open(member)) for key, member in members.items()}


def read_array(path: str | Path, stream: IO[bytes]) -> NDArray[Any]:
    """One `.npy`. Unlike `numpy.load`, it never holds large profiles in double precision."""
    shape, fortran, dtype = _header(path, stream)
    first, *rest = (shape[::-1] if fortran else shape) or (1,)

    def slab(rows: slice) -> NDArray[Any]:
        values = np.empty((rows.stop - rows.start, *rest), dtype)
        if stream.readinto(values.reshape(-1).view(np.uint8)) < values.nbytes:  # type: ignore[attr-defined]
            raise EOFError("its values end early")
        return values

    values = read_in_slabs((first, *rest), dtype, slab)
    return values.T if fortran else values.reshape(shape)


def _header(path: str | Path, stream: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    old = npy.read_magic(stream) == (1, 0)
    shape, fortran, dtype = (npy.read_array_header_1_0 if old else npy.read_array_header_2_0)(stream)
    require(
        not dtype.hasobject,
        f"{path} holds pickled Python objects, which could run code. Save arrays of numbers or of str, "
        "and profiles of unequal lengths as separate files.",
    )
    check_size(path, math.prod(shape) * dtype.itemsize)
    return shape, fortran, dtype
