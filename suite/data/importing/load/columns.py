"""Each sample's class, aspect, side, recording and further columns."""

import re
import unicodedata
from typing import Any

import numpy as np

from suite.data.dataset import Dataset
from suite.data.guard import recorded_rows
from suite.data.importing.arrays import Array, as_text, is_whole
from suite.data.importing.files import Files
from suite.data.importing.formats import SWEEPS
from suite.data.importing.formats.text import as_numbers, number
from suite.data.importing.load.checks import mislabelled
from suite.data.importing.load.extract import Part, gather
from suite.data.importing.names import class_in_path, natural
from suite.data.importing.notes import listing, stop
from suite.data.importing.vocabulary import SIDE_WORDS
from suite.data.limits import MAX_CLASSES
from suite.data.views import pair_codes


def label_names(values: Array) -> Array:
    """As typed, but for whole numbers that a program wrote as 1.0, 1,0 or 1.000e+00."""
    spellings, codes = np.unique(as_text(values), return_inverse=True)
    if is_whole(numbers := as_numbers(spellings))[spellings != ""].all():
        written = [bool(re.search(r"[.,]0*$|\de[-+]\d|j", text, re.IGNORECASE)) for text in spellings]
        spellings = np.where(written, as_text(numbers), spellings)
    return spellings[codes]


def read_labels(files: Files, parts: list[Part], source: Array) -> tuple[Array, list[str]]:
    """Indices into the classes, and the classes."""
    found = [class_in_path(part.name, files.recipe, part.columns.get("label")) for part in parts]
    if (values := _in_all_or_none(files, parts, found, "label")) is None:
        raise mislabelled(f"{files.path}: found no labels, or only one class.")
    spellings, codes = np.unique(label_names(values), return_inverse=True)
    if len(spellings) > MAX_CLASSES:
        raise mislabelled(f"{files.path} has the classes {listing(spellings)}: the limit is {MAX_CLASSES:,}.")
    # 'Tank ' and 'tank' are one class, under its most frequent spelling.
    typed = [unicodedata.normalize("NFC", " ".join(spelling.split())) for spelling in spellings.tolist()]
    keys = [unicodedata.normalize("NFKC", name).casefold() if len(name) > 1 else name for name in typed]
    usual = {keys[place]: typed[place] for place in np.argsort(np.bincount(codes), kind="stable")}
    names = [usual[key] for key in keys]
    merged = [f"{one} = {other}" for one, other in zip(typed, names, strict=True) if one != other]
    files.note("Took as one class what differs only in letter case", merged)
    if "" in names:
        raise stop(f"{files.full(source[(codes == names.index('')).argmax()])} has no label.")
    stated = [str(name).strip() for part in parts for name in part.columns.get("classes", ())]
    classes = [name for name in dict.fromkeys([*stated, *sorted(names, key=natural)]) if name in names]
    return np.array([classes.index(name) for name in names])[codes], classes


def read_columns(files: Files, parts: list[Part], source: Array) -> dict[str, Any]:
    """The keywords of `Dataset` beside the label."""
    columns: dict[str, Any] = {"group": _ids(parts, "group"), "meta": {}}
    for key in dict.fromkeys(key for part in parts for key in part.columns if key.startswith("meta/")):
        values = gather(parts, [part.columns.get(key, np.nan) for part in parts])
        numeric = values.dtype.kind == "U" and all(number(text) is not None for text in np.unique(values))
        columns["meta"][key[5:]] = as_numbers(values) if numeric or values.dtype.kind == "c" else values
    columns["aspect_deg"] = _aspects(files, parts, source)
    stated = [part.columns.get("split", part.name.split) for part in parts]
    if (split := _in_all_or_none(files, parts, stated, "train, val or test in its path")) is None:
        return columns
    spellings, codes = np.unique(label_names(split), return_inverse=True)
    known = SIDE_WORDS | {"0": "train", "1": "val", "2": "test"}
    sides = np.array([known.get(word.strip().lower(), word) for word in spellings.tolist()])
    if len(set(sides)) == 1:
        files.note(f"No split: every sample is marked '{sides[0]}'.")
    return columns | {"split": sides[codes] if len(set(sides)) > 1 else None}


def sequences(files: Files, parts: list[Part], dataset: Dataset) -> Array | None:
    """An id for each recording. A dataset file knows no files or folders, so their ends are stored here."""
    label, run = dataset.label, pair_codes(_containers(parts), dataset.label)
    if (stated := _ids(parts, "sequence")) is not None:
        return pair_codes(run, stated)
    rows = np.array([part.rows for part in parts])
    lowest, highest = (end.reduceat(label, rows.cumsum() - rows) for end in (np.minimum, np.maximum))
    if (matrices := (lowest == highest) & (rows > 1) & [p.name.suffix not in SWEEPS for p in parts]).any():
        files.note(f"Took each of {matrices.sum():,} matrices of one class as a recording, in time order.")
    recorded = np.repeat(matrices, rows)
    if dataset.aspect_deg is None:
        recorded |= recorded_rows(dataset, ~recorded, run)
    ids = np.where(recorded, run, run.max() + 1 + np.arange(len(run)))
    return np.unique(ids, return_inverse=True)[1] if recorded.any() else None


def read_places(files: Files, parts: list[Part], source: Array) -> dict[str, Any]:
    """The aspects and recordings of samples without labels. With no `sequence`, each file is a recording."""
    sequence, stated = _containers(parts), _ids(parts, "sequence")
    sequence = sequence if stated is None else pair_codes(sequence, stated)
    return {"aspect_deg": _aspects(files, parts, source), "sequence": sequence}


def _containers(parts: list[Part]) -> Array:
    """A number for each file of several samples, and for each folder of single ones."""
    keys = [(n if p.rows > 1 else p.name.file.rpartition("/")[0], p.name.split) for n, p in enumerate(parts)]
    numbers = {key: place for place, key in enumerate(dict.fromkeys(keys))}
    return gather(parts, [numbers[key] for key in keys])


def _aspects(files: Files, parts: list[Part], source: Array) -> Array | None:
    aspect = _in_all_or_none(files, parts, [part.columns.get("aspect") for part in parts], "angle")
    if aspect is None:
        return None
    for row in np.flatnonzero(np.isnan(aspect := as_numbers(aspect)))[:1]:
        raise stop(f"{files.full(source[row])}: '{parts[0].reading.aspect}' is empty or not a number.")
    return np.degrees(aspect) if files.recipe.angle_unit == "rad" else aspect


def _ids(parts: list[Part], key: str) -> Array | None:
    """The files' own `group` or `sequence` ids. Samples without one each get their own."""
    if not any(key in part.columns for part in parts):
        return None
    ids = gather(parts, [as_text(np.array(part.columns.get(key, ""), ndmin=1)) for part in parts])
    return np.where(ids == "", -1 - np.arange(len(ids)), np.unique(ids, return_inverse=True)[1])


def _in_all_or_none(files: Files, parts: list[Part], values: list[Any], what: str) -> Any:
    having = {value is not None: part.name.file for part, value in zip(parts, values, strict=True)}
    if len(having) == 2:
        problem = f"{files.full(having[False])} has no {what}, but {files.full(having[True])} has."
        raise stop(f"{problem} Make them alike.", "--pattern PATTERN", "--exclude GLOB")
    return gather(parts, values) if True in having else None
