"""The data files under a path, and what each holds."""

import os
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import cached_property
from os import PathLike
from pathlib import Path

import numpy as np

from suite.data.importing.arrays import Array
from suite.data.importing.formats import READERS, REFUSED, TEXT, read_file, read_rows, suffix_of
from suite.data.importing.formats.contents import Contents, Source
from suite.data.importing.formats.tables import parse_table
from suite.data.importing.formats.text import number
from suite.data.importing.names import Name, natural, parse_name
from suite.data.importing.notes import Notes
from suite.data.importing.vocabulary import role, side
from suite.data.npz import dataset_keys
from suite.data.recipe import Recipe
from suite.runs.store import RECORD
from suite.runtime.progress import progress
from zoo.errors import ZooError, require

MAX_FILES = 2_000_000
_LITTER = re.compile(r"\.|~\$|(__MACOSX|__pycache__|thumbs\.db|desktop\.ini|\$RECYCLE\.BIN)$", re.IGNORECASE)
_PROSE = re.compile(r"read_?me|licen[cs]e|copying|notes?\.txt|changelog|citation|说明", re.IGNORECASE)


class Files:
    """Files are named relative to the import's folder. `recipe` says how to decode and join them."""

    def __init__(self, path: str | PathLike[str], recipe: Recipe) -> None:
        self.path, self.recipe, self.note = os.fspath(path), recipe, Notes()
        require(Path(path).exists(), f"{path} does not exist.")
        self.one_file = not Path(path).is_dir()
        require(not self.one_file or Path(path).is_file(), f"{path} is not a regular file.")
        self.folder = str(Path(path).parent if self.one_file else Path(path))
        self.title = Path(path).stem if self.one_file else Path(path).resolve().name
        self.kept: dict[str, Contents] = {}  # by `detect`, so that `load` need not read them again
        found = [Path(path).name] if self.one_file else self._find()
        self._names = [parse_name(file, recipe.pattern) for file in found]

    def names(self) -> list[Name]:
        """The files of samples, in natural order."""
        recipe, channels = self.recipe, {channel.lower() for channel in self.recipe.channels}
        aside = {*recipe.listings, *(file for own in recipe.companions.values() for file in own.values())}
        names = [name for name in self._names if name.file not in aside and self._wanted(name.file)]
        if channels & {name.channel for name in names}:
            self.note(
                "Ignored, as not in --channels", [n.file for n in names if n.channel not in {None, *channels}]
            )
            names = [name for name in names if not name.channel or name.channel in channels]
        require(names, f"{self.path} holds no file of a known format: {' '.join(READERS)}.")
        return names

    def full(self, file: str) -> str:
        return file if self.folder == "." else f"{self.folder}/{file}"

    def source(self, file: str) -> Source:
        return Source(self.full(file), self.recipe, self.note)

    def read(self, name: Name) -> Contents:
        """A file's arrays, with those that other files hold for it."""
        if name.file in self.kept:
            return self.kept.pop(name.file)
        contents = read_file(self.source(name.file), name.suffix)
        contents.arrays |= self.beside(name)
        return contents

    def each(self, names: list[Name]) -> Iterator[Name]:
        with progress("Reading", len(names)) as advance:
            for count, name in enumerate(names):
                yield name
                if count % 8 == 7:
                    advance(8)

    def sheet(self, name: Name, contents: Contents, title: str | None) -> Contents:
        """`contents`, or that sheet if they are a workbook's."""
        if not contents.sheets:
            return contents
        title = title or next(iter(contents.sheets))
        require(title in contents.sheets, f"{self.full(name.file)} has no sheet '{title}'.")
        if title not in contents.parsed:
            contents.parsed[title] = parse_table(self.source(name.file), contents.sheets[title].__iter__, ",")
            contents.parsed[title].arrays |= contents.arrays
        return contents.parsed[title]

    def beside(self, name: Name) -> dict[str, Array]:
        if not (self.recipe.companions or self.recipe.listings):
            return {}
        own = {key: self._column(file) for key, file in self.recipe.companions.get(name.file, {}).items()}
        return own | next((self._listed[key] for key in spellings(name.file) if key in self._listed), {})

    def _column(self, file: str) -> Array:
        """The one array of a file such as Train_y.mat, or the lines of one such as labels.txt."""
        rows = [row for _, row in read_rows(self.source(file))] if suffix_of(file) in TEXT else []
        lines = [" ".join(row).strip() for row in rows]
        if rows and (len(rows) > 1 == len(rows[-1]) or any(number(c) is None for r in rows[-3:] for c in r)):
            return np.array(lines[1:] if role(lines[0]) and lines.count(lines[0]) == 1 else lines)
        arrays = [a for a in read_file(self.source(file), suffix_of(file)).arrays.values() if a is not None]
        require(len(arrays) == 1, f"{self.full(file)} should hold one array, with a value for each sample.")
        return arrays[0]

    @cached_property
    def _listed(self) -> dict[str, dict[str, Array]]:
        """For each file that a listing names, the other cells of its row."""
        listed: dict[str, dict[str, Array]] = {}
        known = {key for name in self._names for key in spellings(name.file)}
        for file, column in self.recipe.listings.items():
            rows = [(line, row) for line, row in read_rows(self.source(file)) if len(row) >= column]
            keys = [spellings(row[column - 1])[0] for _, row in rows]
            start = next((place for place, key in enumerate(keys) if key in known), 0)
            above = [row for _, row in rows[:start] if any(map(role, row))]
            headings = above[-1] if above else ["label"] * 2 if len(rows[-1][1]) == 2 else []
            for key, (line, row) in zip(keys[start:], rows[start:], strict=True):
                cells = {"split": side(file)} if side(file) else {}
                cells |= {
                    (headings[j : j + 1] or [f"column {j + 1}"])[0]: v
                    for j, v in enumerate(row)
                    if j != column - 1
                }
                for heading, cell in cells.items():
                    earlier = listed.setdefault(key, {}).setdefault(
                        f"listed/{heading.strip()}", np.array(cell)
                    )
                    require(
                        earlier == cell, f"{self.full(file)} line {line} gives {key} a second '{heading}'."
                    )
            self.note(f"Named in {file}, but not found", [key for key in keys[start:] if key not in known])
        return listed

    def _wanted(self, file: str) -> bool:
        """A glob may match the whole name, or any run of its folders and its last part."""
        parts = file.split("/") if self.recipe.exclude else []
        runs = ["/".join(parts[a:b]) for a in range(len(parts)) for b in range(a + 1, len(parts) + 1)]
        globs = (glob.removeprefix("./").rstrip("/") for glob in self.recipe.exclude)
        return not (runs and any(fnmatchcase(run, glob) for glob in globs for run in runs))

    def _find(self) -> list[str]:
        found: dict[bool, list[str]] = {True: [], False: []}
        for count, file in enumerate(walk(self.path)):
            if count >= MAX_FILES:
                raise ZooError(f"{self.path} holds more files than the limit of {MAX_FILES:,}.")
            found[is_data(file)].append(file)
        self.note("Ignored, as not of a known data format", filter(self._wanted, found[False]))
        files = found[True]
        self.note(
            "Excluded", [file for file in files if not self._wanted(file)] if self.recipe.exclude else []
        )
        if len(files) <= 16 or not all(file.endswith(".npz") for file in files):
            # An earlier import may have been saved among its own inputs.
            saved = {
                file for file in files if file.endswith(".npz") and "format" in dataset_keys(self.full(file))
            }
            if len(saved) < len(files):
                self.note("Ignored, as dataset files written earlier", sorted(saved))
                return [file for file in files if file not in saved]
        return files


