"""Each sample's class, aspect, side, recording and further columns."""

import re
import unicodedata
from collections.abc import Callable
from typing import Any

import numpy as np

from suite.data.dataset import Dataset
from suite.data.guard import recorded_rows
from suite.data.importing.arrays import Array, as_text
from suite.data.importing.files import Files
from suite.data.importing.formats import SWEEPS
from suite.data.importing.formats.text import number
from suite.data.importing.load.extract import Part, gather
from suite.data.importing.names import Name, class_prefix, natural
from suite.data.importing.notes import listing, settle
from suite.data.importing.vocabulary import SIDE_WORDS, role
from suite.data.limits import MAX_CLASSES
from suite.data.recipe import Recipe
from suite.data.views import equal_rows, pair_codes
from zoo.errors import ZooError, require

HOW_TO_LABEL = "Are the labels elsewhere? " + settle(
    "--label-column COLUMN", "--pattern '{class}_*'", "--pattern '{class}'"
)


def label_names(values: Array) -> Array:
    """As typed, but for whole numbers that a program wrote as 1.0 or 1.000e+00."""
    spellings, codes = np.unique(as_text(values), return_inverse=True)
    if all(re.fullmatch(r"[-+]?\d+(\.0*|\.?\d*e[-+]\d+)?|", text, re.IGNORECASE) for text in spellings):
        spellings = np.array([f"{float(t):.15g}" if re.search("[.eE]", t) else t for t in spellings.tolist()])
    return spellings[codes]


def read_labels(files: Files, parts: list[Part], source: Array) -> tuple[Array, list[str]]:
    """Indices into the classes, and the classes."""
    recipe, prefixes = files.recipe, tuple(files.recipe.class_prefixes)

    def from_path(name: Name) -> str | None:
        if recipe.class_folder:
            return (name.folders[recipe.class_folder - 1 :] or [None])[0]
        return class_prefix(name, prefixes, recipe.skip_words) if prefixes else None

    found = [
        p.name.label or (p.columns["label"] if "label" in p.columns else from_path(p.name)) for p in parts
    ]
    values = _in_all_or_none(files, parts, found, "label")
    require(values is not None, f"{files.path}: found no labels, or only one class. {HOW_TO_LABEL}")
    spellings, codes = np.unique(label_names(values), return_inverse=True)
    limit = f"{len(spellings):,} classes ({listing(spellings[:4])}, ...), past the limit of {MAX_CLASSES:,}"
    require(len(spellings) <= MAX_CLASSES, f"{files.path} has {limit}. {HOW_TO_LABEL}")
    # 'Tank ' and 'tank' are one class, under its most frequent spelling.
    typed = [unicodedata.normalize("NFC", " ".join(spelling.split())) for spelling in spellings.tolist()]
    keys = [unicodedata.normalize("NFKC", name).casefold() if len(name) > 1 else name for name in typed]
    usual = {keys[place]: typed[place] for place in np.argsort(np.bincount(codes), kind="stable")}
    names = [usual[key] for key in keys]
    merged = [f"{one} = {other}" for one, other in zip(typed, names, strict=True) if one != other]
    files.note("Took as one class what differs only in letter case", merged)
    if "" in names:
        raise ZooError(f"{files.full(source[(codes == names.index('')).argmax()])} has no label.")
    stated = [str(name).strip() for part in parts for name in part.columns.get("classes", ())]
    classes = [name for name in dict.fromkeys([*stated, *sorted(names, key=natural)]) if name in names]
    return np.array([classes.index(name) for name in names])[codes], classes


def check_classes(path: str, label: Array, classes: list[str], where: Callable[[int], str]) -> None:
    """Refuse what no model can be trained and tested on."""
    require(len(classes) > 1, f"{path} has only one class, '{classes[0]}'. {HOW_TO_LABEL}")
    if len(lone := np.flatnonzero(np.bincount(label) == 1)):
        others = f" {len(lone):,} of {len(classes):,} classes are so." * (len(lone) > 1)
        raise ZooError(
            f"{where(int((label == lone[0]).argmax()))} is the only sample of class '{classes[lone[0]]}', too "
            f"few to train and test on.{others} Add samples or remove it. {HOW_TO_LABEL}"
        )


def aspect_word(name: Name, recipe: Recipe) -> str | None:
    if recipe.path_aspect == "*":
        return next((word for word in name.angles if role(word) != "elevation"), None)
    return recipe.path_aspect


def as_numbers(values: Array) -> Array:
    """With NaN for what is not a number."""
    if values.dtype.kind == "U":
        texts, codes = np.unique(values, return_inverse=True)
        values = np.array([number(text.rstrip("°度degDEG "), True) for text in texts.tolist()], complex)[
            codes
        ]
    return values.real.astype(np.float64)


