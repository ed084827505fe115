"""The data files under a path, and what each holds."""

import os
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import filterfalse, islice
from pathlib import Path

import numpy as np

from suite.data.importing.arrays import Array
from suite.data.importing.formats import READERS, REFUSED, TEXT, read_file, read_rows, suffix_of
from suite.data.importing.formats.contents import Contents, Source
from suite.data.importing.formats.text import number
from suite.data.importing.names import Name, natural, parse_name
from suite.data.importing.notes import Notes
from suite.data.importing.vocabulary import role, side
from suite.data.npz import dataset_keys
from suite.data.recipe import Recipe
from suite.runtime.files import RECORD
from suite.runtime.progress import progress
from zoo.errors import ZooError, require

MAX_FILES = 2_000_000
_LITTER = re.compile(r"\.|~\$|(__MACOSX|__pycache__|thumbs\.db|desktop\.ini|\$RECYCLE\.BIN)$", re.IGNORECASE)
_PROSE = re.compile(r"read_?me|licen[cs]e|copying|notes?\.txt|changelog|citation|说明", re.IGNORECASE)


class Files:
    """Files are named relative to the import's folder. `recipe` says how to decode and join them."""

    def __init__(self, path: str | os.PathLike[str], recipe: Recipe) -> None:
        self.path, self.recipe, self.note = os.fspath(path), recipe, Notes()
        self.one_file = Path(path).is_file()
        require(self.one_file or Path(path).is_dir(), f"{path} does not exist, or is not a regular file.")
        self.folder = str(Path(path).parent if self.one_file else Path(path))
        self.title = Path(path).stem if self.one_file else Path(path).resolve().name
        self.kept: dict[str, Contents] = {}  # by `detect`, so that `load` need not read them again
        found = [Path(path).name] if self.one_file else self._find()
        self.names = [parse_name(file, recipe.pattern) for file in found]
        self.narrow()

    def narrow(self) -> None:
        """Leave in `names` only the files of samples that the recipe asks for."""
        recipe, channels = self.recipe, {channel.lower() for channel in self.recipe.channels}
        aside = {*recipe.listings, *(file for own in recipe.companions.values() for file in own.values())}
        if channels & {name.channel for name in self.names}:
            others = [name.file for name in self.names if name.channel and name.channel not in channels]
            self.note("Ignored, as not in --channels", others)
            aside.update(others)
        self.names = [name for name in self.names if not (name.file in aside or self._excluded(name.file))]
        require(self.names, f"{self.path} holds no file of a known format: {' '.join(READERS)}.")

    def each(self) -> Iterator[Name]:
        with progress("Reading", len(self.names)) as advance:
            for start in range(0, len(self.names), 8):
                yield from self.names[start : start + 8]
                advance(8)

    def full(self, file: str) -> str:
        return file if self.folder == "." else f"{self.folder}/{file}"

    def source(self, file: str) -> Source:
        return Source(self.full(file), self.recipe, self.note)

    def read(self, name: Name) -> Contents:
        contents = read_file(self.source(name.file))
        contents.beside = self.beside(name)
        return contents

    def beside(self, name: Name) -> dict[str, Array]:
        """The variables that a file's path and other files hold for it."""
        found = {f"path/{word}": np.array(angle) for word, angle in name.angles.items()}
        found |= {key: self._column(file) for key, file in self.recipe.companions.get(name.file, {}).items()}
        keys = spellings(name.file) if self.recipe.listings else ()
        return found | next((self._listed[key] for key in keys if key in self._listed), {})

    def _column(self, file: str) -> Array:
        """The one array of a file such as Train_y.mat, or the lines of one such as labels.txt."""
        rows = [row for _, row in read_rows(self.source(file))] if suffix_of(file) in TEXT else []
        lines = [" ".join(row).strip() for row in rows]
        if rows and (len(rows) > 1 == len(rows[-1]) or any(number(c) is None for r in rows[-3:] for c in r)):
            return np.array(lines[1:] if role(lines[0]) and lines.count(lines[0]) == 1 else lines)
        arrays = [a for a in read_file(self.source(file)).sheet(None).arrays.values() if a is not None]
        require(len(arrays) == 1, f"{self.full(file)} should hold one array, with a value for each sample.")
        return arrays[0]

    @cached_property
    def _listed(self) -> dict[str, dict[str, Array]]:
        """For each file that a listing names, the other cells of its row."""
        listed: dict[str, dict[str, Array]] = {}
        known = {key for name in self.names for key in spellings(name.file)}
        for file, column in self.recipe.listings.items():
            rows = [row for _, row in read_rows(self.source(file)) if len(row) >= column]
            keys = [spellings(row.pop(column - 1))[0] for row in rows]
            start = next((place for place, key in enumerate(keys) if key in known), 0)
            bare = ["label"] if len(rows[-1]) == 1 else [f"column {n + 2}" for n in range(len(rows[-1]))]
            headings = rows[start - 1] if start and len(rows[start - 1]) == len(bare) else bare
            for key, row in zip(keys[start:], rows[start:], strict=True):
                cells = [*zip(headings, row, strict=False), ("split", side(file))]
                for heading, cell in ((heading.strip(), cell) for heading, cell in cells if cell is not None):
                    earlier = listed.setdefault(key, {}).setdefault(f"listed/{heading}", np.array(cell))
                    require(earlier == cell, f"{self.full(file)} gives {key} a second '{heading}'.")
            self.note(f"Named in {file}, but not found", [key for key in keys[start:] if key not in known])
        return listed

    def _excluded(self, file: str) -> bool:
        """A glob may match any run of a path's folders and its last part."""
        globs = (glob.removeprefix("./").rstrip("/") for glob in self.recipe.exclude)
        return any(fnmatchcase(f"/{file}/", f"*/{glob}/*") for glob in globs)

    def _find(self) -> list[str]:
        found = list(islice(walk(self.path), MAX_FILES + 1))
        require(len(found) <= MAX_FILES, f"{self.path} holds more files than the limit of {MAX_FILES:,}.")
        files = self._without("Excluded", found, list(filter(self._excluded, found)))
        files = self._without("Ignored, as of no known format", files, list(filterfalse(is_data, files)))
        archives = [file for file in files if file.endswith(".npz")]
        # An earlier import may have been saved among its own inputs.
        looked_at = archives if len(archives) <= 16 or len(archives) < len(files) else []
        saved = [file for file in looked_at if "format" in dataset_keys(self.full(file))]
        return self._without("Ignored, as dataset files written earlier", files, saved * (saved != files))

    def _without(self, reason: str, files: list[str], dropped: list[str]) -> list[str]:
        self.note(reason, dropped)
        return list(filterfalse(set(dropped).__contains__, files))


def is_data(file: str) -> bool:
    return (suffix := suffix_of(file)) in READERS or suffix in REFUSED


def spellings(file: str) -> list[str]:
    """The ways in which a listing may name a file, the fullest first."""
    parts = file.strip().lower().replace("\\", "/").removeprefix("./").split("/")
    tails = ["/".join(parts[start:]) for start in range(len(parts))]
    return [key for tail in tails for key in (tail, tail.rpartition(".")[0]) if key] or [""]


def walk(folder: str, prefix: str = "", above: tuple[Path, ...] = ()) -> Iterator[str]:
    """The files in natural order, without litter and prose."""
    real = Path(folder).resolve()
    # A link back up leads only to files that are read anyway, and a stored run is no data.
    if real in above or (above and (real / RECORD).is_file()):
        return
    entries = [entry for entry in os.scandir(folder) if not _LITTER.match(entry.name)]
    for entry in sorted(entries, key=lambda entry: natural(entry.name)):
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
    start = np.fromfile(path, np.uint8, 2**16).tobytes().translate(None, b"\0 \t\r\n")
    return 3 * len(re.findall(rb"\d", start)) <= len(start)
