"""NumPy's .npy and .npz, without pickle."""

import math
import zipfile
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from suite.data.importing.arrays import Array
from suite.data.importing.formats.contents import Variables, check_size, flatten, read_values
from suite.data.importing.options import Job
from zoo.errors import require


def read_npy(path: str, job: Job) -> Variables:
    with Path(path).open("rb") as stream:
        return flatten(_array(path, stream))


def read_npz(path: str, job: Job) -> Variables:
    with zipfile.ZipFile(path) as archive:
        members = [name for name in archive.namelist() if name.endswith(".npy")]
        headers = [_header(path, archive.open(member)) for member in members]
        check_size(path, sum(math.prod(shape) * dtype.itemsize for shape, _, dtype in headers))
        return flatten(
            {member.removesuffix(".npy"): _array(path, archive.open(member)) for member in members}
        )


def _header(path: str, stream: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    old = npy.read_magic(stream) == (1, 0)
    shape, fortran, dtype = (npy.read_array_header_1_0 if old else npy.read_array_header_2_0)(stream)
    require(
        not dtype.hasobject,
        f"{path} holds pickled Python objects, which could run code. Save arrays of numbers or of str, "
        "and profiles of unequal lengths as separate files.",
    )
    check_size(path, math.prod(shape) * dtype.itemsize)
    return shape, fortran, dtype


def _array(path: str, stream: IO[bytes]) -> Array:
    shape, fortran, dtype = _header(path, stream)
    return read_values(stream.read, dtype, shape).reshape(shape, order="F" if fortran else "C")
