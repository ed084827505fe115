"""A reading applied to one file's contents."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from suite.data.importing.arrays import Array, described, is_one_hot, is_vector
from suite.data.importing.formats.contents import Contents, Table, as_index
from suite.data.importing.formats.text import number
from suite.data.importing.names import Name
from suite.data.recipe import Reading
from zoo.errors import ZooError, require


@dataclass(slots=True)
class Part:
    """The samples that one reading finds in one file. A column is one value for all rows, or one a row."""

    name: Name
    reading: Reading
    columns: dict[str, Any]
    rows: int = 0
    hrrp: Any = None  # (rows, channels, cells)
    clouds: Any = None  # a (points, 3) for each row
    lines: Any = None  # of the rows, in a table
    cells: Sequence[int] = ()  # their positions among `width` columns
    width: int = 0


def gather(parts: Sequence[Part], values: Sequence[Any]) -> Array:
    """One value a sample, from each part's scalar or array."""
    if any(isinstance(value, np.ndarray) for value in values):
        return np.concatenate([np.broadcast_to(v, part.rows) for part, v in zip(parts, values, strict=True)])
    return np.repeat(values, [part.rows for part in parts])


def sources(parts: Sequence[Part]) -> Array:
    """Where each sample came from, such as 'F22.mat row 3'."""
    found = []
    for part in parts:
        file = " ".join([part.name.file, *part.reading.fixed.values()])
        unit = "row" if part.lines is None else "line"
        places = range(1, part.rows + 1) if part.lines is None else part.lines.tolist()
        found += [f"{file} {unit} {place}" for place in places] if part.rows > 1 else [file]
    return np.array(found)


def extract(
    name: Name, contents: Contents, reading: Reading, labelled: bool = True, placed: bool = False
) -> Part:
    require(reading.profiles or reading.points, f"The recipe reads no samples from {contents.path}.")
    part = Part(name, reading, {})
    grid = _take_profiles(contents, part) if reading.profiles else contents.table
    part.clouds = _clouds(contents, reading) if reading.points else None
    part.rows = len(part.hrrp if reading.profiles else part.clouds)
    if reading.frequency:
        part.columns["frequency"] = contents.get(reading.frequency).ravel()
    if not labelled and not placed:
        return part
    roles = {"label": reading.label, "aspect": reading.aspect, "split": reading.split, "group": reading.group}
    roles |= {"sequence": reading.sequence} | {f"meta/{key}": column for key, column in reading.meta.items()}
    for what, key in roles.items():
        if key and (labelled or what in ("aspect", "sequence")):
            values = _labels(contents, part, key, grid) if what == "label" else contents.get(key, grid)
            if values.size != 1 and not (is_vector(values) and values.size == part.rows):
                problem = f"does not have one value for each of the {part.rows:,} samples"
                raise ZooError(f"{contents.path}: {described({key: values})} {problem}.")
            part.columns[what] = values.item() if values.size == 1 else values.flatten()
    part.columns.update(reading.fixed.items())
    return part


def _take_profiles(contents: Contents, part: Part) -> Table:
    """Returns the columns that positions count along. Those of labels and aspects never become cells."""
    reading, table = part.reading, contents.table
    hrrp, *others = blocks = [_arranged(contents, key, reading.axes) for key in reading.profiles]
    if others:
        require(len({b.shape for b in blocks}) == 1, f"{contents.path}: {reading.profiles} differ in shape.")
        hrrp = np.concatenate(_complex(blocks, reading.parts) if reading.parts else blocks, 1)
    if reading.range_axis:
        hrrp = hrrp[1:] if "sample" in reading.axes else hrrp[:, 1:]
    grid, part.cells = Table(contents.path, hrrp[:, 0]), range(hrrp.shape[2])
    if table and reading.axes[:1] == ["sample"]:
        part.lines = table.lines[reading.range_axis :]
        if not (others or reading.range_axis):
            grid, hrrp = table, table.numbers[:, None]
            part.cells = table.positions(reading.profiles[0]) or range(len(table.names))
    stated = [k for k in (reading.label, reading.aspect) if k and (grid is table or k not in contents.arrays)]
    if stated or reading.cell_columns or grid is table:
        taken = {column for key in stated for column in grid.positions(key)}
        cells = grid.positions(reading.cell_columns) if reading.cell_columns else part.cells
        part.cells = [column for column in cells if column not in taken]
        require(part.cells, f"{contents.path} has no range cells: give --cell-columns FIRST:LAST.")
        hrrp = hrrp[..., as_index(part.cells)]
    part.hrrp, part.width = hrrp, grid.numbers.shape[1]
    return grid


