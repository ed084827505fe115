"""Text files and sheets. A numbered family of headings is one matrix, and any other column a vector."""

import functools
import itertools
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import numpy as np

from suite.data.importing.arrays import Array, distinct
from suite.data.importing.formats.contents import Contents, Source, Table, as_index, check_archive
from suite.data.importing.formats.headings import COMMENT, Head, families, lies_sideways, read_head
from suite.data.importing.formats.text import Row, encoding_of, number, read_lines, text_rows, trimmed
from suite.data.importing.vocabulary import role, words
from suite.data.limits import check_size
from zoo.errors import ZooError, require

_TOP = 120  # rows that the layout is taken from. pandas takes longer to start than fewer take to convert
_SPELLED = re.compile(r"[-+]?[\d\s'’]+[.,][\d.,]+\s*\D{0,3}")  # a number with a unit, or oddly grouped
_ODD_TEXT = re.compile(rf'^({"|".join(COMMENT)})|["\n]')

type Body = tuple[Array, Array, Array]  # the numbers, the columns of text, and each row's line


def read_delimited(source: Source) -> Contents:
    return _parse(source, *text_rows(source))


def read_xlsx(source: Source) -> Contents:
    check_archive(source.path)
    with zipfile.ZipFile(source.path) as archive:
        has_formulas = any(b"</f>" in archive.read(name) for name in archive.namelist() if "sheets/" in name)
    saved, sheets = _sheets(source.path, values=True), {}
    for title, rows in _sheets(source.path, values=False).items() if has_formulas else ():
        for cell, formula in zip(itertools.chain(*saved[title]), itertools.chain(*rows), strict=True):
            if formula.data_type == "f" and cell.value is None and cell.data_type == "n":
                problem = f"{title} {formula.coordinate} is a formula with no saved value"
                raise ZooError(f"{source.path}: {problem}. Save the workbook with a spreadsheet program.")
    texts = {}
    for title, rows in saved.items():
        width = max(map(len, rows), default=0)
        cells = (["" if cell.value is None else str(cell.value).strip() for cell in row] for row in rows)
        texts[title] = [(n, row + [""] * (width - len(row))) for n, row in enumerate(cells, 1) if any(row)]
        if sum(number(cell, True) is not None for _, row in texts[title][:_TOP] for cell in row if cell) >= 8:
            sheets[title] = functools.cache(functools.partial(_parse, source, texts[title]))
        elif texts[title]:
            source.note("Ignored, as sheets without a table of numbers", [title])
    return Contents(source.path, {}, sheets=sheets, first_sheet=next(iter(texts.values()), []))


def _sheets(path: str, values: bool) -> dict[str, list[Any]]:
    import openpyxl

    with closing(openpyxl.load_workbook(path, read_only=True, data_only=values)) as book:
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # the stated size is often wrong
        return {sheet.title: list(sheet.iter_rows()) for sheet in book.worksheets}


def _parse(source: Source, rows: Iterable[Row], separator: str | None = None) -> Contents:
    path, top = source.path, list(itertools.islice(rows := iter(rows), _TOP))
    require(top, f"{path} is empty.")
    rows = itertools.chain(top, rows)
    if lies_sideways([cells for _, cells in top]):
        source.note("The table has one column a sample.")
        columns = map(list, itertools.zip_longest(*(cells for _, cells in rows), fillvalue=""))
        return _parse(source, enumerate(filter(trimmed, columns), 1))
    head = read_head(path, top)
    skipped = (f"{Path(path).name} line {n}" for n, _ in top if head.row[0] != n < head.first_line)
    source.note("Skipped above the table", skipped)
    # What may be a label is read as text, so that 007 and 1.10 survive.
    names, width = head.names, len(head.names)
    worded = [j for j, name in enumerate(names) if re.fullmatch(r"\D+", name)][:32]
    edges = [j for j in (0, width - 1) if width > 12 and not words(names[j])]
    texts = sorted({*worded, *edges} | (set(range(width)) - head.numeric))
    body = separator and len(top) == _TOP and _regular_body(source, separator, head, texts)
    numbers, cells, lines = body or _any_body(source, rows, head, texts)
    table, wordy = Table(path, numbers, names, lines), set()
    for column, own in zip(texts, cells.T, strict=True):
        values, wrong = _numbers(own, head.decimal_comma, column in head.numeric)
        table.numbers = table.numbers.astype(np.result_type(table.numbers, values), copy=False)
        table.numbers[:, column], table.typed[column] = values, np.strings.strip(own.astype(str))
        if wrong.any():
            _check_words(table, column, wrong)
            wordy.add(column)
    return _as_variables(table, wordy)


