"""What the steps of detection share: the request, and a draft reading for each kind of file."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from suite.data.importing.arrays import Array, described, thinned
from suite.data.importing.files import Files
from suite.data.importing.formats import CLOUDS
from suite.data.importing.formats.contents import Contents, Variables
from suite.data.importing.load.extract import Part, extract, gather
from suite.data.importing.names import Name
from suite.data.importing.notes import stop
from suite.data.importing.options import ImportOptions
from suite.data.importing.vocabulary import words
from suite.data.recipe import Reading, Recipe
from zoo.errors import ZooError


@dataclass
class Job:
    files: Files  # its recipe is the one being written
    options: ImportOptions
    like: Recipe  # of the run that the data is for, or an empty one
    labelled: bool
    training: bool
    placed: bool = False  # whether aspects and sequences are wanted of samples that are not `labelled`
    cell_sizes: set[float] = field(default_factory=set)

    def __post_init__(self) -> None:
        self.recipe, self.note, self.channel_names = (
            self.files.recipe,
            self.files.note,
            self.files.recipe.channels,
        )
        self.model_cells = self.like.cells and (self.like.frequencies or self.like.cells)
        self.channels = self.recipe.channel_count or self.like.channel_count
        self.angle = "path/aspect" if "{angle}" in (self.options.pattern or "") else self.options.angle_column

    def contents(self, name: Name) -> Contents:
        if name.suffix in CLOUDS:  # there is nothing to guess, so only `load` reads them
            return Contents(self.files.full(name.file), {"": np.zeros((1, 3))}, None, self.files.beside(name))
        return self.files.kept.get(name.file) or self.files.read(name)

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
    reading: Reading
    clouds: int = 1  # in each file, if it has any
    oriented: bool = True
    only_cells: bool = False  # no label or index can hide among the cells
    doubtful: Any = None  # the matrix of a cloud that could as well be a few profiles
    positions: dict[str, str] = field(default_factory=dict)  # options that wait for the orientation
    guesses: dict[str, str] = field(default_factory=dict)  # what may be labels, by a name for all files
    angles: dict[str, str] = field(default_factory=dict)  # likewise
    ports: dict[str, list[str]] = field(default_factory=dict)  # channels of a sweep to choose from

    def __post_init__(self) -> None:
        self.suffix = self.names[0].suffix

    @property
    def first(self) -> Part:
        return self.parts(1)[0]

    @property
    def rows(self) -> int:
        return self.first.rows if self.reading.profiles else self.clouds

    def contents(self, name: Name | None = None) -> Contents:
        return self.job.contents(name or self.names[0]).sheet(self.reading.sheet)

    def parts(self, most: int, labelled: bool = False, **changes: Any) -> list[Part]:
        """What some of the files would give, with `changes` to the reading."""
        reading = self.reading.model_copy(update=changes)
        return [extract(name, self.contents(name), reading, labelled) for name in thinned(self.names, most)]

    def column(self, what: str, key: str | None, most: int = 2**62) -> Array:
        """What `key` would give as the labels or the aspects, before any list of class names."""
        parts = self.parts(most, True, **{what: key}, class_names=None, meta={})
        return gather(parts, [part.columns[what] for part in parts])

    def find(self, wanted: str, arrays: Variables, option: str | None = None) -> str:
        """The variable that the user means. To find none is an error for an `option`, and else gives ''."""
        spelled = "/" + wanted.strip().lower().replace(".", "/")
        matches = [key for key in arrays if f"/{key}".lower().replace(".", "/").endswith(spelled)]
        if wanted not in arrays and len(matches) != 1 and option:
            raise self.stop(f"has no single '{wanted}' for {option}. Found: {described(arrays)}.")
        return wanted if wanted in arrays else matches[0] if len(matches) == 1 else ""

    def use(self, what: str, key: str) -> None:
        """Make `key` the labels or the aspects, and so no further column."""
        setattr(self.reading, what, key)
        self.reading.meta = {name: column for name, column in self.reading.meta.items() if column != key}

    def turn(self) -> None:
        swapped: Any = {"sample": "cell", "cell": "sample"}
        self.reading.axes = [swapped.get(axis, axis) for axis in self.reading.axes]

    def stop(self, problem: str, *ways: str) -> ZooError:
        return stop(f"{self.job.files.full(self.names[0].file)} {problem}", *ways)
