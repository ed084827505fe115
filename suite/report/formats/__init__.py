"""A leaderboard as text in each format."""

import importlib
from dataclasses import dataclass
from pathlib import Path

from suite.report.columns import board_table
from suite.report.formats.stamp import stamped
from suite.report.papers import paper_tables
from suite.report.pivot import make_pivots, pivot_table
from suite.report.rows import Board
from suite.report.table import Table
from zoo.errors import require, unknown

MODULES = {
    "table": "text",
    "md": "markdown",
    "csv": "spreadsheet",
    "latex": "latex",
    "json": "json_rows",
    "html": "page",
}
SUFFIXES = {".txt": "table", ".md": "md", ".csv": "csv", ".tex": "latex", ".json": "json", ".html": "html"}


@dataclass(frozen=True)
class Report:
    """Boards, and what to show of them."""

    boards: list[Board]
    pivot: bool = False
    metric: str = "accuracy"  # the pivot's
    recall: bool = False
    papers: bool = False

    def tables(self) -> list[Table]:
        pivots = make_pivots(self.boards) if self.pivot or self.papers else []
        if self.pivot:
            tables = [pivot_table(pivot, self.metric) for pivot in pivots]
        else:
            tables = [board_table(board, self.recall) for board in self.boards]
        return tables + (paper_tables(pivots) if self.papers else [])


def choose_format(name: str | None, out: Path | None) -> str:
    """The format that is named, else that of `out`'s suffix."""
    if name:
        if name.lower() not in MODULES:
            raise unknown("format", name, MODULES)
        return name.lower()
    suffix = out.suffix.lower() if out else ".txt"
    require(suffix in SUFFIXES, f"{out} has none of the suffixes {', '.join(SUFFIXES)}. Set --format.")
    return SUFFIXES[suffix]


def render(report: Report, format_name: str) -> str:
    return stamped(importlib.import_module(f"{__name__}.{MODULES[format_name]}").render(report), format_name)
