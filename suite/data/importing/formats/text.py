"""Text as lines, cells and numbers, however people and spreadsheets save it."""

import csv
import itertools
import json
import re
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from suite.data.importing.arrays import Array
from suite.data.importing.formats.contents import Source
from suite.data.importing.notes import stop
from suite.data.limits import check_size

type Row = tuple[int, list[str]]  # the line that it starts in, and its cells

_ONE_NUMBER_WITH_COMMA = re.compile(r"\s*([-+]?\d+),\d+([eE][-+]?\d+)?\s*")
_NO_VALUE = re.compile(r"|#?N/?A|NULL|#[A-Z/0]+[!?]", re.IGNORECASE)  # with a spreadsheet's errors
_GROUPED = re.compile(r"[-+]?\d{1,3}([,.' ])\d{3}(?:\1\d{3})*(?!\1)[.,]\d+")  # 1,234.5 or 1 234,5
_DEGREES = re.compile(r"(°|度|deg)\s*$", re.IGNORECASE)
_IMAGINARY = re.compile(r"[\d.]\s*[ij]\)?$")


def encoding_of(source: Source) -> str:
    with Path(source.path).open("rb") as file:
        return source.recipe.encoding or json.detect_encoding(file.read(4))


def read_lines(source: Source, errors: str = "strict") -> Iterator[str]:
    check_size(source.path, Path(source.path).stat().st_size)
    try:
        with Path(source.path).open(encoding=encoding_of(source), errors=errors) as text:
            yield from text
    except (UnicodeError, LookupError) as error:
        problem = f"{source.path} is not {source.recipe.encoding or 'UTF-8'} text ({error})."
        hint = "Chinese Windows saves text as gbk, and Western Windows as cp1252."
        raise stop(f"{problem} {hint}", "--encoding NAME") from None


def text_rows(source: Source) -> tuple[Iterator[Row], str]:
    """The rows that are not empty, and their separator, which leaves the most numbers and least else."""
    top = list(itertools.islice(lines := read_lines(source), 200))
    filled = [line[:400] for line in top if any(map(str.isdigit, line))] or top
    sample = filled[len(filled) // 2 :][:5]

    def score(separator: str) -> int:
        cells = [cell for _, row in _rows(sample, separator) for cell in row if cell]
        return sum(-1 if number(cell, True) is None else 2 for cell in cells)

    present = [separator for separator in "\t;,| " if any(separator in line for line in sample)] or ["\t"]
    best = max(present, key=lambda separator: max(score(separator), -1))
    halves = [int(match[1]) for line in sample if (match := _ONE_NUMBER_WITH_COMMA.fullmatch(line))]
    if len(halves) == len(sample) and {b - a for a, b in itertools.pairwise(halves)} != {1}:
        best = "\t"  # one column with decimal commas, and no index beside whole numbers
    return _rows(itertools.chain(top, lines), best), best


def _rows(lines: Iterable[str], separator: str) -> Iterator[Row]:
    lines = (line.replace("\t", " ").strip() for line in lines) if separator == " " else lines
    reader, line = csv.reader(lines, delimiter=separator, skipinitialspace=True), 1
    for cells in reader:
        if any(cell.strip("\x1a \t") for cell in cells):
            yield line, cells
        line = reader.line_num + 1


def trimmed(cells: list[str]) -> list[str]:
    return cells[: next((j + 1 for j in reversed(range(len(cells))) if cells[j].strip()), 0)]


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


def as_numbers(values: Array) -> Array:
    """With NaN for what is not a number. Angles may have their unit."""
    if values.dtype.kind == "U":
        texts, codes = np.unique(values, return_inverse=True)
        values = np.array([number(_DEGREES.sub("", text), True) for text in texts.tolist()], complex)[codes]
    return values.real.astype(np.float64)
