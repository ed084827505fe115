"""Where the classes are: in a column or variable, in the folders, or in the files' names."""

import numpy as np

from suite.data.importing.arrays import Array, same_partition
from suite.data.importing.detect.drafts import Draft, Job
from suite.data.importing.detect.path_classes import AmbiguousNamesError, Entry, PathClasses, path_classes
from suite.data.importing.load.columns import HOW_TO_LABEL, label_names
from suite.data.importing.load.extract import fetch, gather, is_hot
from suite.data.importing.notes import listing, settle
from suite.data.importing.vocabulary import role
from zoo.errors import require


def find_labels(job: Job, drafts: list[Draft]) -> None:
    stated = any(draft.reading.label or "label" in draft.reading.fixed for draft in drafts)
    if not stated and "{class}" not in (job.options.pattern or "") and (key := _choose(job, drafts)):
        for draft in drafts:
            draft.reading.label = draft.guesses[key]
            draft.reading.meta = {
                k: column for k, column in draft.reading.meta.items() if column != draft.guesses[key]
            }
    for draft in drafts:
        draft.reading.class_names = draft.reading.class_names if draft.reading.label else None
    _count_from_one([draft for draft in drafts if draft.reading.label])


def labels_of(drafts: list[Draft], key: str | None = None, most: int = 2**62) -> Array:
    """What the guess `key`, or else the reading, gives as labels, before any list of names."""
    changes = {"class_names": None, "meta": {}}
    parts = [
        p for d in drafts for p in d.parts(most, label=d.guesses[key] if key else d.reading.label, **changes)
    ]
    return label_names(gather(parts, [part.columns["label"] for part in parts]))


def _choose(job: Job, drafts: list[Draft]) -> str | None:
    """The guess that holds the labels, or None once the recipe takes them from the paths."""
    guesses, path = _guesses(job, drafts), job.files.path
    channel = drafts[0].names[0].channel
    entries = [Entry(name, rows) for draft in drafts for rows in [draft.first.rows] for name in draft.names]
    try:
        own = [entry for entry in entries if entry.name.channel == channel]
        paths = path_classes(entries, own, job)
    except AmbiguousNamesError:
        if not guesses:
            raise
        paths = PathClasses([""] * len(entries), "", {})
    named, several = np.repeat(paths.classes, [entry.rows for entry in entries]), len(set(paths.classes)) > 1
    agreeing = {key: values for key, values in guesses.items() if several and same_partition(values, named)}
    guesses = agreeing or guesses
    require(
        len(guesses) <= 1, f"{path}: the labels could be {listing(guesses)}. {settle('--label-column NAME')}"
    )
    for key, values in guesses.items():
        # Names such as 0001_a.mat tell no classes apart, however many prefixes they have.
        require(
            not several or agreeing or 2 * len(set(paths.classes)) > len(named),
            f"{path}: the classes could be the {paths.where} ({listing(dict.fromkeys(paths.classes))}) or {key} "
            f"({listing(np.unique(values))}). "
            + settle(
                "--label-column COLUMN", "--pattern '{class}/*'" if "folder" in paths.where else "--pattern"
            ),
        )
        if not (agreeing and np.strings.isdigit(values).all() and not drafts[0].reading.class_names):
            return key
    require(
        several or not job.training,
        f"{path}: found no labels, or only one class. They can be in a column or variable, in the names of "
        f"folders, or at the start of the files' names. {HOW_TO_LABEL}",
    )
    for field, value in paths.rule.items():
        setattr(job.recipe, field, value)
    for draft in drafts if not paths.rule else ():
        draft.reading.fixed["label"] = paths.classes[0]
    return None


def _guesses(job: Job, drafts: list[Draft]) -> dict[str, Array]:
    """The variables and columns that behave like labels, without those that say the same."""
    found: dict[str, Array] = {}
    for key in (key for key in drafts[0].guesses if all(key in draft.guesses for draft in drafts)):
        count = len(np.unique(values := labels_of(drafts, key)))
        likely = role(key) == "maybe label" and not job.training and count < max(len(values), 2)
        if likely or 2 <= count <= len(values) / 2:
            found[key] = values
    found = {key: values for key, values in found.items() if role(key) == "maybe label"} or found
    distinct: dict[str, Array] = {}
    for key in sorted(found, key=lambda key: str(found[key][0]).isdigit()):  # names before numbers
        if not any(same_partition(found[key], other) for other in distinct.values()):
            distinct[key] = found[key]
    return distinct


def _count_from_one(drafts: list[Draft]) -> None:
    """One-hot columns and lists of names count from 1 where the numbered labels do."""
    hot = [
        d
        for d in drafts
        if ":" in str(d.reading.label)
        or is_hot(d.contents().arrays.get(d.reading.label, np.empty(1)), d.first.rows)
    ]
    numbered = [draft for draft in drafts if draft not in hot]
    if (
        not numbered
        or not (hot or drafts[0].reading.class_names)
        or not np.strings.isdigit(labels := labels_of(numbered)).all()
    ):
        return
    numbers, first = labels.astype(np.int64), drafts[0]
    if names := first.reading.class_names:
        from_one = (
            numbers.max() == fetch(first.path, first.contents(), names).size
            or first.names[0].suffix == ".mat"
        )
    else:
        from_one = numbers.max() > max(int(label or 0) for label in np.unique(labels_of(hot)))
    for draft in drafts:
        draft.reading.first_label = int(from_one and numbers.min() > 0)
