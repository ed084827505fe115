"""Excel workbooks."""

import contextlib
from pathlib import Path

import openpyxl

from suite.data.importing.formats.contents import Workbook, check_archive
from suite.data.importing.formats.grid import number, parse_grid, trimmed
from suite.data.importing.options import Job, listing, settle
from suite.data.importing.vocabulary import side
from zoo.errors import require, unknown


def read_xlsx(path: str, job: Job) -> Workbook:
    check_archive(path)
    grids = {}
    with contextlib.closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as book:
        wanted = job.options.variable if len(book.worksheets) > 1 else None
        if wanted and wanted not in book.sheetnames:
            raise unknown(f"sheet of {path},", wanted, book.sheetnames)
        for sheet in [book[wanted]] if wanted else book.worksheets:
            sheet.reset_dimensions()  # the stated size is often wrong
            rows = (["" if cell is None else str(cell) for cell in row] for row in sheet.values)
            grid = [(line, cells) for line, cells in enumerate(map(trimmed, rows), 1) if cells]
            if sum(number(cell, True) is not None for _, cells in grid[:100] for cell in cells) >= 8:
                grids[sheet.title] = grid
            elif grid:
                job.note(
                    "Ignored, as sheets without a table of numbers", [f"{Path(path).name} {sheet.title}"]
                )
    require(grids, f"{path} holds no table of numbers.")
    require(
        len(grids) == 1 or all(map(side, grids)),
        f"{path} has several sheets of numbers: {listing(grids)}. {settle('--variable SHEET')}",
    )
    return Workbook({title: parse_grid(path, grid.__iter__, job) for title, grid in grids.items()})