def is_data(file: str) -> bool:
    return (suffix := suffix_of(file)) in READERS or suffix in REFUSED


def spellings(file: str) -> list[str]:
    """The ways in which a listing may name a file, the fullest first."""
    parts = file.strip().lower().replace("\\", "/").removeprefix("./").split("/")
    tails = ["/".join(parts[start:]) for start in range(len(parts))]
    return [key for tail in tails for key in (tail, tail.rpartition(".")[0]) if key] or [""]


def walk(folder: str, prefix: str = "", above: tuple[Path, ...] = ()) -> Iterator[str]:
    real = Path(folder).resolve()
    # A link back up leads only to files that are read anyway, and a stored run is no data.
    if real in above or (above and (real / RECORD).is_file()):
        return
    with os.scandir(folder) as scan:
        entries = sorted(
            (entry for entry in scan if not _LITTER.match(entry.name)), key=lambda e: natural(e.name)
        )
    for entry in entries:
        if entry.is_dir():
            yield from walk(entry.path, f"{prefix}{entry.name}/", (*above, real))
        elif not entry.is_file():
            raise ZooError(f"{entry.path} is a broken link or not a regular file.")
        elif not (_PROSE.match(entry.name) and _is_prose(entry.path)):
            yield prefix + entry.name


def _is_prose(path: str) -> bool:
    """Citation is also an aircraft, so a data file is known by its digits."""
    if suffix_of(path) not in TEXT:
        return not is_data(path)
    with Path(path).open("rb") as file:
        start = file.read(2**16).replace(b"\0", b"")
    return 3 * len(re.findall(rb"\d", start)) <= len(start.translate(None, b" \t\r\n"))
