"""Files that hold no samples: tables that list the other files, and labels kept beside their profiles."""

import glob
import re
from collections import defaultdict
from itertools import islice, zip_longest

from suite.data.importing.detect.drafts import Job
from suite.data.importing.files import spellings
from suite.data.importing.formats import TEXT, WORKBOOKS, read_rows
from suite.data.importing.formats.text import number
from suite.data.importing.names import Name
from suite.data.importing.vocabulary import role, side, spaced

_COMPANION = re.compile(
    r"(?<![a-z])(?:(?P<label>y|labels?|lbl|gt)|(?P<aspect>angles?|aspects?|azimuths?)"
    r"|(?P<classes>classes|class_?names))(?![a-z])(?![-_ ]?\d)"
)
_DATA_WORD = re.compile(r"(?<![a-z])(x|data|hrrps?|profiles?|features?)(?![a-z])|[-_. ]")
_LIST = re.compile(r"(?i)label|list|meta|index|annot|class|name|truth|manifest|标签|(train|val|test)\D*$")
_MOST_LOOKED_AT = 16


def find_side_files(job: Job) -> None:
    files, recipe = job.files, job.recipe
    tables = [name for name in files.names if name.suffix in TEXT + WORKBOOKS and not files.one_file]
    places = (
        [n.file for n in tables if "/" not in n.file],
        [n.file for n in tables if _LIST.search(n.stem)],
    )
    looked_at = sorted({file for few in places if len(few) <= _MOST_LOOKED_AT for file in few})
    tops = {file: [row for _, row in islice(read_rows(files.source(file)), 50)] for file in looked_at}
    known = {key for name in files.names if tops for key in spellings(name.file)}
    for file, rows in tops.items():
        fits = len(rows) > 1 and (1 if side(file) else 2) <= len(rows[-1]) <= 32
        for column, cells in enumerate(zip_longest(*rows, fillvalue="") if fits else (), 1):
            # Plain numbers may be samples' values, unless a heading says that they name files.
            named = {cell for cell in cells if number(cell) is None or role(cells[0]) == "index"}
            if 2 * sum(spellings(cell)[0] in known for cell in named) >= len(cells):
                recipe.listings.setdefault(file, column)
    recipe.companions = _companions([name for name in files.names if name.file not in recipe.listings])
    beside = [file for own in recipe.companions.values() for file in own.values()]
    lists = [file for file in tops if file not in (*beside, *recipe.listings) and _lists_names(tops[file])]
    recipe.exclude += map(glob.escape, lists)
    job.note("Read as lists of the other files", recipe.listings)
    job.note("Read as columns of other files", beside)
    job.note("Ignored, as lists of names", lists)
    files.narrow()


def _lists_names(rows: list[list[str]]) -> bool:
    return len(rows) > 1 and all(len(row) <= 2 and None in map(number, row) for row in rows)


def _companions(names: list[Name]) -> dict[str, dict[str, str]]:
    """For Train_x.mat, {"label": Train_y.mat}: the files that hold one column of another file's samples."""
    stems, kin = spaced("/".join(name.stem for name in names)), defaultdict(list)
    for name, stem in zip(names, stems.split("/"), strict=True) if _COMPANION.search(stems) else ():
        mark = None if name.angles else _COMPANION.search(stem)
        rest = _DATA_WORD.sub("", _COMPANION.sub("", stem) if mark else stem)
        kin[name.file.rpartition("/")[0], rest].append((mark.lastgroup if mark else None, name.file))
    families = [dict(own) for own in kin.values() if len(own) > 1 == [what for what, _ in own].count(None)]
    return {family[None]: {what: file for what, file in family.items() if what} for family in families}
