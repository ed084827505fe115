"""HDF5, and MAT v7.3, which is HDF5 with MATLAB's conventions."""

from typing import Any

import h5py
import numpy as np

from suite.data.importing.arrays import Array
from suite.data.importing.formats.contents import CHUNK, Variables, check_size, flatten, working_dtype
from suite.data.importing.options import Job
from zoo.errors import require


def read_hdf5(path: str, job: Job, matlab: bool = False) -> Variables:
    with h5py.File(path, "r") as file:
        datasets: list[h5py.Dataset] = []
        file.visititems(lambda _, node: datasets.append(node) if isinstance(node, h5py.Dataset) else None)
        check_size(path, sum((node.size or 0) * node.dtype.itemsize for node in datasets))
        require(
            not any(node.external or node.is_virtual for node in datasets),
            f"{path} keeps data in other files. Save it as one self-contained file.",
        )
        return flatten(_value(file, matlab))


def _value(node: h5py.Group | h5py.Dataset, matlab: bool) -> Any:
    if isinstance(node, h5py.Group):
        own = [key for key in node if isinstance(node.get(key, getlink=True), h5py.HardLink)]
        members = {key: _value(node[key], matlab) for key in own if not key.startswith("#")}
        return members if matlab else {**node.attrs, **members}
    if node.shape is None or "MATLAB_object_decode" in node.attrs:  # a string, table or categorical object
        return None
    if node.attrs.get("MATLAB_empty"):
        return np.empty(0)
    if h5py.check_string_dtype(node.dtype):
        return np.array(node.asstr("utf-8")[()], str)
    values = _numbers(node).T if matlab else _numbers(node)
    if h5py.check_ref_dtype(node.dtype):
        cells = np.empty(values.shape, object)
        for place, reference in np.ndenumerate(values):
            cells[place] = _value(node.file[reference], matlab)
        return cells
    if node.attrs.get("MATLAB_class") in (b"char", "char"):
        codec = f"utf-{8 * values.itemsize}-le"
        return np.array([row.tobytes().decode(codec) for row in np.atleast_2d(values)])
    return values


def _numbers(node: h5py.Dataset) -> Array:
    paired = node.dtype.names == ("real", "imag")
    if not node.size or not node.shape:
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
