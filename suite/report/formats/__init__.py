"""A leaderboard as text in each format."""

import importlib
from pathlib import Path

from suite.report.contents import Report
from suite.report.formats.stamp import stamped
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
