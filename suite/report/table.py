"""A table as cells of plain text, which each format escapes in its own way."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    cells: list[list[str]]
    notes: list[str]
    text_columns: int = 2  # the leading ones, which align left