def _arranged(contents: Contents, key: str, axes: Sequence[str]) -> Array:
    """As (samples, channels, cells)."""
    path, array = contents.path, contents.get(key)
    if array.dtype.kind == "O":  # NaN marks the end of a shorter profile
        profiles = all(item.ndim == 1 and item.size and item.dtype.kind in "iufc" for item in array)
        require(profiles, f"{path}: each cell of a cell array must hold one profile. Save matrices as files.")
        cells, kind = max(map(len, array)), np.result_type(np.float32, *{item.dtype for item in array})
        return np.array([np.r_[item, [np.nan] * (cells - len(item))] for item in array], kind)[:, None]
    require(array.dtype.kind in "iufc" and array.size > 1, f"{path}: '{key}' must hold several numbers.")
    array = array if array.ndim == len(axes) else array.squeeze()
    return array[None, None] if array.ndim == 1 else _in_order(path, array, axes, "sample", "channel", "cell")


def _in_order(path: str, array: Array, axes: Sequence[str], *order: str) -> Array:
    fits = array.ndim == len(axes) == len(set(axes))
    require(fits, f"{path} has an array of shape {array.shape}, which cannot have the axes {list(axes)}.")
    whole = [*axes, *(axis for axis in order if axis not in axes)]
    return array[(..., *[None] * (3 - array.ndim))].transpose([whole.index(axis) for axis in order])


def _complex(blocks: list[Array], parts: str) -> Array:
    first, second = np.array(blocks[:-1:2]), np.array(blocks[1::2])
    if parts == "re,im":
        return first + 1j * second
    amplitude = 10 ** (first / 20) if parts.startswith("db") else first
    return amplitude * np.exp(1j * (np.radians(second) if parts.endswith("deg") else second))


def _clouds(contents: Contents, reading: Reading) -> list[Array]:
    path, array, axes = (
        contents.path,
        contents.get(str(reading.points)),
        reading.point_axes or ["point", "xyz"],
    )
    stacks = map(np.atleast_2d, array) if array.dtype.kind == "O" else [array]
    clouds = [cloud for stack in stacks for cloud in _in_order(path, stack, axes, "sample", "point", "xyz")]
    grid = contents.table if contents.table and reading.points == "*" else Table(path, clouds[0])
    xyz = grid.positions(reading.xyz or "1:3")
    require(len(xyz) == 3 and clouds[0].dtype.kind in "iuf", f"{path}: --xyz needs three columns of numbers.")
    return [cloud[:, as_index(xyz)] for cloud in clouds]


def _labels(contents: Contents, part: Part, key: str, grid: Table | None) -> Array:
    reading, values = part.reading, contents.get(key, grid)
    table = contents.table if key in contents.arrays else grid
    if table and values.dtype.kind != "U" and len(own := table.positions(key) * bool(table.typed)) == 1:
        values = np.where(np.isnan(values), "", table.typed[own[0]]) if own[0] in table.typed else values
    if is_one_hot(values, part.rows):
        hot = values.reshape(1, -1) if part.rows == 1 else values if len(values) == part.rows else values.T
        values = np.where(hot.sum(1) == 1, hot.argmax(1) + reading.first_label, np.nan)
    if not reading.class_names:
        return values
    names = part.columns["classes"] = contents.get(reading.class_names).ravel()
    texts = np.unique(values).astype(str)
    if np.isin(texts, names).all() or np.isnan(np.array([number(text) for text in texts], complex)).any():
        return values
    index = values.astype(np.float64).astype(np.int64) - reading.first_label
    require(0 <= index.min() <= index.max() < len(names), f"{contents.path}: a label has no class name.")
    return names[index]
