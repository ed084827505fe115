"""A table as cells of plain text, which each format escapes in its own way."""

import re
from collections.abc import Set
from dataclasses import dataclass

from rich.cells import cell_len, chop_cells

# Between a model's parts, then words, then options, then at hyphens.
_BREAKS = (r"(?<= )(?=\+ )", r"(?<=[^+] )", r"(?<=[:,])(?=\D)", r"(?<=[-/_=])")
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    cells: list[list[str]]
    notes: list[str]
    text_columns: int = 2  # the leading ones, which align left. The others hold numbers
    bold: Set[tuple[int, int]] = frozenset()  # (row, column)


def printable(text: str) -> str:
    """`text` without the control characters by which a name could break a line or drive the terminal."""
    return _CONTROLS.sub(" ", text)


def wrap(text: str, width: int) -> list[str]:
    """`text` as lines of at most `width` terminal cells."""
    if cell_len(text) <= width:
        return [text]
    lines = [""]
    for piece in _pieces(text, width, _BREAKS):
        if lines[-1] and cell_len((lines[-1] + piece).rstrip()) > width:
            lines.append("")
        lines[-1] += piece
    return [line.strip() for line in lines]


def _pieces(text: str, width: int, breaks: tuple[str, ...]) -> list[str]:
    """`text` cut by the first of `breaks`, and by the later ones only where a piece is still too wide."""
    if cell_len(text.rstrip()) <= width:
        return [text]
    if not breaks:
        return chop_cells(text, width)
    return [piece for part in re.split(breaks[0], text) for piece in _pieces(part, width, breaks[1:])]
