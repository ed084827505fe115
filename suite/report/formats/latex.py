"""LaTeX tables, in a file that compiles by itself and can also be `\\input` into a paper."""

import functools
import re
import unicodedata
from itertools import product

from suite.report.formats import Report
from suite.report.table import Table, printable

_ROWS_A_PAGE, _NUMBERS_A_LINE, _FLOATS_HELD = 40, 12, 12
_OPENING = r"""% Compile this file alone, or \input it in a document that loads booktabs and graphicx.
\expandafter\ifx\csname @nodocument\endcsname\relax \def\zooend{}\else
  \documentclass{article}\usepackage[margin=2cm]{geometry}\usepackage{booktabs,graphicx}
  \begin{document}\def\zooend{\end{document}}\fi
\providecommand{\toprule}{\hline}\providecommand{\midrule}{\hline}\providecommand{\bottomrule}{\hline}
\providecommand{\zoofit}[1]{\ifdefined\resizebox
  \resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{#1}\else#1\fi}
% pdfLaTeX has no glyphs for other scripts, so it prints their code points.
\providecommand{\zoochar}[2]{\ifdefined\Umathchar#2\else[U+#1]\fi}
"""
_SYMBOLS = {
    **{char: "\\" + char for char in "#$%&_{}"},
    **{char: f"{{{char}}}" for char in "*'-["},  # as the start of a row, or in a ligature
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\`{}",
    '"': r"\texttt{\char34}",
    "–": "--",
    "±": r"$\pm$",
    "≈": r"$\approx$",
    "↑": r"$\uparrow$",
    "°": r"$^\circ$",
    "×": r"$\times$",
    "ß": r"\ss{}",
    "ø": r"\o{}",
}
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327", "`'^~\"rvc", strict=True))
_SPECIAL = re.compile(r"""[^ -~]|[#$%&_{}\\^~<>|`"]|^ *[*\[]|(?<=-)-|(?<=')'""")


def render(report: Report) -> str:
    floats = [text for table in report.tables() for text in _floats(table)]
    # LaTeX can hold back only so many floats.
    body = (text + "\\clearpage\n" * (count % _FLOATS_HELD == 0) for count, text in enumerate(floats, 1))
    return _OPENING + "".join(body) + "\\zooend\n"


def escape(text: str) -> str:
    return _SPECIAL.sub(lambda found: _character(found[0][-1]), unicodedata.normalize("NFC", printable(text)))


@functools.cache
def _character(char: str) -> str:
    letter, *accent = unicodedata.normalize("NFD", char)
    if letter.isascii() and letter.isalpha() and "".join(accent) in _ACCENTS:
        return f"\\{_ACCENTS[accent[0]]}{{{letter}}}"
    return _SYMBOLS.get(char) or f"\\zoochar{{{ord(char):04X}}}{{{char}}}"


def _floats(table: Table) -> list[str]:
    """A table that would not fit a page is cut into several."""
    texts, numbers = range(table.text_columns), range(table.text_columns, len(table.header))
    notes = " ".join(map(escape, table.notes))
    floats: list[str] = []
    for left, top in product(
        range(0, len(numbers), _NUMBERS_A_LINE), range(0, len(table.cells), _ROWS_A_PAGE)
    ):
        shown = [*texts, *numbers[left : left + _NUMBERS_A_LINE]]
        rows = "".join(
            " & ".join(_cell(table, row, column) for column in shown) + " \\\\\n"
            for row in range(len(table.cells))[top : top + _ROWS_A_PAGE]
        )
        floats.append(
            "\n\\begin{table*}[htbp]\n\\centering\n"
            f"\\caption{{{escape(table.title)}{' (continued)' * bool(floats)}}}\\smallskip\n"
            f"\\zoofit{{\\begin{{tabular}}{{{'l' * len(texts)}{'r' * (len(shown) - len(texts))}}}\n\\toprule\n"
            f"{' & '.join(escape(table.header[column]) for column in shown)} \\\\\n\\midrule\n"
            f"{rows}\\bottomrule\n\\end{{tabular}}}}\n"
            f"\\par\\smallskip\\parbox{{\\linewidth}}{{\\footnotesize {notes}}}\n\\end{{table*}}\n"
        )
    return floats


def _cell(table: Table, row: int, column: int) -> str:
    text = escape(table.cells[row][column])
    return f"\\textbf{{{text}}}" if (row, column) in table.bold else text
