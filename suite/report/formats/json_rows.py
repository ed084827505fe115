"""Rows as JSON: everything that is known of them, unrounded."""

from typing import Any

from pydantic_core import to_json

from suite.report.contents import Report
from suite.report.papers import paper_rows
from suite.report.pivot import make_pivots


def render(report: Report) -> str:
    pivots = make_pivots(report.boards)
    rows: list[Any]
    if report.pivot:
        rows = [
            {"board": pivot.title, "name": line.name, "splits": line.rows, "cost": line.cost}
            for pivot in pivots
            for line in pivot.lines
        ]
    else:
        rows = [row for board in report.boards for row in board.rows]
    return to_json(rows + (paper_rows(pivots) if report.papers else []), indent=2).decode() + "\n"
