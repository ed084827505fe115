"""A table's columns as variables: a numbered family of headings is one matrix, any other heading a vector."""

import re
from collections import defaultdict

import numpy as np

from suite.data.importing.arrays import Array
from suite.data.importing.clouds import CLOUD_SUFFIXES, cloud_part
from suite.data.importing.columns import positions
from suite.data.importing.formats.contents import MAX_CLOUD_COLUMNS, Table, Variables
from suite.data.importing.names import Name
from suite.data.importing.options import Job
from suite.data.importing.part import Part
from suite.data.importing.variables import parts_from_variables
from suite.data.importing.vocabulary import role, words
from zoo.errors import ZooError, require

_NUMBER = re.compile(r"\d+(?:[.,]\d+)?(?:e[-+]?\d+)?", re.IGNORECASE)
_UNITS = {"m", "cm", "mm", "point", "pos", "position", "coord", "coordinate", "坐标"}
_AXES = {"x": 0, "y": 1, "z": 2, "easting": 0, "northing": 1, "elevation": 2, "height": 2, "altitude": 2}


def parts_from_table(name: Name, table: Table, job: Job, wanted: str | None, extra: Variables) -> list[Part]:
    numeric = [column for column in range(len(table.names)) if column not in table.texts]
    axes = _coordinates(table.names, numeric)
    if axes:
        return [cloud_part(name, table.numbers[:, axes], job)]
    if name.suffix in CLOUD_SUFFIXES:
        return parts_from_variables(name, {"points": table.numbers[:, numeric]}, job, None)
    variables, places = _variables(job.full(name.file), table, job)
    parts = parts_from_variables(name, variables | extra, job, wanted)
    for part in parts:
        if part.hrrp is not None and len(part.hrrp) == len(table.lines):
            part.lines = table.lines
            if (empty := np.isnan(part.hrrp).any((1, 2))).any():
                line = table.lines[empty.argmax()]
                raise ZooError(
                    f"{job.full(name.file)} line {line} has an empty cell or NaN. Repair or remove it."
                )
        if part.hrrp is not None and list(variables) != [""]:
            width = part.hrrp.shape[2]
            part.places = next((p for p in places if len(p) == width), np.arange(width))
            part.only_cells = job.options.cell_columns is not None
    return parts


def _coordinates(names: list[str], numeric: list[int]) -> list[int] | None:
    """The columns headed x, y and z."""
    found: dict[int, int] = {}
    for column in numeric if len(numeric) <= 4 * MAX_CLOUD_COLUMNS else ():
        own = set(words(names[column])) - _UNITS
        if len(own) == 1 and (word := own.pop()) in _AXES and not re.search(r"\d", names[column]):
            found[_AXES[word]] = column if len(word) == 1 else found.get(_AXES[word], column)
    plain = all(role(names[column]) != "profile" for column in numeric)
    families = sum(bool(re.search(r"\d", names[column])) for column in numeric) >= 8
    return [found[axis] for axis in range(3)] if len(found) == 3 and plain and not families else None


def _variables(path: str, table: Table, job: Job) -> tuple[Variables, list[Array]]:
    """The variables, and the columns that each matrix among them came from."""
    names = table.names
    if not any(names) and not table.texts:
        return {"": table.numbers}, []
    variables: Variables = {}
    free = dict.fromkeys(range(len(names)))

    def take(key: str, columns: list[int]) -> None:
        first = columns[0]
        if first in table.texts and len(columns) == 1:
            variables[key] = table.texts[first]
        elif columns == list(range(first, first + len(columns))):
            variables[key] = (
                table.numbers[:, first] if len(columns) == 1 else table.numbers[:, first : columns[-1] + 1]
            )
        else:
            variables[key] = table.numbers[:, columns]
        for column in columns:
            free.pop(column, None)

    options = job.options
    for option in (options.label_column, options.angle_column):
        if option and (
            columns := [names.index(option)] if option in names else positions(option, len(names), path)
        ):
            take(option, columns)
    if options.cell_columns:
        columns = positions(options.cell_columns, len(names), path) or []
        require(
            columns and set(columns) <= free.keys() - table.texts.keys(),
            f"{path}: --cell-columns must be a range of columns of numbers.",
        )
        families = {"hrrp": columns}
    else:
        families = _families(names, [column for column in free if column not in table.texts])
    for key, columns in families.items():
        take(key, columns)
    for column in list(free):
        key = names[column].replace("/", " ")
        if column in table.texts or not np.isnan(table.numbers[:, column]).all() or role(key) == "label":
            take(key if key and key not in variables else f"{key} column {column + 1}".strip(), [column])
    return variables, [np.array(columns) for columns in families.values()]


def _families(names: list[str], numeric: list[int]) -> dict[str, list[int]]:
    """Columns whose headings differ only by a number, such as cell_0, cell_1, and so on."""
    groups = defaultdict(list)
    for column in numeric:
        letters = " ".join(words(_NUMBER.sub("", names[column]).lower()))
        groups[letters, bool(_NUMBER.search(names[column]))].append(column)
    families = {}
    for (letters, numbered), columns in groups.items():
        if len(columns) > 1 and (numbered or len(columns) > 4 or len(columns) == len(numeric)):
            counters = ["".join(_NUMBER.findall(names[column])) for column in columns]
            if all(map(str.isdecimal, counters)) and len(set(counters)) == len(columns):
                columns = [column for _, column in sorted(zip(map(int, counters), columns, strict=True))]
            families[letters or "cells"] = columns
    loose = [column for column in numeric if role(names[column]) in (None, "data", "cells") and names[column]]
    if len(loose) > 4 * MAX_CLOUD_COLUMNS + sum(map(len, families.values())):  # headings such as A, B, C
        return {"cells": [column for column in numeric if loose[0] <= column <= loose[-1]]}
    return families
