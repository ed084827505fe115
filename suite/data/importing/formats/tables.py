"""Tables of text: pandas parses the lines that hold data."""

import io
import itertools
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np

from suite.data.importing.arrays import Array
from suite.data.importing.formats.columns import as_variables
from suite.data.importing.formats.contents import Contents, Source, Table
from suite.data.importing.formats.headings import COMMENT, Head, lies_sideways, read_head, trimmed
from suite.data.importing.formats.text import as_line, number, read_lines, rows_of, separator_of
from suite.data.importing.vocabulary import role
from suite.data.limits import check_size
from zoo.errors import ZooError, require

_CELLS_AT_ONCE = 2**22
_FEW_CELLS = 2**12  # pandas takes longer to start than these take to convert


def read_delimited(source: Source) -> Contents:
    return parse_table(source, lambda: read_lines(source), separator_of(read_lines(source)))


def parse_table(source: Source, lines: Callable[[], Iterable[str]], separator: str) -> Contents:
    """`lines()` runs through the text; it is called more than once."""
    path, top = source.path, list(itertools.islice(rows_of(lines(), separator), 120))
    require(top, f"{path} is empty.")
    if lies_sideways([(line, trimmed(cells)) for line, cells in top]):
        source.note("The table has one column a sample.")
        columns = itertools.zip_longest(*(cells for _, cells in rows_of(lines(), separator)), fillvalue="")
        return parse_table(source, [as_line(cells) for cells in columns].__iter__, ",")
    head = read_head(path, top)
    skipped = (f"{Path(path).name} line {n}" for n, _ in top if head.line != n < head.first_line)
    source.note("Skipped above the table", skipped)
    # What may be a label is read as text, so that 007 and 1.10 survive.
    width, worded = len(head.names), [j for j, name in enumerate(head.names) if re.fullmatch(r"\D+", name)]
    labels = (
        {0, width - 1, *worded[:32]} if width > 12 else {j for j in worded if role(head.names[j]) == "label"}
    )
    texts = sorted(
        labels | {j for j in range(width) if j not in head.numeric and (j < 32 or j >= width - 32)}
    )
    plain, numbers_of_lines = sorted(set(range(width)) - set(texts)), list[int]()
    body = _data_lines(source, iter(lines()), separator, head, numbers_of_lines)
    blocks, typed = [], []
    while chunk := list(itertools.islice(body, 1 + _CELLS_AT_ONCE // width)):
        check_size(path, 8 * width * len(numbers_of_lines))
        cells, text = _parse(chunk, separator, head, plain, texts)
        (values, wrong), (spelled, _) = (
            _numbers(cells, head.decimal_comma),
            _numbers(text, head.decimal_comma),
        )
        for row, column in np.argwhere(wrong)[:1]:
            _refuse(path, numbers_of_lines[row - len(chunk)], plain[column], cells[row, column])
        blocks.append(np.empty((len(chunk), width), np.result_type(values, spelled)))
        blocks[-1][:, plain], blocks[-1][:, texts] = values, spelled
        typed.append(np.strings.strip(text.astype(str)))
    columns_typed = dict(zip(texts, np.concatenate(typed).T, strict=True))
    table = Table(head.names, np.concatenate(blocks), columns_typed, set(), np.array(numbers_of_lines))
    table.words = {column for column in texts if _holds_words(path, table, column)}
    return Contents(as_variables(table), table)


def _data_lines(
    source: Source, lines: Iterator[str], separator: str, head: Head, kept: list[int]
) -> Iterator[str]:
    """The rows of data, each with no more cells than the table has. Their lines' numbers go to `kept`."""
    width, blank, names = len(head.names), f"{separator} \t\n\x1a", None
    numbered = enumerate(lines, 1)
    for count, whole in numbered:
        line = whole.rstrip(blank)
        if separator == " " and line.count(" ") != width - 1:
            line = " ".join(line.split())
        names = line if count == head.line else names
        if not line or count < head.first_line:
            continue
        if (
            line.count(separator) != width - 1
            or line.startswith(COMMENT)
            or line == names
            or line.count('"') % 2
        ):
            rest = () if line.startswith(COMMENT) else (text for _, text in numbered)  # of a quoted cell
            _, saved = next(rows_of(itertools.chain([whole], rest), separator), (0, [""]))
            cells = trimmed(saved)
            odd, wordy = (
                len(cells) != width or width == 1,
                all(number(cell) is None for cell in cells if cell),
            )
            comment = odd and saved[0].startswith(COMMENT) and number(saved[0]) is None
            footer = odd and wordy and (count > 1 + (kept or [count])[-1] or line.upper().startswith("END"))
            if comment or footer or line == names:
                source.note(
                    "Skipped as comments or repeated headings", [f"{Path(source.path).name} line {count}"]
                )
                continue
            require(
                len(cells) <= width and max(head.numeric) < len(saved),
                f"{source.path} line {count} has {len(cells)} values where the table has {width} columns: the "
                "rows are ragged or the file is cut short. Repair the row, or end a shorter profile with NaN.",
            )
            line = as_line(cells + [""] * (width - len(cells)), separator)
        kept.append(count)
        yield line


def _parse(
    lines: list[str], separator: str, head: Head, plain: list[int], texts: list[int]
) -> tuple[Array, Array]:
    """The `plain` columns, as numbers if they all are, and the others as text."""
    width = len(head.names)
    if len(lines) * width <= _FEW_CELLS or len(lines) <= 16:
        cells = np.array([(row + [""] * width)[:width] for _, row in rows_of(lines, separator)], object)
        return cells[:, plain], cells[:, texts]
    import pandas as pd

    frame = pd.read_csv(
        io.BytesIO("\n".join(lines).encode()),
        sep=separator,
        names=range(width),
        converters=dict.fromkeys(texts, str),
        decimal="," if head.decimal_comma else ".",
        skipinitialspace=True,
        low_memory=False,
    )
    return frame[plain].to_numpy(), frame[texts].to_numpy(object)


def _numbers(cells: Array, decimal_comma: bool) -> tuple[Array, Array]:
    """The values, with NaN for a word, and where the words are."""
    try:
        return cells.astype(np.float64), np.zeros(0, bool)
    except ValueError:
        distinct, codes = np.unique(cells.astype(str), return_inverse=True)
        read = [number(cell, decimal_comma) for cell in distinct.tolist()]
        wrong = np.array([value is None for value in read])[codes]
        return np.array([np.nan if value is None else value for value in read])[codes], wrong


def _holds_words(path: str, table: Table, column: int) -> bool:
    """It refuses a column of cells with a stray word in it, which would otherwise pass for a column of text."""
    name, cells, width = table.names[column], table.typed[column], len(table.names)
    distinct, first, counts = np.unique(cells, return_index=True, return_counts=True)
    values = [number(cell, True) for cell in distinct.tolist()]
    words = np.array([value is None for value in values])
    if words.any() and (name.lower() in ("x", "y", "z") or re.search(r"\d|^$", name) or width <= 2):
        fractions = any(value is not None and value.real % 1 > 0 for value in values)
        stray = counts[words].max() == 1 and (~words).sum() > words.sum()
        spelled = all(
            re.fullmatch(r"[-+]?[\d\s'’]+[.,][\d.,]+\s*\D{0,3}", cell) for cell in distinct[words][:20]
        )
        if fractions or stray or spelled or (not name and 8 <= column < width - 8):
            _refuse(path, table.lines[first[words].min()], column, cells[first[words].min()])
    return bool(words.any())


def _refuse(path: str, line: int, column: int, cell: str) -> None:
    raise ZooError(f"{path} line {line}, column {column + 1}: '{cell}' is not a number.")
