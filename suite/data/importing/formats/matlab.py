"""MAT files. SciPy reads versions 4 to 7, and version 7.3 is HDF5."""

import io
import math
from typing import IO, Any

import numpy as np
from scipy.io import loadmat, whosmat
from scipy.io.matlab._mio5 import MatFile5Reader  # `loadmat` takes three times as long on a small file

from suite.data.importing.formats.contents import Contents, Source, flatten
from suite.data.limits import MAX_BYTES, check_size

_SMALL = MAX_BYTES // 1032 // 8  # such a file cannot pass the limit, however well zlib packed its bytes
_BYTE_ORDERS = {b"\0\1IM": ("<", "utf-16-le"), b"\1\0MI": (">", "utf-16-be")}


def read_mat(source: Source) -> Contents:
    with open(source.path, "rb", buffering=0) as raw:  # noqa: PTH123 (Path would cost a tenth)
        start = raw.read(2**16)
        if start[124:128] == b"\0\2IM" or start.startswith(b"\x89HDF"):
            from suite.data.importing.formats.hdf5 import read_hdf5

            return read_hdf5(source, matlab=True)
        file: IO[bytes] = io.BytesIO(start) if len(start) < 2**16 else io.BufferedReader(raw)
        order, codec = _BYTE_ORDERS.get(start[124:128], (None, None))
        if file.seek(0, io.SEEK_END) > _SMALL or not order:
            _check_sizes(source.path, file)
        try:
            # Old files store text as 16-bit units, of which SciPy would by default keep only the low bytes.
            loaded = (
                MatFile5Reader(file, order, uint16_codec=codec).get_variables() if order else loadmat(file)
            )
        except (ValueError, TypeError, MemoryError):
            _check_sizes(source.path, file)
            raise
    return Contents(flatten({key: _unwrapped(value) for key, value in loaded.items() if key[:2] != "__"}))


def _check_sizes(path: str, file: IO[bytes]) -> None:
    file.seek(0)
    sizes = (math.prod(map(int, shape)) * (4 if kind == "single" else 8) for _, shape, kind in whosmat(file))
    check_size(path, sum(sizes))


def _unwrapped(value: Any) -> Any:
    """Structs as dictionaries, and None for objects, function handles and sparse matrices."""
    if type(value) is not np.ndarray:
        return None
    if fields := value.dtype.names:
        records = [
            dict(zip(fields, map(_unwrapped, each), strict=True)) for each in value.ravel("F").tolist()
        ]
        return records[0] if len(records) == 1 else records
    if value.dtype.kind == "O":
        for place, cell in np.ndenumerate(value):
            value[place] = _unwrapped(cell)
    return value
