"""HDF5, and MAT v7.3, which is HDF5 with MATLAB's conventions."""

from typing import Any

import h5py
import numpy as np

from suite.data.importing.arrays import Array
from suite.data.importing.formats.contents import CHUNK, Variables, check_size, flatten, working_dtype
from suite.data.importing.options import Job
from zoo.errors import require


def read_hdf5(path: str, job: Job, matlab: bool = False) -> Variables:
    claimed = 0

    def value(node: h5py.Group | h5py.Dataset) -> Any:
        nonlocal claimed
        if isinstance(node, h5py.Group):
            # MATLAB keeps the contents of cells under "#refs#". Links may lead to other files.
            own = [
                key for key in node if key[0] != "#" and type(node.get(key, getlink=True)) is h5py.HardLink
            ]
            return ({} if matlab else dict(node.attrs)) | {key: value(node[key]) for key in own}
        claimed += (node.size or 0) * node.dtype.itemsize
        check_size(path, claimed)
        require(
            not (node.external or node.is_virtual), f"{path} keeps its data in other files: save it whole."
        )
        array = _array(node, matlab)
        if array is not None and h5py.check_ref_dtype(node.dtype):
            for place, reference in np.ndenumerate(array):
                array[place] = value(file[reference])
        return array

    with h5py.File(path, "r") as file:
        return flatten(value(file))


def _array(node: h5py.Dataset, matlab: bool) -> Array | None:
    attributes = node.attrs
    if node.shape is None or "MATLAB_object_decode" in attributes:  # a string, table or categorical object
        return None
    if "MATLAB_empty" in attributes:
        return np.empty(0)
    if h5py.check_string_dtype(node.dtype):
        return np.array(node.asstr("utf-8")[()], str)
    values = _numbers(node).T if matlab else _numbers(node)
    if values.dtype.kind == "u" and attributes.get("MATLAB_class") in (b"char", "char"):
        return np.array(
            [row.tobytes().decode(f"utf-{8 * values.itemsize}-le") for row in np.atleast_2d(values)]
        )
    return values


def _numbers(node: h5py.Dataset) -> Array:
    paired = node.dtype.names == ("real", "imag")
    if not node.shape or not node.size or (node.size <= CHUNK and not paired):
        return np.asarray(node[()])
    values = np.empty(node.shape, working_dtype(np.dtype(complex) if paired else node.dtype, node.shape))
    # Slabs along the longest axis, of whole chunks, so that none is decompressed twice.
    axis = int(np.argmax(node.shape))
    unit = node.chunks[axis] if node.chunks else 1
    step = unit * max(1, CHUNK * node.shape[axis] // node.size // unit)
    for start in range(0, node.shape[axis], step):
        slab = (slice(None),) * axis + (slice(start, start + step),)
        block = node[slab]
        values[slab] = block["real"] + 1j * block["imag"] if paired else block
    return values
