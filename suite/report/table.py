"""A table as cells of plain text, which each format escapes in its own way."""

import re
from collections.abc import Set
from dataclasses import dataclass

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
