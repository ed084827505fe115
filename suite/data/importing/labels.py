"""Each sample's class, angle and side of the split, from what the files hold and what their paths say."""

import unicodedata
from collections import Counter
from typing import Any

import numpy as np

from suite.data.dataset import MAX_CLASSES
from suite.data.importing.arrays import Array, same_partition
from suite.data.importing.discovery import natural
from suite.data.importing.options import Job, listing, settle
from suite.data.importing.part import Part, gather
from suite.data.importing.path_classes import AmbiguousNamesError, path_classes
from suite.data.importing.vocabulary import SIDE_WORDS, role, words
from zoo.errors import ZooError, require


def find_labels(parts: list[Part], source: Array, job: Job) -> tuple[Array, list[str]]:
    """Indices into the classes, and the classes."""
    spellings, codes = np.unique(_label_names(parts, job), return_inverse=True)
    if len(spellings) > MAX_CLASSES:
        raise ZooError(
            f"{job.path} has {len(spellings):,} classes ({listing(spellings[:4])}, ...), past the limit of "
            f"{MAX_CLASSES:,}. {_HOW_TO_LABEL}"
        )
    names = _one_spelling(spellings.tolist(), np.bincount(codes), job)
    if "" in names:
        raise ZooError(f"{job.full(source[(codes == names.index('')).argmax()])} has no label.")
    stated = [name.strip() for part in parts for name in part.classes]
    classes = [name for name in dict.fromkeys([*stated, *sorted(names, key=natural)]) if name in names]
    index = {name: place for place, name in enumerate(classes)}
    return np.array([index[name] for name in names])[codes], classes


def check_classes(label: Array, classes: list[str], source: Array | None, job: Job) -> None:
    """Refuse what no model can be trained and tested on."""
    require(len(classes) > 1, f"{job.path} has only one class, '{classes[0]}'. {_HOW_TO_LABEL}")
    lone = np.flatnonzero(np.bincount(label) == 1)
    if len(lone):
        row = int((label == lone[0]).argmax())
        where = f"{job.path} row {row + 1}" if source is None else job.full(source[row])
        others = f" {len(lone):,} of {len(classes):,} classes are so." if len(lone) > 1 else ""
        raise ZooError(
            f"{where} is the only sample of class '{classes[lone[0]]}', too few to train and test on."
            f"{others} Add samples or remove it. {_HOW_TO_LABEL}"
        )


_HOW_TO_LABEL = "Are the labels elsewhere? " + settle(
    "--label-column COLUMN", "--pattern '{class}_*'", "--pattern '{class}'"
)


def _label_names(parts: list[Part], job: Job) -> Array:
    if parts[0].name.label is not None:
        job.note("Classes: from --pattern.")
        return gather(parts, [part.name.label for part in parts])
    stated = _in_all_or_none(parts, [part.columns.get("label") for part in parts], "labels", job)
    if stated is not None:
        return _agreeing(parts, stated)
    guesses = _guesses(parts, job)
    try:
        by_path, where = path_classes(parts, job)
    except AmbiguousNamesError:
        if not guesses:
            raise
        by_path, where = [""] * len(parts), ""
    named = gather(parts, by_path)
    several = len(set(by_path)) > 1
    if several:
        agreeing = {key: values for key, values in guesses.items() if same_partition(values, named)}
        guesses = agreeing or guesses
    require(
        len(guesses) <= 1,
        f"{job.path}: the labels could be {listing(guesses)}. {settle('--label-column NAME')}",
    )
    for key, values in guesses.items():
        # Names such as 0001_a.mat tell no classes apart, however many prefixes they have.
        competing = several and not agreeing and 2 * len(set(by_path)) <= len(named)
        require(
            not competing,
            f"{job.path}: the classes could be the {where} ({listing(dict.fromkeys(by_path))}) or {key} "
            f"({listing(np.unique(values))}). "
            + settle("--label-column COLUMN", "--pattern '{class}/*'" if "folder" in where else "--pattern"),
        )
        if not (several and agreeing and np.char.isdigit(values).all()):
            job.note(f"Classes: from {key}.")
            return values
    require(
        several or not job.training,
        f"{job.path}: found no labels, or only one class. They can be in a column or variable, in the "
        f"names of folders, or at the start of the files' names. {_HOW_TO_LABEL}",
    )
    job.note(f"Classes: from the {where}.")
    return named


