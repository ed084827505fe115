"""Text tables: CSV, TSV and columns of numbers, with any usual separator."""

import csv
import re
from collections.abc import Iterable, Iterator

from suite.data.importing.formats.contents import Table, read_text
from suite.data.importing.formats.grid import Row, number, parse_grid, trimmed
from suite.data.importing.options import Job

_SEPARATORS = ("\t", ";", ",", "|", " ")
_ONE_NUMBER_WITH_COMMA = re.compile(r"\s*([-+]?\d+),\d+([eE][-+]?\d+)?\s*")


def read_delimited(path: str, job: Job) -> Table:
    lines = read_text(path, job).rstrip("\x1a").splitlines(keepends=True)
    filled = [line for line in lines[:200] if any(map(str.isdigit, line))]
    separator = _separator(filled[len(filled) // 2 :][:5])
    return parse_grid(path, lambda: _rows(lines, separator), job)


def _separator(sample: list[str]) -> str:
    """The one that leaves the most numbers and the least else."""
    halves = [match[1] for line in sample if (match := _ONE_NUMBER_WITH_COMMA.fullmatch(line))]
    counts_up = len(halves) > 1 and {int(a) - int(b) for a, b in zip(halves[1:], halves, strict=False)} == {1}
    if len(halves) == len(sample) and not counts_up:
        return "\t"  # one column with decimal commas

    def score(separator: str) -> int:
        cells = [cell for _, row in _rows((line[:400] for line in sample), separator) for cell in row if cell]
        return sum(-1 if number(cell, True) is None else 2 for cell in cells)

    present = [separator for separator in _SEPARATORS if any(separator in line for line in sample)]
    return max(present, key=score) if len(present) > 1 else (present or ["\t"])[0]


def _rows(lines: Iterable[str], separator: str) -> Iterator[Row]:
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    for cells in reader:
        if trimmed(cells):
            yield reader.line_num, cells
