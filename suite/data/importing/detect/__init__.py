"""Looks at files and proposes a recipe. Every guess is made here; where two readings fit, it stops."""

import re
from collections import Counter, defaultdict
from typing import Any

from suite.data.importing.detect.aspects import find_aspect
from suite.data.importing.detect.channels import choose_channels, settle_domain
from suite.data.importing.detect.clouds import settle_doubtful_clouds
from suite.data.importing.detect.drafts import Draft, Job
from suite.data.importing.detect.edges import separate_columns
from suite.data.importing.detect.labels import find_labels
from suite.data.importing.detect.orientation import orient
from suite.data.importing.detect.side_files import find_side_files
from suite.data.importing.detect.variables import draft_readings
from suite.data.importing.formats.text import number, rows_of
from suite.data.importing.names import Name
from suite.data.importing.notes import listing, settle
from suite.data.importing.vocabulary import side
from suite.data.recipe import Reading
from zoo.errors import require, unknown

_LARGE_CLOUD = 2**15  # values. Those are read twice, as they may not fit in memory together


def detect(job: Job) -> None:
    """Complete `job.recipe`, which holds the options."""
    find_side_files(job)
    drafts = _drafts(job)
    settle_doubtful_clouds(job, drafts)
    if profiles := [draft for draft in drafts if draft.reading.profiles]:
        orient(job, profiles)
        choose_channels(job, profiles)
        settle_domain(job, profiles)
        separate_columns(job, profiles)
    if job.labelled:
        find_labels(job, profiles or drafts)
        find_aspect(job, profiles or drafts)
    if len(job.cell_sizes) == 1 and job.recipe.domain == "range":
        job.recipe.cell_size = job.recipe.cell_size or job.cell_sizes.pop()
    job.recipe.files = _readings(drafts)


def _drafts(job: Job) -> list[Draft]:
    kinds: dict[Any, list[Draft]] = {}
    names = job.files.names()
    job.note(
        "Files read", (f"{n:,} {suffix}" for suffix, n in Counter(name.suffix for name in names).items())
    )
    for name in job.files.each(names):
        whole = job.contents(name)
        for sheet in _sheets(job, name, whole.sheets) if whole.sheets else [None]:
            contents = job.files.sheet(name, whole, sheet)
            shapes = [
                (key, a if a is None else (a.shape, a.dtype.kind)) for key, a in contents.arrays.items()
            ]
            headings = contents.table and tuple(contents.table.names)
            kind = (name.suffix, name.among_clouds, not name.channel, sheet, headings, *shapes)
            if kind in kinds:
                kinds[kind][0].names.append(name)  # which the drafts of one file share
            else:
                kinds[kind] = draft_readings(job, name, sheet, contents)
            if (
                not kinds[kind][0].reading.profiles
                and sum((s[1] and max(s[1][0], default=0)) or 0 for s in shapes) > _LARGE_CLOUD / 8
            ):
                job.files.kept.pop(name.file if len(names) > 16 else "", None)
    return [draft for drafts in kinds.values() for draft in drafts]


def _sheets(job: Job, name: Name, sheets: dict[str, list[str]]) -> list[str]:
    path, wanted = job.files.full(name.file), job.options.variable
    if wanted and len(sheets) > 1:
        if wanted not in sheets:
            raise unknown(f"sheet of {path},", wanted, sheets)
        return [wanted]
    cells = {
        title: [c for _, row in rows_of(lines[:100], ",") for c in row if c]
        for title, lines in sheets.items()
    }
    titles = [title for title in sheets if sum(number(cell, True) is not None for cell in cells[title]) >= 8]
    job.note(
        "Ignored, as sheets without a table of numbers", (t for t in sheets if cells[t] and t not in titles)
    )
    require(titles, f"{path} holds no table of numbers.")
    require(
        len(titles) == 1 or all(map(side, titles)) or job.options.classes_from,
        f"{path} has several sheets of numbers: {listing(titles)}. "
        + settle("--variable SHEET", "--classes-from variables"),
    )
    return titles


def _readings(drafts: list[Draft]) -> list[Reading]:
    """One for all the files that are read alike. A glob stands for the most, and the others are named."""
    ways, readings = defaultdict[str, tuple[str, ...]](tuple), {}
    for draft in drafts:
        readings[key := draft.reading.model_dump_json()] = draft.reading.model_copy(update={"match": []})
        for name in draft.names:
            ways[name.file] += (key,)
    left = ways.copy()
    while left:
        way = Counter(left.values()).most_common(1)[0][0]
        own = [file for file in left if left[file] == way]
        # Such as *.mat or lidar/*.npy, if no other file that is left matches it.
        ends = {"." + file.rpartition(".")[2] for file in own}
        start = own[0].partition("/")[0] + "/"
        start = start * all(file.startswith(start) for file in own) * (len(set(ways.values())) > 1)
        globs = [re.sub(r"([*?[])", r"[\1]", start) + "*" + end for end in sorted(ends)]
        taken = [glob for reading in readings.values() for glob in reading.match if "*" in glob]
        clash = any(
            g.endswith(tuple(ends)) and not (start and g[0] != "*" and not g.startswith(start)) for g in taken
        )
        for key in way:
            readings[key].match += own if clash else globs
        left = {file: other for file, other in left.items() if other != way}  # type: ignore[assignment]
    return list(readings.values())