def _guesses(parts: list[Part], job: Job) -> dict[str, Array]:
    """The variables and columns that behave like labels, without those that say the same."""
    found: dict[str, Array] = {}
    for key in parts[0].guesses:
        if all(key in part.guesses for part in parts):
            values = _agreeing(parts, [part.guesses[key] for part in parts])
            count = len(np.unique(values))
            likely = role(key) == "maybe label" and not job.training and count < max(len(values), 2)
            if likely or 2 <= count <= len(values) / 2:
                found[key] = values
    found = {key: values for key, values in found.items() if role(key) == "maybe label"} or found
    distinct: dict[str, Array] = {}
    for key in sorted(found, key=lambda key: str(found[key][0]).isdigit()):  # names before numbers
        if not any(same_partition(found[key], other) for other in distinct.values()):
            distinct[key] = found[key]
    return distinct


def _agreeing(parts: list[Part], values: list[Any]) -> Array:
    """The parts' labels together. One-hot columns count from 1 where the other files' labels do."""
    labels = gather(parts, values)
    one_hot = gather(parts, [part.one_hot for part in parts])
    if one_hot.any() and not one_hot.all() and np.char.isdigit(labels).all():
        numbers = labels.astype(np.int64)
        if numbers[~one_hot].min() > 0 and numbers[~one_hot].max() > numbers[one_hot].max():
            return (numbers + one_hot).astype(str)
    return labels


def _one_spelling(spellings: list[str], counts: Array, job: Job) -> list[str]:
    """'Tank ' and 'tank' are one class, under its most frequent spelling."""
    names = [unicodedata.normalize("NFC", " ".join(spelling.split())) for spelling in spellings]
    keys = [unicodedata.normalize("NFKC", name).casefold() if len(name) > 1 else name for name in names]
    usual = {keys[place]: names[place] for place in np.argsort(counts, kind="stable")}
    merged = [f"{name} = {usual[key]}" for name, key in zip(names, keys, strict=True) if name != usual[key]]
    job.note("Took as one class what differs only in letter case", merged)
    return [usual[key] for key in keys]


def _in_all_or_none(parts: list[Part], values: list[Any], what: str, job: Job) -> list[Any] | None:
    having = {value is not None: part.name.file for part, value in zip(parts, values, strict=True)}
    if len(having) == 2:
        raise ZooError(
            f"{job.full(having[False])} has no {what}, but {job.full(having[True])} has. Make them alike, or "
            f"say how to read the names. {settle('--pattern PATTERN')}"
        )
    return values if True in having else None


def find_aspects(parts: list[Part], source: Array, job: Job) -> Array | None:
    chosen = job.options.angle_column is not None
    stated = [part.angles if chosen else part.name.angles | part.angles for part in parts]
    if "{angle}" in (job.options.pattern or ""):
        stated = [part.name.angles for part in parts]
    if _in_all_or_none(parts, [angles or None for angles in stated], "angle", job) is None:
        job.note("No aspects found (see --angle-column and --pattern).")
        return None
    if all(len(angles) == 1 for angles in stated):
        found = {next(iter(stated[0])): gather(parts, [next(iter(angles.values())) for angles in stated])}
    else:
        shared = [key for key in stated[0] if all(key in angles for angles in stated)]
        found = {key: gather(parts, [angles[key] for angles in stated]) for key in shared}
    counts = {key: len(np.unique(values)) for key, values in found.items()}
    varying = [key for key in found if counts[key] > 1]
    if not varying:
        job.note("No aspects: no angle that all the files state varies.")
        return None
    key = max(varying, key=lambda key: ("asp" in key.lower(), "az" in key.lower(), counts[key]))
    job.note(f"Aspects: from '{key}'.")
    job.note("Other angles, not used (see --angle-column and --pattern)", set(varying) - {key})
    if np.isnan(found[key]).any():
        raise ZooError(
            f"{job.full(source[np.isnan(found[key]).argmax()])}: '{key}' is empty or not a number."
        )
    return np.degrees(found[key]) if {"rad", "radians"} & set(words(key)) else found[key]


def find_split(parts: list[Part], label: Array, classes: list[str], job: Job) -> Array | None:
    stated = [part.columns.get("split", part.name.split) for part in parts]
    if _in_all_or_none(parts, stated, "train, val or test in its path", job) is None:
        return None
    spellings, codes = np.unique(gather(parts, stated), return_inverse=True)
    numbered = dict(zip("012", ("train", "val", "test"), strict=True))
    sides = [(SIDE_WORDS | numbered).get(word.strip().lower(), word) for word in spellings.tolist()]
    if len(set(sides)) == 1:
        job.note(f"No split: every sample is marked '{sides[0]}'.")
        return None
    split = np.array(sides)[codes]
    untrained = sorted(set(np.unique(label).tolist()) - set(np.unique(label[split == "train"]).tolist()))
    require(
        not (untrained and job.training and "train" in sides),
        f"{job.path}: no training sample has the class {listing(classes[index] for index in untrained)}. "
        "Do the files name or number their classes differently?",
    )
    counts = Counter(split.tolist())
    job.note(f"Split: {listing(f'{count:,} {side}' for side, count in counts.most_common())}.")
    return split
