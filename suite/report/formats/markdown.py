"""Tables in GitHub's Markdown."""

import html
import re

from suite.report.contents import Report
from suite.report.table import Table, printable

_MARKUP = re.compile(r"[\\`*_\[\]|~$#]|^[-+]")


def render(report: Report) -> str:
    return "".join(map(_table, report.tables()))


def escape(text: str) -> str:
    return html.escape(_MARKUP.sub(r"\\\g<0>", printable(text)), quote=False)


def _table(table: Table) -> str:
    def cell(text: str, row: int, column: int) -> str:
        text = escape(text) if column < table.text_columns else text.replace("*", r"\*")
        return f"**{text}**" if (row, column) in table.bold else text

    rows = [
        [escape(heading) for heading in table.header],
        [":--" if column < table.text_columns else "--:" for column in range(len(table.header))],
        *(
            [cell(text, place, column) for column, text in enumerate(row)]
            for place, row in enumerate(table.cells)
        ),
    ]
    grid = "".join(f"| {' | '.join(row)} |\n" for row in rows)
    notes = "".join(f"- {escape(note)}\n" for note in table.notes)
    return f"## {escape(table.title)}\n\n{grid}\n{notes}\n"
