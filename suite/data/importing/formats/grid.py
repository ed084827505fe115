"""From the cells of a text file or a sheet to a table: titles, headings, numbers and text."""

import itertools
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from suite.data.dataset import MAX_BYTES
from suite.data.importing.arrays import Array, is_ramp
from suite.data.importing.formats.contents import Table
from suite.data.importing.options import Job
from suite.data.importing.vocabulary import role
from zoo.errors import ZooError, require

Row = tuple[int, list[str]]  # a line's number and its cells, without the empty ones at its end

_COMMENT = ("#", "%", "//")
_NO_VALUE = re.compile(r"#?N/?A|NULL|#[A-Z/0]+[!?]", re.IGNORECASE)  # with a spreadsheet's errors
_GROUPED = re.compile(r"[-+]?\d{1,3}([,.' ])\d{3}(?:\1\d{3})*(?!\1)[.,]\d+")  # 1,234.5 or 1 234,5
_DECIMAL_COMMA = re.compile(r"\s*[-+−]?\d*,\d+([eE][-+]?\d+)?\s*")
_DECIMAL_POINT = re.compile(r"\s*[-+−]?\d*\.\d+([eE][-+]?\d+)?\s*")
_THOUSANDS = re.compile(r"\s*[-+]?[1-9]\d{0,2},\d{3}\s*")
_IMAGINARY = re.compile(r"[\d.]\s*[ij]\)?$")


def trimmed(cells: list[str]) -> list[str]:
    while cells and not cells[-1].strip():
        cells.pop()
    return cells


def number(cell: str, decimal_comma: bool = False) -> float | complex | None:
    """The number that a cell spells, if any. A complex one may be MATLAB's or Python's."""
    if "_" in cell:  # Python would read the name 1_2 as 12
        return None
    try:
        return float(cell.replace(",", ".") if decimal_comma else cell)
    except ValueError:
        cell = unicodedata.normalize("NFKC", cell).strip().replace("−", "-").removeprefix("'")
    if _NO_VALUE.fullmatch(cell):
        return np.nan
    if grouped := _GROUPED.fullmatch(cell):
        cell = cell.replace(grouped[1], "")
    cell = cell.replace(",", ".") if decimal_comma or grouped else cell
    try:
        return complex(cell.replace(" ", "").replace("i", "j")) if _IMAGINARY.search(cell) else float(cell)
    except ValueError:
        return None


@dataclass
class _Shape:
    """What the top of a grid says about the rest."""

    names: list[str]
    first_line: int
    needed: int  # a row with fewer cells is ragged
    decimal_comma: bool
    texts: set[int]


def parse_grid(path: str, rows: Callable[[], Iterator[Row]], job: Job) -> Table:
    """`rows()` runs through the rows that are not empty; it is called more than once."""
    head = list(itertools.islice(rows(), 120))
    require(head, f"{path} is empty.")
    if _lies_sideways(head):
        job.note("The table has one column a sample.")
        rows = _turned(path, list(rows())).__iter__
        head = list(itertools.islice(rows(), 120))
    shape = _read_head(path, head, job)
    table = None
    while table is None:
        table = _read_body(path, rows(), shape, job)
    for column, cells in table.texts.items():
        _check_text(path, table, column, cells)
    # An empty margin on the left.
    first_cells = (cells for line, cells in head if line >= shape.first_line)
    margin = min(next(j for j, cell in enumerate(cells) if cell.strip()) for cells in first_cells)
    if margin and not any(table.names[:margin]) and np.isnan(table.numbers[:, :margin]).all():
        texts = {column - margin: cells for column, cells in table.texts.items() if column >= margin}
        return Table(table.names[margin:], table.numbers[:, margin:], texts, table.lines)
    return table


def _lies_sideways(head: list[Row]) -> bool:
    return any(
        role(cells[0]) == "label" and len(cells) > 4 and len(set(cells[1:])) <= len(cells) / 2
        for (_, cells), (_, below) in itertools.pairwise(head[:4])
        if len(cells) == len(below)
        and role(below[0]) != "label"
        and len({row[0] for _, row in head}) == len(head)
    )


