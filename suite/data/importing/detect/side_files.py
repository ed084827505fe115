"""Files that hold no samples: tables that list the other files, and labels kept beside their profiles."""

import glob
import itertools
import re
from collections import defaultdict

from suite.data.importing.detect.drafts import Job
from suite.data.importing.files import spellings
from suite.data.importing.formats import TEXT, WORKBOOKS, read_rows
from suite.data.importing.formats.text import number
from suite.data.importing.names import Name
from suite.data.importing.vocabulary import role, spaced

_COMPANION = re.compile(
    r"(?<![a-z])(?:(?P<label>y|labels?|lbl|gt)|(?P<aspect>angles?|aspects?|azimuths?)|(?P<classes>classes|class_?names))"
    r"(?![a-z])(?![-_ ]?\d)"
)
_DATA_WORD = re.compile(r"(?<![a-z])(x|data|hrrps?|profiles?|features?)(?![a-z])|[-_. ]")
_LIST_WORD = re.compile(
    r"label|list|meta|index|annot|class|name|truth|manifest|标签|(train|val|test)\D*$", re.IGNORECASE
)
_MOST_LOOKED_AT = 16


def find_side_files(job: Job) -> None:
    if job.files.one_file:
        return
    names = job.files.names()
    tables = [name for name in names if name.suffix in TEXT + WORKBOOKS]
    on_top, worded = (
        [n for n in tables if "/" not in n.file],
        [n for n in tables if _LIST_WORD.search(n.stem)],
    )
    looked_at = {name.file for few in (on_top, worded) if len(few) <= _MOST_LOOKED_AT for name in few}
    tops = {
        file: [r for _, r in itertools.islice(read_rows(job.files.source(file)), 50)]
        for file in sorted(looked_at)
    }
    known = {key for name in names if tops for key in spellings(name.file)}
    for file, rows in tops.items():
        headings = [cell for row in rows[:1] for cell in row] + [""] * 32
        for place, cells in enumerate(itertools.islice(itertools.zip_longest(*rows, fillvalue=""), 32)):
            # Plain numbers may be samples' values, unless a heading says that they name files.
            named = {
                c
                for c in cells
                if spellings(c)[0] in known and (number(c) is None or role(headings[place]) == "index")
            }
            if (
                2 * len(named) >= len(cells) > 1
                and (len(rows[-1]) > 1 or re.search("train|val|test", file))
                and len(rows[-1]) <= 32
            ):
                job.recipe.listings.setdefault(file, place + 1)
    job.note("Read as lists of the other files", job.recipe.listings)
    job.recipe.companions = _companions([name for name in names if name.file not in job.recipe.listings])
    beside = [file for own in job.recipe.companions.values() for file in own.values()]
    job.note("Read as columns of other files", beside)
    lists = [
        file
        for file, rows in tops.items()
        if len(rows) > 1 and all(len(row) <= 2 and any(number(cell) is None for cell in row) for row in rows)
        if file not in (*beside, *job.recipe.listings)
    ]
    job.note("Ignored, as lists of names", lists)
    job.recipe.exclude += map(glob.escape, lists)


def _companions(names: list[Name]) -> dict[str, dict[str, str]]:
    """For Train_x.mat, {"label": Train_y.mat}: the files that hold one column of another file's samples."""
    stems = spaced("/".join(name.stem for name in names))
    if not _COMPANION.search(stems):
        return {}
    owners, marked = defaultdict(list), []
    for name, stem in zip(names, stems.split("/"), strict=True):
        mark = None if name.angles else _COMPANION.search(stem)
        key = name.file.rpartition("/")[0], _DATA_WORD.sub("", _COMPANION.sub("", stem) if mark else stem)
        marked.append((key, str(mark.lastgroup), name.file)) if mark else owners[key].append(name.file)
    companions: dict[str, dict[str, str]] = {}
    for key, what, file in marked:
        if len(owners[key]) == 1:
            companions.setdefault(owners[key][0], {})[what] = file
    return companions
