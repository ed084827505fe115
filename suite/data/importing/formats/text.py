"""Text as lines, cells and numbers, however people and spreadsheets save it."""

import csv
import itertools
import json
import re
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path

from suite.data.importing.formats.contents import Source
from suite.data.importing.notes import settle
from suite.data.limits import check_size
from zoo.errors import ZooError

type Row = tuple[int, list[str]]  # a line's number and its cells

_ONE_NUMBER_WITH_COMMA = re.compile(r"\s*([-+]?\d+),\d+([eE][-+]?\d+)?\s*")
_NO_VALUE = re.compile(r"|#?N/?A|NULL|#[A-Z/0]+[!?]", re.IGNORECASE)  # with a spreadsheet's errors
_GROUPED = re.compile(r"[-+]?\d{1,3}([,.' ])\d{3}(?:\1\d{3})*(?!\1)[.,]\d+")  # 1,234.5 or 1 234,5
_IMAGINARY = re.compile(r"[\d.]\s*[ij]\)?$")


def read_lines(source: Source, errors: str = "strict") -> Iterator[str]:
    path, encoding = Path(source.path), source.recipe.encoding
    check_size(path, path.stat().st_size)
    try:
        with path.open("rb") as file:
            start = file.read(4)
        with path.open(encoding=encoding or json.detect_encoding(start), errors=errors) as text:
            yield from text
    except (UnicodeError, LookupError) as error:
        raise ZooError(
            f"{path} is not {encoding or 'UTF-8'} text ({error}). Chinese Windows saves text as gbk, and "
            f"Western Windows as cp1252. {settle('--encoding NAME')}"
        ) from None


def separator_of(lines: Iterable[str]) -> str:
    """The one that leaves the most numbers and the least else."""
    top = [line[:400] for line in itertools.islice(lines, 200) if line.strip()]
    filled = [line for line in top if any(map(str.isdigit, line))] or top
    sample = filled[len(filled) // 2 :][:5]
    halves = [match[1] for line in sample if (match := _ONE_NUMBER_WITH_COMMA.fullmatch(line))]
    counts_up = {int(b) - int(a) for a, b in itertools.pairwise(halves)} == {1}
    if len(halves) == len(sample) and not counts_up:
        return "\t"  # one column with decimal commas

    def score(separator: str) -> int:
        cells = [cell for _, row in rows_of(sample, separator) for cell in row if cell]
        return sum(-1 if number(cell, True) is None else 2 for cell in cells)

    present = [separator for separator in "\t;,| " if any(separator in line for line in sample)]
    best = max(present, key=score) if len(present) > 1 else (present or ["\t"])[0]
    return present[0] if len(present) > 1 and score(best) < 0 else best


def rows_of(lines: Iterable[str], separator: str) -> Iterator[Row]:
    """The rows that are not empty."""
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    for cells in reader:
        if any(cell.strip("\x1a \t") for cell in cells):
            yield reader.line_num, cells


def as_line(cells: Iterable[str], separator: str = ",") -> str:
    special = re.compile(rf'[{separator}"\n\r]').search
    return separator.join('"' + cell.replace('"', '""') + '"' if special(cell) else cell for cell in cells)


def number(cell: str, decimal_comma: bool = False) -> float | complex | None:
    """The number that a cell spells, if any. A complex one may be MATLAB's or Python's."""
    if "_" in cell:  # Python would read the name 1_2 as 12
        return None
    try:
        return float(cell.replace(",", ".") if decimal_comma else cell)
    except ValueError:
        cell = unicodedata.normalize("NFKC", cell).strip().replace("−", "-").removeprefix("'")
    if _NO_VALUE.fullmatch(cell):
        return float("nan")
    if grouped := _GROUPED.fullmatch(cell):
        cell = cell.replace(grouped[1], "")
    cell = cell.replace(",", ".") if decimal_comma or grouped else cell
    try:
        return complex(cell.replace(" ", "").replace("i", "j")) if _IMAGINARY.search(cell) else float(cell)
    except ValueError:
        return None
