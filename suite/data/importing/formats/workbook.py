"""Excel workbooks. Each sheet becomes lines of CSV."""

import zipfile
from contextlib import closing

import openpyxl

from suite.data.importing.formats.contents import Contents, Source, check_archive
from suite.data.importing.formats.text import as_line
from zoo.errors import require


def read_xlsx(source: Source) -> Contents:
    check_archive(source.path)
    with zipfile.ZipFile(source.path) as archive:
        has_formulas = any(b"</f>" in archive.read(name) for name in archive.namelist() if "sheets/" in name)
    sheets, formulas = _cells(source.path, True), _cells(source.path, False) if has_formulas else {}
    lines = {}
    for title, rows in sheets.items():
        for saved, typed in zip(rows, formulas.get(title, ()), strict=False):
            for cell, formula in zip(saved, typed, strict=True):
                if formula.data_type == "f":
                    require(
                        cell.value is not None or cell.data_type != "n",
                        f"{source.path}: {title} {formula.coordinate} is a formula with no saved value. "
                        "Open the workbook in a spreadsheet program and save it again.",
                    )
        width = max(map(len, rows), default=0)
        texts = (["" if cell.value is None else str(cell.value) for cell in row] for row in rows)
        lines[title] = [as_line(cells + [""] * (width - len(cells))) for cells in texts]
    return Contents({}, sheets=lines, parsed={})


def _cells(path: str, values: bool) -> dict[str, list[tuple]]:
    with closing(openpyxl.load_workbook(path, read_only=True, data_only=values)) as book:
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # the stated size is often wrong
        return {sheet.title: list(sheet.iter_rows()) for sheet in book.worksheets}
