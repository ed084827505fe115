"""Tables on the terminal."""

import re
from typing import IO

from rich import box
from rich.console import Console
from rich.table import Table as RichTable

from suite.report.table import Table


def print_table(table: Table, file: IO[str] | None = None) -> None:
    """Print to standard output. Names are never read as markup, and no figure is ever cut short."""
    console = Console(file=file, markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 1000
    grid = RichTable(
        box=box.SIMPLE_HEAD,
        show_header=any(table.header),
        show_edge=False,
        pad_edge=False,
        collapse_padding=True,
    )
    for place, heading in enumerate(table.header):
        grid.add_column(
            printable(heading), justify="left" if place < table.text_columns else "right", overflow="fold"
        )
    for row in table.cells:
        grid.add_row(*map(printable, row))
    console.print(printable(table.title), style="bold")
    console.print(grid)
    for note in table.notes:
        console.print(printable(note), style="dim")
    console.print()


def printable(text: str) -> str:
    """`text` without the control characters by which a name could drive the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)
