"""What the top of a table says about the rest: titles, headings, width, decimal mark, families of columns."""

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from suite.data.importing.arrays import is_ramp
from suite.data.importing.formats.text import Row, number, trimmed
from suite.data.importing.vocabulary import role, words
from zoo.errors import require

COMMENT = ("#", "%", "//", "!")
_NUMBER = re.compile(r"\d+(?:[.,]\d+)?(?:e[-+]?\d+)?", re.IGNORECASE)
_PORT = re.compile(r"s[1-4]{2}\W+(re|im|db|deg|mag|ph|log|lin)", re.IGNORECASE)


class Head(NamedTuple):
    names: list[str]
    row: Row  # that gave the names
    first_line: int  # of data
    numeric: set[int]
    decimal_comma: bool


def lies_sideways(rows: list[list[str]]) -> bool:
    return len({cells[0] for cells in rows}) == len(rows) and any(
        role(cells[0]) == "label" and len(cells) > 4 and len(set(cells[1:])) <= len(cells) / 2
        for cells, below in itertools.pairwise(map(trimmed, rows[:4]))
        if len(cells) == len(below) and role(below[0]) != "label"
    )


def read_head(path: str, rows: list[Row]) -> Head:
    late = [cells for _, cells in rows[len(rows) // 2 :] if any(map(str.isdigit, "".join(cells)))][:9]
    decimal_comma = _has_decimal_commas(path, [cell.strip() for cells in late for cell in cells])

    def values(cells: list[str]) -> dict[int, float | complex]:
        read = (number(cell, decimal_comma) if cell.strip() else None for cell in cells)
        return {column: value for column, value in enumerate(read) if value is not None}

    counts = Counter(column for cells in late for column in values(cells))
    require(counts, f"{path} holds no table of numbers.")
    most = max(counts.values())
    numeric = {column for column, count in counts.items() if 2 * count >= most}
    # Rows may end in empty cells, which are either stray separators or the rest of a shorter profile.
    saved = Counter(map(len, reversed(late))).most_common(1)[0][0]
    filled = {len(trimmed(cells)) for cells in late if len(cells) == saved}
    longest = max(len(trimmed(cells)) for _, cells in rows if len(cells) == saved)
    width = max(saved if len(filled) > 1 else longest, max(numeric) + 1)

    def is_data(cells: list[str], below: list[str]) -> bool:
        found, length = values(cells), len(trimmed(cells))
        texts = {column: cell for column, cell in enumerate(cells) if column not in found and cell.strip()}
        by_pandas = not cells[0] and 0 in numeric and list(found.values()) == list(range(len(found)))
        if not found or by_pandas or (cells[0].startswith(COMMENT) and length != width):
            return False
        if _counts(list(found.values())) and below and not is_ramp(np.array(list(values(below).values()))):
            return False
        if not max(numeric) <= length <= width <= len(cells):  # a title, a count of points or a short row
            return len(found) > len(texts) + 1
        named = any(role(text) and (j in numeric or role(text) == "label") for j, text in texts.items())
        repeated = any(below[j : j + 1] == [text] or re.search(r"\d", text) for j, text in texts.items())
        enough = 2 * len(numeric & found.keys()) >= len(numeric) + bool(numeric & texts.keys())
        return enough and (repeated or not named)

    pairs = itertools.pairwise([*(cells for _, cells in rows), []])
    start = next((place for place, pair in enumerate(pairs) if is_data(*pair)), len(rows))
    require(start < len(rows), f"{path} holds no table of numbers.")
    least, above = min(width, max(filled)), [(_headings(trimmed(row[1])), row) for row in rows[:start]]
    fitting = [pair for pair in above if least - (least > 2) <= len(pair[0]) <= width + 1 + width // 4]
    # The line of names, not a title above it or a line of units below it.
    fitting.sort(key=lambda fit: (len(fit[0]) >= least, sum(map(bool, map(role, fit[0]))), len({*fit[0]})))
    names, row = fitting[-1] if fitting else ([], (0, []))
    if len(names) == width - 1 and names and names[0] and width - 1 in numeric:
        names = ["", *names]  # R leaves out the heading of its row names
    return Head(names + [""] * (width - len(names)), row, rows[start][0], numeric, decimal_comma)


def _counts(values: list[float | complex]) -> bool:
    """Whether a row numbers the columns or gives their ranges."""
    return values in ([0, 1, 2], [0, 1]) or (len(values) > 5 and is_ramp(np.array(values)))


def _headings(cells: list[str]) -> list[str]:
    names = [cells[0].lstrip("#%/!").strip(), *(cell.strip() for cell in cells[1:])]
    return names[1:] if cells[0].strip() in COMMENT and len(names) > 1 else names


def _has_decimal_commas(path: str, cells: list[str]) -> bool:
    if not (commas := [cell for cell in cells if "," in cell]):
        return False
    if any(re.fullmatch(r".*[.\s']\d{3},\d+", cell) for cell in commas):
        return True
    commas = [cell for cell in commas if re.fullmatch(r"[-+−]?\d*,\d+([eE][-+]?\d+)?", cell)]
    if sum(bool(re.fullmatch(r"[-+−]?\d*\.\d+([eE][-+]?\d+)?", cell)) for cell in cells) >= len(commas):
        return False
    problem = f"'{commas[0]}' may have a decimal comma or a thousands separator"
    thousands = all(re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", cell) for cell in commas)
    require(not thousands, f"{path}: {problem}. Save the numbers with decimal points and no separators.")
    return True


def families(names: Sequence[str], numeric: list[int]) -> dict[str, list[int]]:
    """Columns whose headings differ only by a number, such as cell_0, cell_1, and so on."""
    groups, found = defaultdict(list), {}
    for column in (column for column in numeric if len(names) > 33 or not _PORT.match(names[column])):
        letters = " ".join(words(_NUMBER.sub("", names[column]).lower()))
        groups[letters, bool(_NUMBER.search(names[column]))].append(column)
    for (letters, numbered), columns in groups.items():
        if len(columns) > 1 and (numbered or len(columns) > 4 or len(columns) == len(numeric)):
            counters = ["".join(_NUMBER.findall(names[column])) for column in columns]
            if all(map(str.isdecimal, counters)) and len(set(counters)) == len(columns):
                columns = [column for _, column in sorted(zip(map(int, counters), columns, strict=True))]
            found[letters or "cells"] = columns
    loose = [column for column in numeric if role(names[column]) in (None, "data", "cells") and names[column]]
    if len(loose) > 48 + sum(map(len, found.values())):  # headings such as A, B, C
        return {"cells": [column for column in numeric if loose[0] <= column <= loose[-1]]}
    return found
