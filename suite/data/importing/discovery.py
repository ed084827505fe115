"""Finding the data files under a path."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from suite.data.importing.formats import READERS, REFUSED
from suite.data.importing.options import Job
from suite.store import RECORD
from zoo.errors import ZooError, require

MAX_FILES = 2_000_000
_LITTER = re.compile(r"\.|~\$|(__MACOSX|__pycache__|thumbs\.db|desktop\.ini|\$RECYCLE\.BIN)$", re.IGNORECASE)
_PROSE = re.compile(r"(read_?me|licen[cs]e|copying|notes?\.txt|changelog|citation|说明)", re.IGNORECASE)
_DIGITS = re.compile(r"(\d+)")


def suffix_of(file: str) -> str:
    return file[file.rfind(".") :].lower() if "." in file else ""


def find_files(job: Job) -> list[str]:
    """The data files' names relative to the import's folder, in natural order."""
    path = Path(job.path)
    require(path.exists(), f"{path} does not exist.")
    if job.one_file:
        require(path.is_file(), f"{path} is not a regular file.")
        return [path.name]
    files: list[str] = []
    others: list[str] = []
    for file in _walk(job.path, "", (path.resolve(),)):
        suffix = suffix_of(file)
        (files if suffix in READERS or suffix in REFUSED else others).append(file)
        if len(files) + len(others) > MAX_FILES:
            raise ZooError(f"{path} holds more files than the limit of {MAX_FILES:,}.")
    require(files, f"{path} holds no file of a known format: {' '.join(READERS)}.")
    job.note("Ignored, as not of a known data format", others)
    return files


def _walk(folder: str, prefix: str, above: tuple[Path, ...]) -> Iterator[str]:
    with os.scandir(folder) as scan:
        entries = sorted(
            (entry for entry in scan if not _LITTER.match(entry.name)), key=lambda e: natural(e.name)
        )
    for entry in entries:
        if entry.is_dir():
            real = Path(entry.path).resolve()
            # A link back up leads only to files that are read anyway, and a stored run is no data.
            if real not in above and not (real / RECORD).is_file():
                yield from _walk(entry.path, f"{prefix}{entry.name}/", (*above, real))
        elif not _PROSE.match(entry.name):
            if not entry.is_file():
                raise ZooError(f"{entry.path} is a broken link or not a regular file.")
            yield prefix + entry.name


def natural(name: str) -> tuple[list[str | int], str]:
    """A sort key that puts 2 before 10."""
    pieces: list[str | int] = list(_DIGITS.split(name.lower()))
    pieces[1::2] = map(int, pieces[1::2])
    return pieces, name
