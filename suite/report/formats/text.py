"""The terminal's tables as plain text, at their full width."""

from suite.report.contents import Report
from suite.report.terminal import table_text


def render(report: Report) -> str:
    return "".join(table_text(table) + "\n" for table in report.tables())
