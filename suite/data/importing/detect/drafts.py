"""What the steps of detection share: the request, and a draft reading for each kind of file."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from suite.data.importing.arrays import Array, thinned
from suite.data.importing.files import Files
from suite.data.importing.formats import CLOUDS
from suite.data.importing.formats.contents import Contents
from suite.data.importing.load.extract import Part, extract
from suite.data.importing.names import Name
from suite.data.importing.options import ImportOptions
from suite.data.importing.vocabulary import words
from suite.data.recipe import Reading, Recipe


@dataclass
class Job:
    files: Files  # its recipe is the one being written
    options: ImportOptions
    like: Recipe  # of the run that the data is for, or an empty one
    labelled: bool
    training: bool
    cell_sizes: set[float] = field(default_factory=set)

    def __post_init__(self) -> None:
        self.recipe, self.note = self.files.recipe, self.files.note
        self.model_cells = self.like.cells and (self.like.frequencies or self.like.cells)
        self.channel_names = self.recipe.channels
        self.channels = self.recipe.channel_count or self.like.channel_count

    def contents(self, name: Name) -> Contents:
        if name.suffix in CLOUDS:  # there is nothing to guess, so they are read only once
            return Contents({"points": np.zeros((1, 3))} | self.files.beside(name))
        if name.file not in self.files.kept:
            self.files.kept[name.file] = self.files.read(name)
        return self.files.kept[name.file]

    def found_ranges(self, ranges: Array, key: str = "") -> None:
        """A range axis gives the cell size, unless it only counts the cells."""
        unit = next((m for word, m in (("cm", 0.01), ("mm", 0.001), ("km", 1e3)) if word in words(key)), 1)
        if (step := float(np.ptp(ranges.real)) / (ranges.size - 1)) != 1:
            self.cell_sizes.add(float(f"{step * unit:.4g}"))


@dataclass(eq=False)
class Draft:
    """A reading in the making, for files whose arrays have the same names and shapes."""

    job: Job
    names: list[Name]
    reading: Reading = field(default_factory=Reading)
    oriented: bool = True
    only_cells: bool = False  # no label or index can hide among the cells
    doubtful: Any = None  # the matrix of a cloud that could as well be a few profiles
    guesses: dict[str, str] = field(default_factory=dict)  # what may be labels, by a name for all files
    angles: dict[str, str] = field(default_factory=dict)  # likewise
    ports: dict[str, list[str]] = field(default_factory=dict)  # channels of a sweep to choose from

    @property
    def path(self) -> str:
        return self.job.files.full(self.names[0].file)

    @property
    def first(self) -> Part:
        return self.parts(1, labelled=False)[0]

    def contents(self, name: Name | None = None) -> Contents:
        name = name or self.names[0]
        return self.job.files.sheet(name, self.job.contents(name), self.reading.sheet)

    def parts(self, most: int = 2**62, labelled: bool = True, **changes: Any) -> list[Part]:
        """What some of the files would give, with `changes` to the reading."""
        reading, full = self.reading.model_copy(update=changes), self.job.files.full
        return [
            extract(full(n.file), n, self.contents(n), reading, labelled) for n in thinned(self.names, most)
        ]

    def turn(self) -> None:
        swapped: Any = {"sample": "cell", "cell": "sample"}
        self.reading.axes = [swapped.get(axis, axis) for axis in self.reading.axes]