def read_columns(
    files: Files, parts: list[Part], source: Array, trained: tuple[Array, list[str]] | None
) -> dict[str, Any]:
    """The keywords of `Dataset` beside the label. With `trained`, each of those classes needs training rows."""
    for part in (part for part in parts if part.name.angles):
        word = None if "aspect" in part.columns else aspect_word(part.name, files.recipe)
        part.columns |= {"aspect" if key == word else f"meta/{key}": a for key, a in part.name.angles.items()}
    columns: dict[str, Any] = {"group": _ids(parts, "group"), "meta": {}}
    for key in dict.fromkeys(key for part in parts for key in part.columns if key.startswith("meta/")):
        values = gather(parts, [part.columns.get(key, np.nan) for part in parts])
        numeric = values.dtype.kind == "U" and all(number(text) is not None for text in np.unique(values))
        columns["meta"][key[5:]] = as_numbers(values) if numeric or values.dtype.kind == "c" else values
    if (
        aspect := _in_all_or_none(files, parts, [p.columns.get("aspect") for p in parts], "angle")
    ) is not None:
        if (missing := np.isnan(aspect := as_numbers(aspect))).any():
            key = parts[0].reading.aspect
            raise ZooError(f"{files.full(source[missing.argmax()])}: '{key}' is empty or not a number.")
        columns["aspect_deg"] = np.degrees(aspect) if files.recipe.angle_unit == "rad" else aspect
    stated = [part.columns.get("split", part.name.split) for part in parts]
    if (split := _in_all_or_none(files, parts, stated, "train, val or test in its path")) is None:
        return columns
    spellings, codes = np.unique(label_names(split), return_inverse=True)
    known = SIDE_WORDS | {"0": "train", "1": "val", "2": "test"}
    sides = np.array([known.get(word.strip().lower(), word) for word in spellings.tolist()])
    if len(set(sides)) == 1:
        files.note(f"No split: every sample is marked '{sides[0]}'.")
        return columns
    if trained and "train" in sides:
        untrained = [trained[1][n] for n in np.setdiff1d(trained[0], trained[0][sides[codes] == "train"])]
        problem = f"no training sample has the class {listing(untrained)}"
        require(
            not untrained, f"{files.path}: {problem}. Do the files name or number their classes differently?"
        )
    return columns | {"split": sides[codes]}


def sequences(files: Files, parts: list[Part], dataset: Dataset) -> Array | None:
    """An id for each recording. A dataset file knows no files or folders, so where they end is stored here."""
    # A file of several samples is one place, and so is a folder of single ones.
    keys = [(n if p.rows > 1 else p.name.file.rpartition("/")[0], p.name.split) for n, p in enumerate(parts)]
    numbers = {key: place for place, key in enumerate(dict.fromkeys(keys))}
    label, run = dataset.label, pair_codes(gather(parts, [numbers[key] for key in keys]), dataset.label)
    if (stated := _ids(parts, "sequence")) is not None:
        return pair_codes(run, stated)
    rows = np.array([part.rows for part in parts])
    one_class = np.minimum.reduceat(label, rows.cumsum() - rows) == np.maximum.reduceat(
        label, rows.cumsum() - rows
    )
    if (matrices := one_class & (rows > 1) & [part.name.suffix not in SWEEPS for part in parts]).any():
        files.note(
            f"Each of {matrices.sum():,} matrices of one class is taken as a recording, in time order."
        )
    recorded = np.repeat(matrices, rows)
    if dataset.aspect_deg is None:
        recorded |= recorded_rows(dataset, ~recorded, run)
    ids = np.where(recorded, run, run.max() + 1 + np.arange(len(run)))
    return np.unique(ids, return_inverse=True)[1] if recorded.any() else None


def conflicts(files: Files, dataset: Dataset) -> Array:
    """The samples that are in several classes. That is a stop, unless the recipe drops them."""
    equal = [equal_rows(values) for values in dataset.modalities.values()]
    _, first, same = np.unique(pair_codes(equal[0], equal[-1]), return_index=True, return_inverse=True)
    rows, source = np.flatnonzero(dataset.label != dataset.label[first[same]]), np.asarray(dataset.source)
    pairs = [f"{source[first[same[row]]]} = {source[row]}" for row in rows.tolist()]
    require(
        not pairs or files.recipe.drop_conflicts,
        f"{files.path} has the same sample in different classes: {listing(pairs)}. Correct the labels, or "
        f"leave all these samples out. {settle('--drop-conflicts')}",
    )
    files.note("Left out, as the same sample in different classes", pairs)
    return np.isin(same, same[rows])


def _ids(parts: list[Part], key: str) -> Array | None:
    """The files' own `group` or `sequence` ids. Samples without one each get their own."""
    if not any(key in part.columns for part in parts):
        return None
    ids = gather(parts, [as_text(np.array(part.columns.get(key, ""), ndmin=1)) for part in parts])
    return np.where(ids == "", -1 - np.arange(len(ids)), np.unique(ids, return_inverse=True)[1])


def _in_all_or_none(files: Files, parts: list[Part], values: list[Any], what: str) -> Any:
    having = {value is not None: part.name.file for part, value in zip(parts, values, strict=True)}
    if len(having) == 2:
        raise ZooError(
            f"{files.full(having[False])} has no {what}, but {files.full(having[True])} has. Make them alike, "
            f"or say how to read the names. {settle('--pattern PATTERN', '--exclude GLOB')}"
        )
    return gather(parts, values) if True in having else None
