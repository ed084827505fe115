"""A reading applied to one file's contents."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from suite.data.importing.arrays import Array, described, is_one_hot, is_vector
from suite.data.importing.formats.columns import as_index
from suite.data.importing.formats.contents import Contents
from suite.data.importing.formats.text import number
from suite.data.importing.names import Name
from suite.data.recipe import Reading
from zoo.errors import ZooError, require

_POSITION = re.compile(r"(-?\d+|first|last)(?:\s*[:-]\s*(-?\d+|last|end))?")
_ENDS = {"first": 1, "last": -1, "end": -1}


@dataclass(slots=True)
class Part:
    """The samples that one reading finds in one file. A column is one value for all rows, or one a row."""

    name: Name
    reading: Reading
    rows: int
    hrrp: Any  # (rows, channels, cells)
    clouds: Any  # a (points, 3) for each row
    columns: dict[str, Any]
    lines: Array | None = None


def gather(parts: Sequence[Part], values: Sequence[Any]) -> Array:
    """One value a sample, from each part's scalar or array."""
    if any(isinstance(value, np.ndarray) for value in values):
        return np.concatenate([np.broadcast_to(v, part.rows) for part, v in zip(parts, values, strict=True)])
    return np.repeat(values, [part.rows for part in parts])


def positions(columns: str, width: int, path: str, names: Sequence[str] = ()) -> list[int] | None:
    """'3', 'last', '-2', '1:10', a heading, or several with commas, as indices from 0. None for other names."""
    found: list[int] = []
    for item in [columns] if columns in names else map(str.strip, columns.split(",")):
        if item in names:
            found.append(names.index(item))
        elif match := _POSITION.fullmatch(item.lower()):
            ends = [n - 1 if (n := _ENDS.get(t) or int(t)) > 0 else width + n for t in match.groups() if t]
            problem = f"{path} has no column {item}: its columns count from 1 to {width}, and -1 is the last."
            require(0 <= ends[0] <= ends[-1] < width, problem)
            found += range(ends[0], ends[-1] + 1)
        else:
            return None
    return found


def extract(path: str, name: Name, contents: Contents, reading: Reading, labelled: bool = True) -> Part:
    table, hrrp, clouds, grid = contents.table, None, None, None
    if reading.profiles:
        hrrp, grid = _profiles(path, contents, reading)
    if reading.points:
        clouds = _clouds(path, contents, reading)
    elif hrrp is None:
        raise ZooError(f"The recipe names neither profiles nor points for {path}.")
    part = Part(name, reading, len(clouds if hrrp is None else hrrp), hrrp, clouds, {})  # type: ignore[arg-type]
    if table and hrrp is not None and reading.axes[:1] == ["sample"]:
        part.lines = table.lines[reading.range_axis :]
    if reading.frequency:
        part.columns["frequency"] = fetch(path, contents, reading.frequency).ravel()
    if not labelled:
        return part
    if reading.label:
        part.columns["label"] = _labels(path, contents, part, grid)
    if reading.aspect or reading.split or reading.group or reading.sequence or reading.meta:
        wanted = {key: getattr(reading, key) for key in ("aspect", "split", "group", "sequence")}
        for key, column in (wanted | {f"meta/{key}": column for key, column in reading.meta.items()}).items():
            if column:
                part.columns[key] = _fitted(path, column, fetch(path, contents, column, grid), part.rows)
    if reading.fixed:
        part.columns |= reading.fixed
    return part


def fetch(path: str, contents: Contents, key: str, grid: Array | None = None, typed: bool = False) -> Array:
    """A variable, or columns of `grid`, which is by default the whole. "*" is the table or the only array."""
    table, arrays = contents.table, contents.arrays
    if arrays.get(key) is not None and not (typed and table and len(table.places.get(key, ())) == 1):
        return arrays[key]
    whole = table.numbers if table else next(iter(arrays.values()), None)
    if key == "*" and whole is not None:
        return whole
    if table and key in table.places:
        grid, columns = None, table.places[key]
    else:
        width = np.shape(whole if grid is None else grid)[1:2]
        columns = (
            positions(key, width[0], path, table.names if table and grid is None else ()) if width else None
        )  # type: ignore[assignment]
    if not columns:
        raise ZooError(
            f"{path} has no '{key}'. Found: {described({k: a for k, a in arrays.items() if a is not None})}."
        )
    values = (whole if grid is None else grid)[:, columns]  # type: ignore[index]
    if table and grid is None and columns[0] in (table.typed if typed else table.words) and len(columns) == 1:
        return np.where(columns[0] in table.words or ~np.isnan(values[:, 0]), table.typed[columns[0]], "")
    return values[:, 0] if len(columns) == 1 else values


def own_columns(contents: Contents, reading: Reading) -> list[int] | None:
    """The table's columns that hold the profiles, if positions count along those and not along the cells."""
    if (
        contents.table
        and reading.axes == ["sample", "cell"]
        and len(reading.profiles) == 1
        and not reading.range_axis
    ):
        return contents.table.places.get(reading.profiles[0], [*range(len(contents.table.names))])
    return None


