"""Files of named arrays: MATLAB's, HDF5, NumPy's and PyTorch's. Nothing is unpickled."""

import io
import math
import pickle
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
from scipy.io import loadmat
from scipy.io.matlab._mio5 import MatFile5Reader  # `whosmat` fails on a file that holds a MATLAB string

from suite.data.importing.arrays import Array
from suite.data.importing.formats.contents import Source, check_archive
from suite.data.limits import check_size
from suite.data.memory import read_in_slabs
from suite.data.npz import read_array, read_arrays
from zoo.errors import ZooError, require

# Old files store text as 16-bit units, of which SciPy would by default keep only the low bytes.
_BYTE_ORDERS = {b"\0\1IM": ("<", "utf-16-le"), b"\1\0MI": (">", "utf-16-be")}
_SINGLE = 7  # MATLAB's number for that class
_COMPLEX = {("real", "imag"), ("re", "im"), ("r", "i"), ("i", "q")}


def read_mat(source: Source) -> Any:
    with io.FileIO(source.path) as raw:
        start = raw.read(2**16)
        if start[124:128] == b"\0\2IM" or start.startswith(b"\x89HDF"):
            return read_hdf5(source, matlab=True)
        if start[124:128] not in _BYTE_ORDERS:  # version 4, which is never compressed
            check_size(source.path, raw.seek(0, io.SEEK_END))
            return {key: _unwrapped(value) for key, value in loadmat(source.path).items()}
        file = io.BytesIO(start) if len(start) < 2**16 else io.BufferedReader(raw)
        order, codec = _BYTE_ORDERS[start[124:128]]
        reader, variables, claimed = MatFile5Reader(file, order, uint16_codec=codec), {}, 0
        reader.initialize_read()
        place, end = 128, file.seek(0, io.SEEK_END)
        while file.seek(place) != end:
            header, place = reader.read_var_header()
            claimed += math.prod(header.dims or ()) * (4 if header.mclass == _SINGLE else 8)
            check_size(source.path, claimed)
            if header.name != b"":  # which is MATLAB's own store of objects
                value = reader.read_var_array(header)
                variables[header.name.decode("latin-1")] = _unwrapped(value)
    return variables


def _unwrapped(value: Any) -> Any:
    """Structs as dictionaries, and None for objects, function handles and sparse matrices."""
    if type(value) is not np.ndarray:
        return None
    if fields := value.dtype.names:
        records = [dict(zip(fields, map(_unwrapped, each), strict=True)) for each in value.ravel("F")]
        return records[0] if len(records) == 1 else records
    return np.frompyfunc(_unwrapped, 1, 1)(value) if value.dtype.kind == "O" else value


def read_hdf5(source: Source, matlab: bool = False) -> Any:
    """MAT v7.3 is HDF5 with MATLAB's conventions."""
    import h5py

    claimed, read = 0, dict[Any, Any]()  # by node, since links give one several names

    def value(node: Any) -> Any:
        nonlocal claimed
        if node in read:
            return read[node]
        read[node] = {}  # for a link back up, and for a named type
        if isinstance(node, h5py.Group):
            # MATLAB keeps the contents of cells under "#refs#". Links may lead nowhere, or to other files.
            links = {key: node.get(key, getlink=True) for key in node if key[0] != "#"}
            own = {key: node.get(key) for key, link in links.items() if type(link) is not h5py.ExternalLink}
            members = {key: value(inner) for key, inner in own.items() if inner and inner.file == file}
            read[node] = ({} if matlab else dict(node.attrs)) | members
        elif isinstance(node, h5py.Dataset):
            claimed += (node.size or 0) * node.dtype.itemsize
            check_size(source.path, claimed)
            require(not (node.external or node.is_virtual), f"{source.path} keeps its data in other files.")
            array = _array(node, matlab, text=bool(h5py.check_string_dtype(node.dtype)))
            if array is not None and h5py.check_ref_dtype(node.dtype):
                array = np.frompyfunc(lambda reference: value(file[reference]), 1, 1)(np.atleast_1d(array))
                array = array if "MATLAB_class" in node.attrs else array.ravel("F")  # a field of structs
            read[node] = array
        return read[node]

    with h5py.File(source.path, "r") as file:
        return value(file)


def _array(node: Any, matlab: bool, text: bool) -> Any:
    if node.shape is None or "MATLAB_object_decode" in node.attrs:  # a string, table or categorical object
        return None
    if "MATLAB_empty" in node.attrs:
        return np.empty(0)
    if text:
        return np.array(node.asstr("utf-8", "backslashreplace")[()], str)
    pair = node.dtype.names if tuple(map(str.lower, node.dtype.names or ())) in _COMPLEX else None

    def slab(rows: Any) -> Array:
        block = np.asarray(node[rows])
        return block[pair[0]] + 1j * block[pair[1]] if pair else block

    unit = node.chunks[0] if node.chunks else 1  # whole chunks, so that none is decompressed twice
    dtype = np.dtype(complex) if pair else node.dtype
    values = read_in_slabs(node.shape, dtype, slab, unit) if node.shape else slab(())
    values = values.T if matlab else values
    if dtype.kind == "u" and node.attrs.get("MATLAB_class") in (b"char", "char"):
        return np.array([row.tobytes().decode(f"utf-{8 * row.itemsize}-le") for row in np.atleast_2d(values)])
    return values


def read_npy(source: Source) -> Any:
    with Path(source.path).open("rb") as stream:
        return read_array(source.path, stream)


def read_npz(source: Source) -> Any:
    return read_arrays(source.path)


def read_pt(source: Source) -> Any:
    import torch

    def plain(value: Any) -> Any:
        if isinstance(value, torch.Tensor):
            check_size(source.path, value.numel() * value.element_size())
            return (value.float() if value.dtype == torch.bfloat16 else value).numpy(force=True)
        if isinstance(value, list | tuple):
            if len({inner.ndim for inner in value if isinstance(inner, torch.Tensor)}) < 2:
                return list(map(plain, value))
            value = dict(enumerate(value, 1))  # (x, y), not a series of profiles
        return {key: plain(inner) for key, inner in value.items()} if isinstance(value, dict) else value

    if zipfile.is_zipfile(source.path):
        check_archive(source.path)
    try:
        return plain(torch.load(source.path, map_location="cpu", weights_only=True))
    except pickle.UnpicklingError:
        problem = "is empty, damaged or holds pickled Python objects, which could run code"
        raise ZooError(f"{source.path} {problem}. Save only tensors, numbers, str, dict and list.") from None
