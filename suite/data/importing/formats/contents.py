"""What readers take and return."""

import re
import zipfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from suite.data.importing.arrays import Array, described
from suite.data.importing.notes import Notes
from suite.data.limits import check_size
from suite.data.recipe import Recipe
from zoo.errors import require

# A struct's field or a group's member is named `outer/inner`. An array of objects holds arrays of
# unequal shapes. None stands for a value that cannot be read.
type Variables = dict[str, Any]

_POSITION = re.compile(r"(-?\d+|first|last)(?:\s*[:-]\s*(-?\d+|last|end))?")
_ENDS = {"first": 1, "last": -1, "end": -1}


class Source(NamedTuple):
    path: str
    recipe: Recipe  # for its `encoding` and `bin_values`
    note: Notes


@dataclass(slots=True)
class Table:
    """Columns that can be named by their positions: those of a text file, a sheet or a bare matrix."""

    path: str
    numbers: Array  # with NaN for an empty cell or a word
    names: Sequence[str] = ()  # "" where a column has no heading
    lines: Any = None  # each row's line in the file
    typed: dict[int, Array] = field(default_factory=dict)  # the columns that may be labels, as text
    places: dict[str, list[int]] = field(default_factory=dict)  # the columns of each variable

    def positions(self, columns: str) -> list[int]:
        """A variable, '3', 'last', '-2', '1:10', a heading, or several with commas, as indices from 0."""
        if columns in self.places:
            return self.places[columns]
        found, width = list[int](), self.numbers.shape[1]
        for item in map(str.strip, columns.split(",")):
            if match := _POSITION.fullmatch(item.lower()):
                ends = [_ENDS.get(text) or int(text) for text in match.groups() if text]
                ends = [end - 1 if end > 0 else width + end for end in ends]
                problem = f"has no column {item}: its columns count from 1 to {width}, and -1 is the last."
                require(0 <= ends[0] <= ends[-1] < width, f"{self.path} {problem}")
                found += range(ends[0], ends[-1] + 1)
            elif item in self.names:
                found.append(self.names.index(item))
            else:
                return []
        return found


@dataclass(slots=True)
class Contents:
    path: str
    arrays: Variables
    table: Table | None = None  # that the arrays are columns of
    beside: Variables = field(default_factory=dict)  # what the path and other files add
    sheets: Mapping[str, Callable[[], "Contents"]] | None = None  # a workbook's, parsed when asked for
    first_sheet: Sequence[Any] = ()  # as rows of text

    def sheet(self, title: str | None) -> "Contents":
        """These contents, or that sheet's if they are a workbook's."""
        if self.sheets is None:
            return self
        title = title or next(iter(self.sheets), "")
        require(title in self.sheets, f"{self.path} holds no table of numbers in a sheet '{title}'.")
        return replace(self.sheets[title](), beside=self.beside)

    def get(self, key: str, grid: Table | None = None) -> Array:
        """A variable, or columns of `grid`, by default the whole. "*" is the table or the only array."""
        if (found := self.beside.get(key, self.arrays.get(key))) is not None:
            return found
        whole: Any = self.table.numbers if self.table else next(iter(self.arrays.values()), None)
        if key == "*" and whole is not None:
            return whole
        grid = grid or self.table or Table(self.path, whole)
        columns = grid.positions(key) if np.ndim(grid.numbers) == 2 else []
        require(columns, f"{self.path} has no '{key}'. Found: {described(self.arrays | self.beside)}.")
        return grid.numbers[:, columns[0] if len(columns) == 1 else columns]


def is_position(columns: str) -> bool:
    return all(_POSITION.fullmatch(item.strip().lower()) for item in columns.split(","))


def as_index(columns: list[int]) -> slice | list[int]:
    """A slice where that will do, which copies nothing."""
    start, end = columns[0], columns[-1] + 1
    return slice(start, end) if columns == list(range(start, end)) else columns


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
        elif value.dtype.kind == "O":
            # A row is a sample and a column a field, unless another variable has a value for each cell.
            fields = value.ndim == 2 and min(value.shape) > 1 and value.size not in counts
            value = dict(enumerate(value.T, 1)) if fields else list(value.ravel("F"))  # as MATLAB counts
    if isinstance(value, dict):
        found: Variables = {}
        for key, inner in value.items():
            sizes = (getattr(other, "size", 0) for other in value.values() if other is not inner)
            found |= flatten(inner, f"{name}/{key}" if name else str(key), sizes)
        return found
    if isinstance(value, list | tuple):
        records = [flatten(item, name) for item in value]
        keys = dict.fromkeys(key for record in records for key in record)
        return records[0] if len(records) == 1 else {k: _stack([r.get(k) for r in records]) for k in keys}
    array = np.asarray(value)
    array = np.strings.decode(array, "utf-8", "backslashreplace") if array.dtype.kind == "S" else array
    return {name: array if array.dtype.kind in "biufcU" else None}


def _stack(items: list[Any]) -> Array | None:
    if any(item is None for item in items):
        return None
    if any(item.size > 1 for item in items):
        return np.fromiter((item.squeeze() for item in items), object, len(items))
    missing = "" if any(item.dtype.kind == "U" for item in items) else np.nan
    return np.array([item.item() if item.size else missing for item in items])