def _profiles(path: str, contents: Contents, reading: Reading) -> tuple[Array, Array | None]:
    """The profiles, and the matrix that positions count along, unless that is the table."""
    blocks = [_arranged(path, key, fetch(path, contents, key), reading.axes) for key in reading.profiles]
    if len(blocks) > 1:
        require(len({block.shape for block in blocks}) == 1, f"{path}: {reading.profiles} differ in shape.")
        if reading.parts:
            blocks = [_complex(*pair, reading.parts) for pair in zip(blocks[::2], blocks[1::2], strict=False)]
        blocks = [np.concatenate(blocks, 1)]
    hrrp = blocks[0]
    if reading.range_axis:
        hrrp = hrrp[1:] if "sample" in reading.axes else hrrp[:, 1:]
    grid, names = hrrp[:, 0], []
    if contents.table and own_columns(contents, reading):
        grid, names = None, contents.table.names
        hrrp = contents.table.numbers[:, None] if reading.cell_columns else hrrp
    if reading.cell_columns:
        cells = positions(reading.cell_columns, hrrp.shape[2], path, names)
        require(cells, "--cell-columns takes a range, such as 3:130 or 3:last.")
        hrrp = hrrp[..., as_index(cells or [])]
    return hrrp, grid


def _arranged(path: str, key: str, array: Array, axes: Sequence[str]) -> Array:
    """As (samples, channels, cells)."""
    if array.dtype.kind == "O":  # NaN marks the end of a shorter profile
        if not all(item.ndim == 1 and item.size and item.dtype.kind in "iufc" for item in array):
            raise ZooError(
                f"{path}: each cell of a cell array must hold one profile. Save matrices as files."
            )
        cells, kind = max(map(len, array)), np.result_type(np.float32, *{item.dtype for item in array})
        return np.array([np.r_[item, [np.nan] * (cells - len(item))] for item in array], kind)[:, None]
    if array.dtype.kind not in "iufc" or array.size < 2:
        raise ZooError(f"{path}: '{key}' must hold numbers, and more than one.")
    array = array if array.ndim == len(axes) else array.squeeze()
    return (
        array[None, None] if array.ndim == 1 else _in_order(path, array, axes, ("sample", "channel", "cell"))
    )


def _in_order(path: str, array: Array, axes: Sequence[str], order: Sequence[str]) -> Array:
    if not array.ndim == len(axes) == len(set(axes)):
        raise ZooError(
            f"{path} has an array of shape {array.shape}, which cannot have the axes {list(axes)}."
        )
    whole = [*axes, *(axis for axis in order if axis not in axes)]
    return array[(..., *[None] * (3 - array.ndim))].transpose([whole.index(axis) for axis in order])


def _complex(first: Array, second: Array, parts: str) -> Array:
    if parts == "re,im":
        return first + 1j * second
    amplitude = 10 ** (first / 20) if parts.startswith("db") else first
    return amplitude * np.exp(1j * (np.radians(second) if parts.endswith("deg") else second))


def _clouds(path: str, contents: Contents, reading: Reading) -> list[Array] | Array:
    array, axes = fetch(path, contents, str(reading.points)), reading.point_axes or ["point", "xyz"]
    order, several = ("sample", "point", "xyz"), array.dtype.kind == "O"
    clouds = (
        [_in_order(path, np.atleast_2d(a), axes, order)[0] for a in array]
        if several
        else _in_order(path, array, axes, order)
    )
    names = contents.table.names if contents.table and reading.points == "*" else ()
    xyz = positions(reading.xyz or "1:3", clouds[0].shape[1], path, names) or []
    require(
        len(xyz) == 3 and clouds[0].dtype.kind in "iuf", f"{path}: --xyz must be three columns of numbers."
    )
    return [cloud[:, xyz] for cloud in clouds] if several else clouds[..., as_index(xyz)]  # type: ignore[call-overload]


def is_hot(values: Array, rows: int) -> bool:
    """Whether these are one-hot labels of that many rows."""
    return (
        values.size not in (1, rows)
        and (rows == 1 or rows in values.shape)
        and is_one_hot(np.atleast_2d(values))
    )


def _labels(path: str, contents: Contents, part: Part, grid: Array | None) -> Any:
    reading, key = part.reading, str(part.reading.label)
    values = fetch(path, contents, key, grid, typed=True)
    if is_hot(values, part.rows):
        hot = values.reshape(1, -1) if part.rows == 1 else values if len(values) == part.rows else values.T
        values = np.where(hot.sum(1) == 1, hot.argmax(1) + reading.first_label, np.nan)
    if reading.class_names:
        names = part.columns["classes"] = fetch(path, contents, reading.class_names).ravel()
        numbers = [number(text) for text in np.unique(values).astype(str)]
        if all(n is not None and n == n for n in numbers) and not np.isin(values.astype(str), names).all():
            index = values.astype(np.float64).astype(np.int64) - reading.first_label
            require(
                0 <= index.min() <= index.max() < len(names), f"{path}: a label in '{key}' has no class name."
            )
            values = names[index]
    return _fitted(path, key, values, part.rows)


def _fitted(path: str, key: str, values: Array, rows: int) -> Any:
    if values.size == 1:
        return values.item()
    if not (is_vector(values) and values.size == rows):
        raise ZooError(
            f"{path}: {described({key: values})} does not have one value for each of the {rows:,} samples."
        )
    return values.flatten()
