"""What readers take and return."""

import zipfile
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from suite.data.importing.arrays import Array
from suite.data.importing.notes import Notes
from suite.data.limits import check_size
from suite.data.recipe import Recipe

# A struct's field or a group's member is named `outer/inner`. An array of objects holds arrays of
# unequal shapes. None stands for a value that cannot be read.
type Variables = dict[str, Any]


class Source(NamedTuple):
    path: str
    recipe: Recipe  # for its `encoding` and `bin_values`
    note: Notes


@dataclass
class Table:
    names: list[str]  # "" where a column has no heading
    numbers: Array  # every column, with NaN for an empty cell or a word
    typed: dict[int, Array]  # the cells of the columns that may be labels, as text
    words: set[int]  # which of those are not numbers
    lines: Array  # each row's line in the file
    places: dict[str, list[int]] = field(default_factory=dict)  # the columns of each variable


@dataclass(slots=True)
class Contents:
    arrays: Variables
    table: Table | None = None  # that the arrays are columns of
    sheets: Any = None  # of a workbook: each one's lines, as CSV
    parsed: Any = None  # and the contents of those that were asked for


def check_archive(path: str) -> None:
    with zipfile.ZipFile(path) as archive:
        check_size(path, sum(member.file_size for member in archive.infolist()))


def flatten(value: Any, name: str = "", counts: Iterable[int] = ()) -> Variables:
    """Nested dictionaries, lists and arrays as variables. A list of records gives one variable a field."""
    if isinstance(value, np.ndarray):
        if value.dtype.kind in "biufcU":
            return {name: value}
        if value.dtype.names:
            value = {field: value[field] for field in value.dtype.names}
        elif (
            value.dtype.kind == "O" and value.ndim == 2 and min(value.shape) > 1 and value.size not in counts
        ):
            value = {
                j + 1: column for j, column in enumerate(value.T)
            }  # a row a sample, and a column a field
        elif value.dtype.kind == "O":
            value = list(value.ravel("F"))  # as MATLAB counts
    if isinstance(value, dict):
        found: Variables = {}
        for key, inner in value.items():
            # Cells are a sample each if another variable has a value for each.
            others = (
                np.size(other) for other in value.values() if other is not inner and hasattr(other, "size")
            )
            found |= flatten(inner, f"{name}/{key}" if name else str(key), others)
        return found
    if isinstance(value, list | tuple):
        records = [flatten(item, name) for item in value]
        keys = dict.fromkeys(key for record in records for key in record)
        return records[0] if len(records) == 1 else {k: _stack([r.get(k) for r in records]) for k in keys}
    array = np.asarray(value)
    if array.dtype.kind == "S":
        array = np.strings.decode(array, "utf-8", "backslashreplace")
    return {name: array if array.dtype.kind in "biufcU" else None}


def _stack(items: list[Any]) -> Array | None:
    if any(item is None for item in items):
        return None
    items = [item.squeeze() for item in items]
    if all(item.ndim == 0 or item.size == 0 for item in items):
        missing = "" if any(item.dtype.kind == "U" for item in items) else np.nan
        return np.array([item.item() if item.size else missing for item in items])
    return np.fromiter(items, object, len(items))
