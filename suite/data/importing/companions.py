"""Labels, angles or class names kept in a file of their own, beside the profiles' file."""

import re
from collections import defaultdict

import numpy as np

from suite.data.importing.arrays import Array
from suite.data.importing.formats import read_file
from suite.data.importing.formats.contents import Table, read_text
from suite.data.importing.formats.grid import number
from suite.data.importing.names import Name
from suite.data.importing.options import Job
from suite.data.importing.vocabulary import role
from zoo.errors import require

_COMPANION = re.compile(
    r"(?<![a-z])(?:(?P<label>y|labels?|lbl|gt)|(?P<aspect>angles?|aspects?|azimuths?)|(?P<classes>classes|class_?names))"
    r"(?![a-z])(?![-_ ]?\d)"
)
_DATA_WORD = re.compile(r"(?<![a-z])(x|data|hrrps?|profiles?|features?)(?![a-z])|[-_. ]")


def find_companions(names: list[Name]) -> dict[str, dict[str, Name]]:
    """For Train_x.mat, {"label": Train_y.mat}: the files that hold one column of another file's samples."""

    def spaced(name: Name) -> str:
        return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name.stem).lower()

    def key(name: Name, stem: str) -> tuple[str, str]:
        return name.file.rpartition("/")[0], _DATA_WORD.sub("", stem)

    marked = [(name, mark) for name in names if not name.angles and (mark := _COMPANION.search(spaced(name)))]
    taken = {name.file for name, _ in marked}
    owners = defaultdict(list)
    for name in names if marked else ():
        if name.file not in taken:
            owners[key(name, spaced(name))].append(name.file)
    companions: dict[str, dict[str, Name]] = defaultdict(dict)
    for name, mark in marked:
        own = owners[key(name, _COMPANION.sub("", mark.string))]
        if len(own) == 1:
            companions[own[0]][str(mark.lastgroup)] = name
    return companions


def read_companion(name: Name, job: Job) -> Array:
    """The one array of a file such as Train_y.mat, or the lines of one such as labels.txt."""
    path = job.full(name.file)
    job.note("Read as columns of other files", [name.file])
    if name.suffix in (".txt", ".csv", ".tsv"):
        lines = [line.strip().strip('"') for line in read_text(path, job).splitlines() if line.strip()]
        if not all(number(cell) is not None for line in lines[-3:] for cell in re.split(r"[,;\s]+", line)):
            return np.array(lines[1:] if role(lines[0]) and lines.count(lines[0]) == 1 else lines)
    contents = read_file(path, name.suffix, job)
    arrays = [contents.numbers] if isinstance(contents, Table) and not contents.texts else []
    arrays += [a for a in contents.values() if a is not None] if isinstance(contents, dict) else []
    require(len(arrays) == 1, f"{path} should hold one array, with a value for each sample.")
    return arrays[0]
