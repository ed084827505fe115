"""Tables on the terminal. Rich's own tables fold numbers, and take a millisecond a row."""

import sys
from itertools import zip_longest
from typing import IO

from rich.cells import cell_len
from rich.console import Console

from suite.report.table import Table, printable, wrap

_UNLIMITED = 10**6
_NARROWEST_TEXT = 15
_BOLD, _DIM = 1, 2
_STAND_INS = {"─": "-", "−": "-", "–": "-", "≈": "~", "↑": "^", "×": "x", "±": "+-"}
Cell = list[str]  # its lines


def print_table(table: Table, file: IO[str] | None = None) -> None:
    """Print to standard output, fitted to the terminal if that is one."""
    console = Console(file=file)
    width = console.width if console.is_terminal else _UNLIMITED
    styled = bool(console.color_system) and not console.legacy_windows
    print(for_terminal(table_text(table, width, styled), console.encoding), file=file or sys.stdout)


def for_terminal(text: str, encoding: str) -> str:
    """With plain stand-ins for the tables' symbols that `encoding` lacks."""
    return text.translate({ord(a): b for a, b in _STAND_INS.items() if not a.encode(encoding, "ignore")})


def table_text(table: Table, width: int = _UNLIMITED, styled: bool = False) -> str:
    """To fit `width`, intervals move under their scores, text wraps, and then the columns that are left
    over follow in a table of their own. A number is never folded or cut."""

    def paragraph(text: str, style: int) -> list[str]:
        return [f"\x1b[{style}m{line}\x1b[0m" if styled else line for line in wrap(printable(text), width)]

    headed = any(table.header)
    rows = [[[printable(cell)] for cell in row] for row in [table.header] * headed + table.cells]
    columns = [list(column) for column in zip(*rows, strict=True)]
    texts, numbers, gap = columns[: table.text_columns], columns[table.text_columns :], 2
    room = width - sum(min(_width(column), _NARROWEST_TEXT) + 1 for column in texts)
    if _span(columns, gap) > width and numbers:
        stacked, gap = [_stacked(column, headed, "[") for column in numbers], 1
        numbers = stacked if _span(stacked, gap) <= room else [_stacked(c, headed, "[±") for c in numbers]
    blocks = _blocks(numbers, room, gap)
    lines = paragraph(table.title, _BOLD)
    for place, block in enumerate(blocks):
        wrapped = _wrapped(texts, width - _span(block, gap) - gap * len(texts))
        roomy = _span(wrapped + block, 2) <= width
        lines += [""] * (place > 0) + _grid(wrapped, block, 2 if roomy else gap, headed)
    for note in table.notes:
        lines += paragraph(note, _DIM)
    return "\n".join(lines) + "\n"


def _width(column: list[Cell]) -> int:
    return max((cell_len(line) for cell in column for line in cell), default=0)


def _span(columns: list[list[Cell]], gap: int) -> int:
    return sum(_width(column) + gap for column in columns) - gap


def _stacked(column: list[Cell], headed: bool, signs: str) -> list[Cell]:
    """A column of numbers, each broken before the first of `signs` that it has."""

    def broken(text: str) -> Cell:
        sign = next((sign for sign in signs if f" {sign}" in text), "")
        return text.replace(f" {sign}", f"\n{sign}").split("\n") if sign else [text]

    cells = [broken(text) for (text,) in column[headed:]]
    if not headed:
        return cells
    longest_word = max(map(cell_len, column[0][0].split()), default=1)
    return [wrap(column[0][0], max(_width(cells), min(longest_word, _NARROWEST_TEXT))), *cells]


def _blocks(numbers: list[list[Cell]], room: int, gap: int) -> list[list[list[Cell]]]:
    """Runs of columns that each fit `room`. The last three, a board's costs, stay together."""
    units = [[column] for column in numbers]
    if _span(numbers[-3:], gap) <= room:
        units[-3:] = [numbers[-3:]]
    blocks: list[list[list[Cell]]] = [[]]
    for unit in units:
        if blocks[-1] and _span(blocks[-1] + unit, gap) > room:
            blocks.append([])
        blocks[-1] += unit
    return blocks


def _wrapped(columns: list[list[Cell]], room: int) -> list[list[Cell]]:
    """Columns of text within `room`, which the widest give way to first."""
    widths = sorted(map(_width, columns))
    fair = ((room - sum(widths[:whole])) // (len(widths) - whole) for whole in range(len(widths)))
    most = max(4, max(fair, default=0))
    return [[wrap(cell, most) for (cell,) in column] for column in columns]


def _grid(texts: list[list[Cell]], numbers: list[list[Cell]], gap: int, headed: bool) -> list[str]:
    widths, lines = [_width(column) for column in texts + numbers], []
    for place, row in enumerate(zip(*texts, *numbers, strict=True)):
        for parts in zip_longest(*row, fillvalue=""):
            spaces = [" " * (width - cell_len(part)) for part, width in zip(parts, widths, strict=True)]
            padded = (
                part + space if column < len(texts) else space + part
                for column, (part, space) in enumerate(zip(parts, spaces, strict=True))
            )
            lines.append((" " * gap).join(padded).rstrip())
        if headed and not place:
            lines.append("─" * (sum(widths) + gap * (len(widths) - 1)))
    return lines