def _regular_body(source: Source, separator: str, head: Head, texts: list[int]) -> Body | None:
    """What pandas reads, unless a row is a comment, is too short or long, or has an odd spelling."""
    import pandas as pd

    width = len(head.names)
    if any(line.count('"') % 2 for line in itertools.islice(read_lines(source), head.first_line - 1)):
        return None  # pandas would count those lines differently
    try:
        with warnings.catch_warnings(action="error", category=pd.errors.DtypeWarning):
            frame = pd.read_csv(
                Path(source.path).absolute(),
                sep=r"\s+" if separator == " " else separator,
                encoding=encoding_of(source),
                header=None,
                skiprows=head.first_line - 1,
                skip_blank_lines=False,
                dtype=dict.fromkeys(texts, object),  # to name the others' would take a third longer
                decimal="," if head.decimal_comma else ".",
                keep_default_na=False,
                na_values=[""],
            )
        short = frame[max(head.numeric)].isna()
        cells = frame[texts].fillna("").to_numpy()
    except (ValueError, KeyError, pd.errors.DtypeWarning):
        return None
    stray = frame[short].notna().any(axis=None) or frame.iloc[:, width:].notna().any(axis=None)
    stray |= any(dtype.kind not in "iuf" for dtype in frame.dtypes.drop(texts))
    seen, headings = set(cells.flat), filter(words, head.row[1])
    if stray or seen.intersection(headings) or any(map(_ODD_TEXT.search, seen)):
        return None
    rows = np.flatnonzero(~short)
    columns = {j: frame[j].to_numpy() for j in range(width) if j not in texts}
    numbers, kept = np.zeros((len(rows), width), order="F"), rows if short.any() else slice(None)
    del frame  # so that each column is freed as soon as it is copied
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda j: np.copyto(numbers[:, j], columns.pop(j)[kept]), list(columns)))
    return numbers, cells[rows], rows + head.first_line


def _any_body(source: Source, rows: Iterator[Row], head: Head, texts: list[int]) -> Body:
    blocks, data, width = list[Body](), _data_rows(source, rows, head), len(head.names)
    while chunk := list(itertools.islice(data, 1 + 2**16 // width)):
        check_size(source.path, 8 * width * len(chunk) * len(blocks))
        lines, cells = np.array([line for line, _ in chunk]), np.array([row for _, row in chunk], object)
        text, cells[:, texts] = cells[:, texts], "0"
        numbers, wrong = _numbers(cells, head.decimal_comma, plain=True)
        for row, column in np.argwhere(wrong)[:1]:
            raise _no_number(source.path, lines[row], column, cells[row, column])
        blocks.append((numbers, text, lines))
    numbers, text, lines = map(np.concatenate, zip(*blocks, strict=True))
    return numbers, text, lines


def _data_rows(source: Source, rows: Iterator[Row], head: Head) -> Iterator[Row]:
    width, needed, headings, previous = len(head.names), max(head.numeric), trimmed(head.row[1]), None
    for line, saved in (row for row in rows if row[0] >= head.first_line):
        cells = trimmed(saved)
        odd = len(cells) != width or width == 1
        comment = odd and cells[0].startswith(COMMENT) and number(cells[0]) is None
        apart = odd and (line > 1 + (previous or line) or cells[0].upper().startswith("END"))
        if comment or cells == headings or (apart and all(number(cell) is None for cell in cells if cell)):
            source.note("Skipped as comments or repeated headings", [f"{Path(source.path).name} line {line}"])
        elif len(cells) > width or len(saved) <= needed:
            raise ZooError(
                f"{source.path} line {line} has {len(cells)} values where the table has {width} columns: the "
                "rows are ragged or the file is cut short. Repair the row, or end a shorter profile with NaN."
            )
        else:
            yield (previous := line), cells + [""] * (width - len(cells))


def _numbers(cells: Array, decimal_comma: bool, plain: bool) -> tuple[Array, Array]:
    """The values, with NaN for a word, and where the words are. `plain` ones are likely to be as Python's."""
    with suppress(ValueError):
        if plain:
            return cells.astype(np.float64), np.zeros(0, bool)
    read: Any = np.frompyfunc(functools.cache(lambda cell: number(cell, decimal_comma)), 1, 1)(cells)
    wrong = read == np.array(None)
    return np.array(np.where(wrong, np.nan, read).tolist()), wrong


def _check_words(table: Table, column: int, wrong: Array) -> None:
    """Refuse a column of cells with a stray word in it, which would otherwise pass for a column of text."""
    name, cells, width = table.names[column], table.typed[column], len(table.names)
    if re.search(r"(?i)\d|^[xyz]?$", name) or role(name) in ("profile", "cells", "frequency") or width <= 2:
        fractions = (table.numbers[:, column].real % 1 > 0).any()
        stray = wrong.sum() == distinct(cells[wrong]) < distinct(cells[~wrong])
        spelled = all(map(_SPELLED.fullmatch, cells[wrong][:20]))
        if fractions or stray or spelled or (not name and 8 <= column < width - 8):
            raise _no_number(table.path, table.lines[wrong.argmax()], column, cells[wrong.argmax()])


def _no_number(path: str, line: int, column: int, cell: str) -> ZooError:
    return ZooError(f"{path} line {line}, column {column + 1}: '{cell}' is not a number.")


def _as_variables(table: Table, wordy: set[int]) -> Contents:
    blank = np.flatnonzero(np.isnan(table.numbers[0])).tolist()
    empty = {j for j in blank if j not in wordy and np.isnan(table.numbers[:, j]).all()}
    used = [j for j, name in enumerate(table.names) if name or j not in empty] or [0]
    left, right = used[0], used[-1] + 1  # without the empty margins
    names, typed = table.names[left:right], {j - left: cells for j, cells in table.typed.items()}
    table = Table(table.path, table.numbers[:, left:right], names, table.lines, typed)
    numeric = [j for j in range(len(names)) if j + left not in wordy]
    table.places = families(names, numeric) if any(names) or wordy else {"*": numeric}
    variables = {key: table.numbers[:, as_index(columns)] for key, columns in table.places.items()}
    for column in sorted(set(range(len(names))).difference(*table.places.values())):
        key = names[column].replace("/", " ")
        key = key if words(key) and key not in variables else f"{key} column {column + 1}".strip()
        if column + left not in empty or role(key) == "label":
            table.places[key] = [column]
            variables[key] = typed[column] if column + left in wordy else table.numbers[:, column]
    return Contents(table.path, variables, table)
