"""HDF5, and MAT v7.3, which is HDF5 with MATLAB's conventions."""

from typing import Any

import h5py
import numpy as np

from suite.data.importing.arrays import Array
from suite.data.importing.formats.contents import Contents, Source, flatten
from suite.data.limits import check_size
from suite.data.memory import read_in_slabs
from zoo.errors import require

_COMPLEX = {("real", "imag"), ("re", "im"), ("r", "i"), ("i", "q")}


def read_hdf5(source: Source, matlab: bool = False) -> Contents:
    claimed, read = 0, dict[Any, Any]()  # by node, since links give one several names

    def value(node: Any) -> Any:
        nonlocal claimed
        if node in read:
            return read[node]
        read[node] = {}  # for a link back up, and for a named type
        if isinstance(node, h5py.Group):
            # MATLAB keeps the contents of cells under "#refs#". Links may lead nowhere, or to other files.
            own = [
                key
                for key in node
                if key[0] != "#" and type(node.get(key, getlink=True)) is not h5py.ExternalLink
            ]
            members = {
                key: value(inner)
                for key in own
                if (inner := node.get(key)) is not None and inner.file == file
            }
            read[node] = ({} if matlab else dict(node.attrs)) | members
        elif isinstance(node, h5py.Dataset):
            claimed += (node.size or 0) * node.dtype.itemsize
            check_size(source.path, claimed)
            require(not (node.external or node.is_virtual), f"{source.path} keeps its data in other files.")
            read[node] = array = _array(node, matlab)
            if array is not None and h5py.check_ref_dtype(node.dtype):
                for place, reference in np.ndenumerate(array):
                    array[place] = value(file[reference])
                if "MATLAB_class" not in node.attrs:  # a field of an array of structs, and no cell array
                    read[node] = array.ravel("F")
        return read[node]

    with h5py.File(source.path, "r") as file:
        return Contents(flatten(value(file)))


def _array(node: h5py.Dataset, matlab: bool) -> Array | None:
    attributes = node.attrs
    if node.shape is None or "MATLAB_object_decode" in attributes:  # a string, table or categorical object
        return None
    if "MATLAB_empty" in attributes:
        return np.empty(0)
    if h5py.check_string_dtype(node.dtype):
        return np.array(node.asstr("utf-8", "backslashreplace")[()], str)
    pair = node.dtype.names if tuple(map(str.lower, node.dtype.names or ())) in _COMPLEX else None

    def slab(rows: Any) -> Array:
        block = np.asarray(node[rows])
        return block[pair[0]] + 1j * block[pair[1]] if pair else block

    unit = node.chunks[0] if node.chunks else 1  # whole chunks, so that none is decompressed twice
    values = (
        read_in_slabs(node.shape, np.dtype(complex) if pair else node.dtype, slab, unit)
        if node.shape
        else slab(())
    )
    values = values.T if matlab else values
    if values.dtype.kind == "u" and attributes.get("MATLAB_class") in (b"char", "char"):
        return np.array(
            [row.tobytes().decode(f"utf-{8 * values.itemsize}-le") for row in np.atleast_2d(values)]
        )
    return values
