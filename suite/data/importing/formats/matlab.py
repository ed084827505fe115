"""MAT files. SciPy reads them, except that a v5 file's plain matrices, text and structs are read here.

Their headers must be walked anyway, to check the sizes that they claim. Reading on from there is
quicker for small files, and never holds a large matrix in double precision.
"""

import io
import math
import struct
import zlib
from collections.abc import Callable
from typing import IO, Any

import numpy as np

from suite.data.importing.arrays import Array
from suite.data.importing.formats.contents import Variables, check_size, flatten, read_values
from suite.data.importing.options import Job

_STORED = {1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", 7: "f4", 9: "f8", 12: "i8", 13: "u8"}
_DTYPES = {order: {code: np.dtype(order + kind) for code, kind in _STORED.items()} for order in "<>"}
_MATRIX, _COMPRESSED = 14, 15
_STRUCT, _CHAR, _SPARSE, _NUMERIC, _OPAQUE = 2, 4, 5, range(6, 16), 17
_UTF16 = {"<": "utf-16-le", ">": "utf-16-be"}
_COMPLEX_FLAG = 0x800
_BYTE_ORDERS = {b"\0\1IM": "<", b"\1\0MI": ">"}

Read = Callable[[int], bytes]


def read_mat(path: str, job: Job) -> Variables:
    with open(path, "rb", buffering=io.DEFAULT_BUFFER_SIZE) as file:  # noqa: PTH123 (Path costs a fifth)
        head = file.read(128)
        if head[124:] == b"\0\2IM" or head.startswith(b"\x89HDF"):
            from suite.data.importing.formats.hdf5 import read_hdf5

            return read_hdf5(path, job, matlab=True)
        order = _BYTE_ORDERS.get(head[124:])
        if order is None:  # version 4, or no MAT file at all
            from scipy.io import whosmat

            check_size(path, sum(8 * math.prod(map(int, shape)) for _, shape, _ in whosmat(file)))
            return _read_with_scipy(file, None, "<")
        variables, others = _read_plain(path, file, order)
        if others:
            variables |= _read_with_scipy(file, others, order)
        return variables


def _read_plain(path: str, file: IO[bytes], order: str) -> tuple[Variables, list[str]]:
    """The plain variables, and the names of the others."""
    variables: Variables = {}
    others = []
    claimed, position = 0, 128
    while tag := file.read(8):
        kind, size = struct.unpack(order + "II", tag)
        position += 8 + size
        read: Read = file.read
        if compressed := kind == _COMPRESSED:
            read = _inflater(file, size)
            kind, size = struct.unpack(order + "II", read(8))
        if kind != _MATRIX:
            raise ValueError("a variable's header is damaged")
        flags, shape, name = _header(read, order)
        claimed += max(size, math.prod(shape) * (4 if flags & 0xFF in _NUMERIC else 8))
        check_size(path, claimed)
        if flags & 0xFF in (_OPAQUE, _SPARSE):
            variables[name] = None
        elif name:  # the nameless one is MATLAB's own store of objects
            if (found := _plain_value(read, order, flags, shape, name)) is None:
                others.append(name)
            else:
                variables |= found
                if compressed:
                    read(8)  # on to the end of the stream, where zlib checks its sum
        file.seek(position)
    return variables, others


def _header(read: Read, order: str) -> tuple[int, tuple[int, ...], str]:
    """A matrix's flags, whose low byte is its class, and its shape and name."""
    flags = struct.unpack(order + "4I", read(16))[2]
    dimensions = b"" if flags & 0xFF == _OPAQUE else _field(read, order)[1]
    shape = struct.unpack(f"{order}{len(dimensions) // 4}I", dimensions)
    return flags, shape, _field(read, order)[1].decode("latin1")


def _plain_value(read: Read, order: str, flags: int, shape: tuple[int, ...], name: str) -> Variables | None:
    """A numeric matrix, a line of text, or the fields of one struct of those. None for anything else."""
    if flags & 0xFF in _NUMERIC:
        values = _numbers(read, order, shape)
        if flags & _COMPLEX_FLAG:
            values = values.astype(np.result_type(values, np.complex64))
            values.imag = _numbers(read, order, shape)
        return {name: values.reshape(shape, order="F")}
    if flags & 0xFF == _CHAR and len(shape) == 2 and shape[0] == 1 and 0 < shape[1] <= 1000:
        kind, text = _field(read, order)
        return {name: np.array([text.decode(_UTF16[order] if kind in (4, 17) else "utf-8", "replace")])}
    if flags & 0xFF != _STRUCT or shape != (1, 1):
        return None
    (length,), keys = struct.unpack(order + "I", _field(read, order)[1]), _field(read, order)[1]
    fields: Variables = {}
    for start in range(0, len(keys), length):
        key = keys[start : start + length].partition(b"\0")[0].decode("latin1")
        if struct.unpack(order + "II", read(8))[1] == 0:
            return None
        found = _plain_value(read, order, *_header(read, order)[:2], f"{name}/{key}")
        if found is None:
            return None
        fields |= found
    return fields


def _tag(read: Read, order: str) -> tuple[int, int, bytes | None]:
    """An element's type and size, and its bytes if they are few enough to lie in the tag."""
    tag = read(8)
    kind, size = struct.unpack(order + "II", tag)
    return (kind & 0xFFFF, kind >> 16, tag[4 : 4 + (kind >> 16)]) if kind >> 16 else (kind, size, None)


def _field(read: Read, order: str) -> tuple[int, bytes]:
    """The type and the bytes of a short element."""
    kind, size, inline = _tag(read, order)
    data = read(min(size + -size % 8, 2**20)) if inline is None else inline
    if len(data) < size:
        raise EOFError("a variable's header or text ends early")
    return kind, data[:size]


def _numbers(read: Read, order: str, shape: tuple[int, ...]) -> Array:
    kind, size, inline = _tag(read, order)
    dtype = _DTYPES[order][kind]
    if size != math.prod(shape) * dtype.itemsize:
        raise ValueError(f"a matrix of shape {shape} has {size} bytes")
    if inline is not None:
        return np.frombuffer(inline, dtype)
    values = read_values(read, dtype, shape)
    read(-size % 8)
    return values


def _inflater(file: IO[bytes], size: int) -> Read:
    """`read` for the next `size` bytes of `file`, decompressed."""
    inflate = zlib.decompressobj()
    if size <= 4096:
        return io.BytesIO(zlib.decompress(file.read(size))).read

    def read(count: int) -> bytes:
        nonlocal size
        pieces = []
        while count and not inflate.eof:
            packed = inflate.unconsumed_tail
            if not packed:
                packed = file.read(min(size, 2**18))
                size -= len(packed)
            pieces.append(inflate.decompress(packed, count))
            count -= len(pieces[-1])
            if not (packed or pieces[-1] or inflate.eof):
                raise EOFError("compressed data ends early")
        return b"".join(pieces)

    return read


def _read_with_scipy(file: IO[bytes], names: list[str] | None, order: str) -> Variables:
    from scipy.io import loadmat

    # Old files store text as 16-bit units, of which SciPy would by default keep only the low bytes.
    codec = {} if names is None else {"uint16_codec": _UTF16[order]}
    loaded = loadmat(file, variable_names=names, **codec)
    return flatten({name: _unwrapped(value) for name, value in loaded.items() if not name.startswith("__")})


def _unwrapped(value: Any) -> Any:
    """Structs as dictionaries, and None for objects, function handles and sparse matrices."""
    if type(value) is not np.ndarray:
        return None
    if fields := value.dtype.names:
        records = [
            dict(zip(fields, map(_unwrapped, record), strict=True)) for record in value.ravel().tolist()
        ]
        return records[0] if len(records) == 1 else records
    if value.dtype.kind == "O":
        for place, cell in np.ndenumerate(value):
            value[place] = _unwrapped(cell)
    return value
