"""What the top of a table says about the rest: titles, headings, width, decimal mark, columns of text."""

import itertools
import re
from collections import Counter
from typing import NamedTuple

import numpy as np

from suite.data.importing.arrays import is_ramp
from suite.data.importing.formats.text import Row, number
from suite.data.importing.vocabulary import role
from zoo.errors import ZooError, require

COMMENT = ("#", "%", "//", "!")
_DECIMAL_COMMA = re.compile(r"\s*[-+−]?\d*,\d+([eE][-+]?\d+)?\s*")
_DECIMAL_POINT = re.compile(r"\s*[-+−]?\d*\.\d+([eE][-+]?\d+)?\s*")
_THOUSANDS = re.compile(r"\s*[-+]?[1-9]\d{0,2},\d{3}\s*")


class Head(NamedTuple):
    names: list[str]
    line: int  # of the names, or 0
    first_line: int  # of data
    numeric: set[int]
    decimal_comma: bool


def trimmed(cells: list[str]) -> list[str]:
    return cells[: next((j + 1 for j in reversed(range(len(cells))) if cells[j].strip()), 0)]


def lies_sideways(rows: list[Row]) -> bool:
    return len({cells[0] for _, cells in rows}) == len(rows) and any(
        role(cells[0]) == "label" and len(cells) > 4 and len(set(cells[1:])) <= len(cells) / 2
        for (_, cells), (_, below) in itertools.pairwise(rows[:4])
        if len(cells) == len(below) and role(below[0]) != "label"
    )


def read_head(path: str, rows: list[Row]) -> Head:
    late = [cells for _, cells in rows[len(rows) // 2 :] if any(map(str.isdigit, "".join(cells)))][:9]
    decimal_comma = _has_decimal_commas(path, [cell for cells in late for cell in cells])

    def values(cells: list[str]) -> dict[int, float | complex]:
        read = (number(cell, decimal_comma) if cell.strip() else None for cell in cells)
        return {column: value for column, value in enumerate(read) if value is not None}

    counts = Counter(column for cells in late for column in values(cells))
    numeric = {column for column, count in counts.items() if 2 * count >= max(counts.values())}
    require(numeric, f"{path} holds no table of numbers.")
    # Rows may end in empty cells, which are either stray separators or the rest of a shorter profile.
    saved = Counter(map(len, reversed(late))).most_common(1)[0][0]
    filled = {len(trimmed(cells)) for cells in late if len(cells) == saved}
    longest = max(len(trimmed(cells)) for _, cells in rows if len(cells) == saved)
    width = max(saved if len(filled) > 1 else longest, max(numeric) + 1)

    def is_data(cells: list[str], below: list[str]) -> bool:
        found, fits = values(cells), len(trimmed(cells)) <= width <= len(cells)
        words = {column: cell for column, cell in enumerate(cells) if column not in found and cell.strip()}
        if not found or (cells[0].startswith(COMMENT) and len(trimmed(cells)) != width):
            return False
        if not cells[0] and 0 in numeric and list(found.values()) == list(range(len(found))):
            return False  # pandas' headings
        if not fits or len(trimmed(cells)) < max(
            numeric
        ):  # a title or a count of points, or else a short row
            return len(found) > len(words) + 1 and not _counts(list(found.values()), values(below))
        if 2 * len(numeric & found.keys()) < len(numeric) + bool(numeric & words.keys()):
            return False
        named = any(role(word) and (j in numeric or role(word) == "label") for j, word in words.items())
        repeated = any(below[j : j + 1] == [word] or re.search(r"\d", word) for j, word in words.items())
        return not (named and not repeated) and not _counts(list(found.values()), values(below))

    pairs = itertools.pairwise([*(cells for _, cells in rows), []])
    start = next((place for place, pair in enumerate(pairs) if is_data(*pair)), None)
    if start is None:
        raise ZooError(f"{path} holds no table of numbers.")
    above = [(line, _headings(trimmed(cells))) for line, cells in rows[:start]]
    least = min(width, max(filled))
    fitting = [row for row in above if least - (least > 2) <= len(row[1]) <= width + 1 + width // 4]
    # The line of names, not a title above it or a line of units below it.
    line, names = max(
        reversed(fitting),
        key=lambda row: (len(row[1]) >= least, sum(bool(role(name)) for name in row[1]), len(set(row[1]))),
        default=(0, []),
    )
    if len(names) == width - 1 and names and names[0] and width - 1 in numeric:
        names = ["", *names]  # R leaves out the heading of its row names
    return Head(names + [""] * (width - len(names)), line, rows[start][0], numeric, decimal_comma)


def _counts(values: list[float | complex], below: dict[int, float | complex]) -> bool:
    """Whether a row numbers the columns or gives their ranges, unlike the row below it."""
    counts = values in ([0, 1, 2], [0, 1]) or (len(values) > 5 and is_ramp(np.array(values)))
    return counts and bool(below) and not is_ramp(np.array(list(below.values())))


def _headings(cells: list[str]) -> list[str]:
    names = [cells[0].lstrip("#%/!").strip(), *(cell.strip() for cell in cells[1:])]
    return names[1:] if cells[0].strip() in COMMENT and len(names) > 1 else names


def _has_decimal_commas(path: str, cells: list[str]) -> bool:
    commas = [cell for cell in cells if "," in cell]
    if any(re.fullmatch(r".*[.\s']\d{3},\d+", cell) for cell in commas):
        return True
    commas = list(filter(_DECIMAL_COMMA.fullmatch, commas))
    if not commas or sum(bool(_DECIMAL_POINT.fullmatch(cell)) for cell in cells) >= len(commas):
        return False
    require(
        not all(map(_THOUSANDS.fullmatch, commas)),
        f"{path}: '{commas[0]}' may have a decimal comma or a thousands separator. "
        "Save the numbers with decimal points and no separators.",
    )
    return True
