"""Looks at files and proposes a recipe. Every guess is made here; where two readings fit, it stops."""

import fnmatch
import glob
from collections import Counter, defaultdict
from pathlib import PurePosixPath
from typing import Any

import numpy as np

from suite.data.importing.detect.aspects import find_aspect
from suite.data.importing.detect.channels import choose_channels, settle_domain
from suite.data.importing.detect.clouds import settle_doubtful_clouds
from suite.data.importing.detect.drafts import Draft, Job
from suite.data.importing.detect.edges import separate_columns
from suite.data.importing.detect.labels import find_labels
from suite.data.importing.detect.orientation import orient
from suite.data.importing.detect.side_files import find_side_files
from suite.data.importing.detect.variables import draft_readings, sheets_of
from suite.data.importing.formats import CLOUDS
from suite.data.recipe import Reading

_LARGE_CLOUD = 2**15  # values. Those are read twice, as they may not fit in memory together


def detect(job: Job) -> None:
    """Complete `job.recipe`, which holds the options."""
    find_side_files(job)
    drafts = _drafts(job)
    settle_doubtful_clouds(drafts)
    if profiles := [draft for draft in drafts if draft.reading.profiles]:
        for step in (orient, choose_channels, settle_domain, separate_columns):
            step(job, profiles)
    if job.labelled:
        find_labels(job, profiles or drafts)
    if job.labelled or job.placed:
        find_aspect(job, profiles or drafts)
    if len(job.cell_sizes) == 1 and job.recipe.domain == "range":
        job.recipe.cell_size = job.recipe.cell_size or job.cell_sizes.pop()
    job.recipe.files = _readings(drafts)


def _drafts(job: Job) -> list[Draft]:
    kinds, files = dict[Any, list[Draft]](), job.files
    job.note("Files read", (f"{n:,} {end}" for end, n in Counter(f.suffix for f in files.names).items()))
    for name in files.each():
        files.kept[name.file] = whole = job.contents(name)
        for sheet in [None] if whole.sheets is None else sheets_of(job, whole):
            contents = whole.sheet(sheet)
            arrays, headings = contents.arrays | contents.beside, contents.table and (*contents.table.names,)
            shapes = [(key, a if a is None else (a.shape, a.dtype.kind)) for key, a in arrays.items()]
            kind = (name.suffix, name.among_clouds, not name.channel, sheet, headings, *shapes)
            if kind in kinds:
                kinds[kind][0].names.append(name)  # which the drafts of one file share
            else:
                kinds[kind] = draft_readings(job, name, sheet, contents)
        if not kinds[kind][0].reading.profiles:
            large = len(files.names) > 16 and sum(map(np.size, arrays.values())) > _LARGE_CLOUD
            if large or name.suffix in CLOUDS:
                del files.kept[name.file]
    return [draft for drafts in kinds.values() for draft in drafts]


def _readings(drafts: list[Draft]) -> list[Reading]:
    """One for all the files that are read alike, which a glob stands for where one can."""
    ways, groups, readings = defaultdict[str, tuple[str, ...]](tuple), defaultdict(list), {}
    for draft in drafts:
        readings[key := draft.reading.model_dump_json()] = draft.reading.model_copy(update={"match": []})
        for name in draft.names:
            ways[name.file] += (key,)
    for file, way in ways.items():
        groups[way, file.rpartition(".")[2]].append(file)
    left = set(ways)  # a file that is named is read so, whatever the globs say
    for (way, end), own in sorted(groups.items(), key=lambda group: len(group[1])):
        folders = (f"*{glob.escape(folder)}/" for folder in PurePosixPath(own[0]).parent.parts)
        globs = (f"{start}*.{end}" for start in ("", *folders))
        match = next(([text] for text in globs if {*fnmatch.filter(left, text)} == {*own}), own)
        left.difference_update(match)
        for key in way:
            readings[key].match += match
    return list(readings.values())
