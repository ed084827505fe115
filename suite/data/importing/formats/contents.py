"""What readers return, and the steps that they share."""

import json
import math
import zipfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from suite.data.dataset import MAX_BYTES
from suite.data.importing.arrays import Array
from suite.data.importing.options import Job, settle
from zoo.errors import ZooError

CHUNK = 2**21  # values converted at a time
MAX_CLOUD_COLUMNS = 12

# A struct's field or a group's member is named `outer/inner`. An array of objects holds arrays of
# unequal shapes. None stands for a value that cannot be read.
Variables = dict[str, Array | None]


@dataclass
class Table:
    """`numbers` has every column, with NaN for an empty cell and in the columns that `texts` holds."""

    names: list[str]  # "" where a column has no heading
    numbers: Array
    texts: dict[int, Array]
    lines: Array  # each row's line in the file


@dataclass
class Workbook:
    sheets: dict[str, Table]


@dataclass
class Sweep:
    frequencies: Array  # Hz
    values: Array  # (views, channels, frequencies)
    channels: list[str]
    angles: dict[str, Array]  # degrees, one a view


@dataclass
class Cloud:
    points: Array  # (P, 3)


Contents = Variables | Table | Workbook | Sweep | Cloud


def check_size(path: str, claimed: int) -> None:
    if claimed > MAX_BYTES:
        raise ZooError(
            f"{path} claims {claimed / 2**30:,.0f} GiB of data, past the limit of {MAX_BYTES >> 30} GiB."
        )


def check_archive(path: str) -> None:
    with zipfile.ZipFile(path) as archive:
        check_size(path, sum(member.file_size for member in archive.infolist()))


def read_text(path: str, job: Job, errors: str = "strict") -> str:
    check_size(path, Path(path).stat().st_size)
    data = Path(path).read_bytes()
    try:
        return data.decode(job.options.encoding or json.detect_encoding(data), errors)
    except (UnicodeError, LookupError) as error:
        raise ZooError(
            f"{path} is not {job.options.encoding or 'UTF-8'} text ({error}). Chinese Windows saves text as "
            f"gbk, and Western Windows as cp1252. {settle('--encoding NAME')}"
        ) from None


def working_dtype(dtype: np.dtype[Any], shape: Sequence[int]) -> np.dtype[Any]:
    """Single precision for a large array of profiles, which ends up so anyway. Clouds keep their digits."""
    if math.prod(shape) <= CHUNK or dtype.kind not in "fc":
        return dtype
    narrow_side = min(shape) if len(shape) == 2 else shape[-1]
    if len(shape) == 1 or 3 <= narrow_side <= MAX_CLOUD_COLUMNS:
        return dtype
    return np.dtype(np.complex64 if dtype.kind == "c" else np.float32)


def read_values(read: Callable[[int], bytes], dtype: np.dtype[Any], shape: Sequence[int]) -> Array:
    """The flat values of an array from a stream, never holding a large one in double precision."""
    count = math.prod(shape)
    if count <= CHUNK:
        return np.frombuffer(read(count * dtype.itemsize), dtype, count)
    values = np.empty(count, working_dtype(dtype, shape))
    for start in range(0, count, CHUNK):
        size = min(CHUNK, count - start)
        values[start : start + size] = np.frombuffer(read(size * dtype.itemsize), dtype, size)
    return values


def flatten(value: Any, name: str = "") -> Variables:
    """Nested dictionaries, lists and arrays as variables. A list of records gives one variable a field."""
    if isinstance(value, np.ndarray) and value.dtype.names:
        value = {field: value[field] for field in value.dtype.names}
    if isinstance(value, dict):
        prefix = f"{name}/" if name else ""
        return {k: v for key, inner in value.items() for k, v in flatten(inner, f"{prefix}{key}").items()}
    if isinstance(value, np.ndarray) and value.dtype.kind == "O":
        # A cell array with a row for each sample and a column for each field.
        if value.ndim == 2 and min(value.shape) > 1:
            return flatten({str(j + 1): column for j, column in enumerate(value.T)}, name)
        value = list(value.ravel())
    if isinstance(value, list | tuple):
        records = [flatten(item, name) for item in value]
        keys = dict.fromkeys(key for record in records for key in record)
        return records[0] if len(records) == 1 else {k: _stack([r.get(k) for r in records]) for k in keys}
    array = np.asarray(value)
    if array.dtype.kind == "S":
        array = np.char.decode(array)
    return {name: array if array.dtype.kind in "biufcU" else None}


def _stack(items: list[Any]) -> Array | None:
    if any(item is None for item in items):
        return None
    items = [item.squeeze() for item in items]
    if all(item.ndim == 0 or item.size == 0 for item in items):
        missing = "" if any(item.dtype.kind == "U" for item in items) else np.nan
        return np.array([item.item() if item.size else missing for item in items])
    stack = np.empty(len(items), object)
    for row, item in enumerate(items):
        stack[row] = item
    return stack
