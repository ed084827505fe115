"""LaTeX tables, in a file that compiles by itself and can also be `\\input` into a paper."""

import functools
import re
import unicodedata
from itertools import accumulate, groupby, product

from suite.report.contents import Report
from suite.report.table import Table, printable, wrap

_LINES_A_PAGE, _NUMBERS_A_LINE, _WIDEST_TEXT, _FLOATS_HELD = 36, 12, 36, 12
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
    parts = unicodedata.normalize("NFD", char)
    letter, accent = parts[0], parts[1:]
    if letter.isascii() and letter.isalpha() and accent in _ACCENTS:
        return f"\\{_ACCENTS[accent]}{{{letter}}}"
    return _SYMBOLS.get(char) or f"\\zoochar{{{ord(char):04X}}}{{{char}}}"


def _floats(table: Table) -> list[str]:
    """A table that would not fit a page is cut into several."""
    texts, numbers = range(table.text_columns), range(table.text_columns, len(table.header))
    notes = " ".join(map(escape, table.notes))
    floats: list[str] = []
    for left, page in product(range(0, len(numbers), _NUMBERS_A_LINE), _pages(table)):
        shown = [*texts, *numbers[left : left + _NUMBERS_A_LINE]]
        alignment = "".join("l" if column in texts else "r" for column in shown)
        rows = "".join(" & ".join(_cell(table, row, column) for column in shown) + " \\\\\n" for row in page)
        floats.append(
            "\n\\begin{table*}[tbp]\n\\centering\\setlength{\\tabcolsep}{4pt}\n"
            f"\\caption{{{escape(table.title)}{' (continued)' * bool(floats)}}}\\smallskip\n"
            f"\\zoofit{{\\begin{{tabular}}{{{alignment}}}\n\\toprule\n"
            f"{' & '.join(escape(table.header[column]) for column in shown)} \\\\\n\\midrule\n"
            f"{rows}\\bottomrule\n\\end{{tabular}}}}\n"
            f"\\par\\smallskip\\parbox{{\\linewidth}}{{\\footnotesize {notes}}}\n\\end{{table*}}\n"
        )
    return floats


def _pages(table: Table) -> list[list[int]]:
    heights = accumulate(max(len(_lines(text)) for text in row[: table.text_columns]) for row in table.cells)
    pages = groupby(enumerate(heights), key=lambda pair: (pair[1] - 1) // _LINES_A_PAGE)
    return [[row for row, _ in page] for _, page in pages]


def _lines(text: str) -> list[str]:
    """A long name takes several lines, or the whole table would have to shrink for it."""
    return wrap(printable(text), _WIDEST_TEXT)


def _cell(table: Table, row: int, column: int) -> str:
    lines = _lines(table.cells[row][column])
    text = r" \\ ".join(map(escape, lines))
    if len(lines) > 1:
        return f"\\begin{{tabular}}[t]{{@{{}}l@{{}}}}{text}\\end{{tabular}}"
    return f"\\textbf{{{text}}}" if (row, column) in table.bold else text
