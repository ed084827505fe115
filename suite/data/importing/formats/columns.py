"""A table's columns as variables: a numbered family of headings is one matrix, any other heading a vector."""

import re
from collections import defaultdict

import numpy as np

from suite.data.importing.formats.contents import Table, Variables
from suite.data.importing.vocabulary import role, words

_NUMBER = re.compile(r"\d+(?:[.,]\d+)?(?:e[-+]?\d+)?", re.IGNORECASE)


def as_variables(table: Table) -> Variables:
    """It fills `table.places` too, and takes the empty margins off the table."""
    empty = np.isnan(table.numbers[0])
    empty[empty] = np.isnan(table.numbers[:, empty]).all(0)
    empty[list(table.words)] = False
    left, right = np.flatnonzero(~empty | np.array(table.names, bool))[[0, -1]].tolist()
    names, empty = table.names[left : right + 1], empty[left : right + 1]
    table.names, table.numbers = names, table.numbers[:, left : right + 1]
    table.typed, table.words = {j - left: v for j, v in table.typed.items()}, {j - left for j in table.words}
    used = [j for j, name in enumerate(names) if not empty[j] or role(name) == "label"]
    numeric = [j for j in range(len(names)) if j not in table.words]
    table.places = _families(names, numeric) if any(names) or table.words else {"*": numeric}
    taken = {column for columns in table.places.values() for column in columns}
    variables = {key: table.numbers[:, as_index(columns)] for key, columns in table.places.items()}
    for column in (column for column in used if column not in taken):
        key = names[column].replace("/", " ")
        key = key if key and key not in variables else f"{key} column {column + 1}".strip()
        table.places[key] = [column]
        variables[key] = table.typed[column] if column in table.words else table.numbers[:, column]
    return variables


def as_index(columns: list[int]) -> slice | list[int]:
    """A slice where that will do, which copies nothing."""
    return (
        slice(columns[0], columns[-1] + 1) if columns == list(range(columns[0], columns[-1] + 1)) else columns
    )


def _families(names: list[str], numeric: list[int]) -> dict[str, list[int]]:
    """Columns whose headings differ only by a number, such as cell_0, cell_1, and so on."""
    groups = defaultdict(list)
    for column in numeric:
        letters = " ".join(words(_NUMBER.sub("", names[column]).lower()))
        port = len(names) <= 33 and re.match(
            r"s[1-4]{2}\W+(re|im|db|deg|mag|ph|log|lin)", names[column].lower()
        )
        groups[names[column] if port else letters, bool(_NUMBER.search(names[column]))].append(column)
    families = {}
    for (letters, numbered), columns in groups.items():
        if len(columns) > 1 and (numbered or len(columns) > 4 or len(columns) == len(numeric)):
            counters = ["".join(_NUMBER.findall(names[column])) for column in columns]
            if all(map(str.isdecimal, counters)) and len(set(counters)) == len(columns):
                columns = [column for _, column in sorted(zip(map(int, counters), columns, strict=True))]
            families[letters or "cells"] = columns
    loose = [column for column in numeric if role(names[column]) in (None, "data", "cells") and names[column]]
    if len(loose) > 48 + sum(map(len, families.values())):  # headings such as A, B, C
        return {"cells": [column for column in numeric if loose[0] <= column <= loose[-1]]}
    return families