def _turned(path: str, rows: list[Row]) -> list[Row]:
    for line, cells in rows:
        require(len(cells) == len(rows[0][1]), _ragged(path, line, len(cells), len(rows[0][1])))
    return list(enumerate(map(list, zip(*(cells for _, cells in rows), strict=True)), 1))


def _read_head(path: str, head: list[Row], job: Job) -> _Shape:
    late = [cells for _, cells in head[len(head) // 2 :] if any(map(str.isdigit, "".join(cells)))][:9]
    decimal_comma = _has_decimal_commas(path, [cell for cells in late for cell in cells])

    def values(cells: list[str]) -> dict[int, float | complex]:
        read = (number(cell, decimal_comma) for cell in cells)
        return {column: value for column, value in enumerate(read) if value is not None}

    counts = Counter(column for cells in late for column in values(cells))
    numeric = {column for column, count in counts.items() if 2 * count >= max(counts.values())}
    require(numeric, f"{path} holds no table of numbers.")
    width = max(Counter(map(len, reversed(late))).most_common(1)[0][0], max(numeric) + 1)

    def is_data(cells: list[str], below: list[str]) -> bool:
        found = values(cells)
        words = {column: cell for column, cell in enumerate(cells) if column not in found and cell.strip()}
        if not found or (cells[0].startswith(_COMMENT) and len(cells) != width):
            return False
        if not cells[0] and 0 in numeric and list(found.values()) == list(range(len(found))):
            return False  # pandas' headings
        if len(cells) != width:  # a title or a count of points, or else a ragged row, reported later
            return len(found) > len(words) + 1 and not _counts(list(found.values()), values(below))
        if 2 * len(numeric & found.keys()) < len(numeric) + bool(numeric & words.keys()):
            return False
        named = any(role(word) and (j in numeric or role(word) == "label") for j, word in words.items())
        repeated = any(below[j : j + 1] == [word] or re.search(r"\d", word) for j, word in words.items())
        return not (named and not repeated) and not _counts(list(found.values()), values(below))

    below = [cells for _, cells in head[1:]] + [[]]
    start = next((i for i, (_, cells) in enumerate(head) if is_data(cells, below[i])), None)
    if start is None:
        raise ZooError(f"{path} holds no table of numbers.")
    above = [(line, _headings(cells)) for line, cells in head[:start]]
    fitting = [row for row in above if width - (width > 2) <= len(row[1]) <= width + 1 + width // 4]
    # The line of names, not a title above it or a line of units below it.
    line, names = max(
        reversed(fitting),
        key=lambda row: (
            len(row[1]) >= width,
            sum(role(name) is not None for name in row[1]),
            len(set(row[1])),
        ),
        default=(0, []),
    )
    if len(names) == width - 1:  # R leaves out the heading of its row names
        names = [*names, ""] if not names or not names[0] or width - 1 not in numeric else ["", *names]
    job.note("Skipped above the table", (f"{Path(path).name} line {n}" for n, _ in above if n != line))
    names += [""] * (width - len(names))
    labels = {column for column, name in enumerate(names) if role(name) == "label" and column not in numeric}
    return _Shape(names, head[start][0], max(numeric) + 1, decimal_comma, labels)


def _counts(values: list[float | complex], below: dict[int, float | complex]) -> bool:
    """Whether a row numbers the columns or gives their ranges, unlike the row below it."""
    counts = values == [0, 1, 2] or values == [0, 1] or (len(values) > 5 and is_ramp(np.array(values)))
    return counts and bool(below) and not is_ramp(np.array(list(below.values())))


def _headings(cells: list[str]) -> list[str]:
    names = [cells[0].lstrip("#%/").strip(), *(cell.strip() for cell in cells[1:])]
    return names[1:] if cells[0].strip() in _COMMENT and len(names) > 1 else names


def _has_decimal_commas(path: str, cells: list[str]) -> bool:
    if any("," in cell and re.fullmatch(r".*[.\s']\d{3},\d+", cell) for cell in cells):
        return True
    commas = [cell for cell in cells if "," in cell and _DECIMAL_COMMA.fullmatch(cell)]
    if not commas or sum(bool(_DECIMAL_POINT.fullmatch(cell)) for cell in cells) >= len(commas):
        return False
    require(
        not all(map(_THOUSANDS.fullmatch, commas)),
        f"{path}: '{commas[0]}' may have a decimal comma or a thousands separator. "
        "Save the numbers with decimal points and no separators.",
    )
    return True


def _read_body(path: str, rows: Iterator[Row], shape: _Shape, job: Job) -> Table | None:
    """The table, or None if more columns turned out to be text and were added to `shape`."""
    width = len(shape.names)
    body = _data_rows(path, rows, shape, job)
    blocks, lines = [], []
    texts: dict[int, list[str]] = {column: [] for column in shape.texts}
    while chunk := list(itertools.islice(body, 1 + 2**16 // width)):
        lines += [line for line, _ in chunk]
        require(8 * width * len(lines) <= MAX_BYTES, f"{path} is past the limit of {MAX_BYTES >> 30} GiB.")
        cells = list(itertools.chain.from_iterable(cells for _, cells in chunk))
        for column, found in texts.items():
            found += [cell.strip() for cell in cells[column::width]]
            cells[column::width] = ["nan"] * len(chunk)
        try:
            if "_" in "".join(cells):
                raise ValueError
            blocks.append(
                np.array([c.replace(",", ".") for c in cells] if shape.decimal_comma else cells, float)
            )
        except ValueError:
            read = [number(cell, shape.decimal_comma) if cell.strip() else np.nan for cell in cells]
            if None in read:
                shape.texts |= {place % width for place, value in enumerate(read) if value is None}
                return None
            blocks.append(np.array(read))
    numbers = np.concatenate(blocks).reshape(-1, width)
    return Table(shape.names, numbers, {j: np.array(texts[j]) for j in sorted(texts)}, np.array(lines))


def _data_rows(path: str, rows: Iterator[Row], shape: _Shape, job: Job) -> Iterator[Row]:
    width = len(shape.names)
    previous = 0
    for line, cells in rows:
        if line < shape.first_line:
            continue
        odd = len(cells) != width
        comment = cells[0].startswith(_COMMENT) and (odd or width == 1) and number(cells[0]) is None
        footer = odd and line > previous + 1 > 1 and all(number(cell) is None for cell in cells)
        if comment or footer or cells == shape.names:
            job.note("Skipped as comments or repeated headings", [f"{Path(path).name} line {line}"])
            continue
        if odd and not shape.needed <= len(cells) <= width:
            raise ZooError(_ragged(path, line, len(cells), width))
        previous = line
        yield line, cells + [""] * (width - len(cells))


def _ragged(path: str, line: int, found: int, width: int) -> str:
    return (
        f"{path} line {line} has {found} values where the table has {width} columns: the rows are ragged or "
        "the file is cut short. Repair the row, or save profiles of unequal lengths as separate files."
    )


def _check_text(path: str, table: Table, column: int, cells: Array) -> None:
    """Refuse a column of cells with a stray word in it, which would otherwise pass for a column of text."""
    name, width = table.names[column], len(table.names)
    if name.lower() not in ("x", "y", "z") and not re.search(r"\d|^$", name) and width > 2:
        return
    distinct, first, counts = np.unique(cells, return_index=True, return_counts=True)
    values = [number(cell, True) for cell in distinct.tolist()]
    words = np.array([value is None for value in values])
    fractions = any(value is not None and value.real % 1 > 0 for value in values)
    stray = counts[words].max(initial=0) == 1 and (~words).sum() > words.sum()
    spelled = all(re.fullmatch(r"[-+]?[\d\s'’]+[.,][\d.,]+\s*\D{0,3}", cell) for cell in distinct[words][:20])
    inside = not name and 8 <= column < width - 8
    if words.any() and (fractions or stray or inside or spelled):
        row = first[words].min()
        raise ZooError(
            f"{path} line {table.lines[row]}, column {column + 1}: '{cells[row]}' is not a number."
        )
