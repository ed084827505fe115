"""Where the classes are: in a column or variable, in the folders, or in the files' names."""

from collections.abc import Sequence

import numpy as np

from suite.data.importing.arrays import Array, distinct, is_one_hot, same_partition
from suite.data.importing.detect.drafts import Draft, Job
from suite.data.importing.detect.path_classes import path_rule
from suite.data.importing.formats.text import as_numbers
from suite.data.importing.load.checks import mislabelled
from suite.data.importing.load.columns import label_names
from suite.data.importing.names import class_in_path
from suite.data.importing.notes import listing, stop
from suite.data.importing.vocabulary import role
from zoo.errors import ZooError


def find_labels(job: Job, drafts: list[Draft]) -> None:
    stated = any(draft.reading.label or "label" in draft.reading.fixed for draft in drafts)
    key = None if stated or "{class}" in (job.options.pattern or "") else _choose(job, drafts)
    for draft in drafts:
        if key:
            draft.use("label", draft.guesses[key])
        draft.reading.class_names = draft.reading.class_names if draft.reading.label else None
    _count_from_one([draft for draft in drafts if draft.reading.label])


def labels_of(drafts: list[Draft], keys: Sequence[str | None], most: int = 2**62) -> Array:
    columns = (label_names(draft.column("label", key, most)) for draft, key in zip(drafts, keys, strict=True))
    return np.concatenate(list(columns))


def _choose(job: Job, drafts: list[Draft]) -> str | None:
    """The guess that holds the labels, or None once the recipe takes them from the paths."""
    guesses, path = _guesses(job, drafts), job.files.path
    files = [(name, rows) for draft in drafts for rows in [draft.rows] for name in draft.names]
    try:
        rule, only_class = path_rule(job, files)
    except ZooError:
        if not guesses:
            raise
        rule, only_class = {}, ""
    by_path = job.recipe.model_copy(update=rule)
    classes = [class_in_path(name, by_path) or "" for name, _ in files]
    named = np.repeat(classes, [rows for _, rows in files])
    agreeing = {key: values for key, values in guesses.items() if rule and same_partition(values, named)}
    if len(guesses := agreeing or guesses) > 1:
        raise stop(f"{path}: the labels could be {listing(guesses)}.", "--label-column NAME")
    for key, values in guesses.items():
        # Names such as 0001_a.mat tell no classes apart, however many prefixes they have.
        if rule and not agreeing and 2 * len(set(classes)) <= len(named):
            both = f"{listing(np.unique(named))}, as in the paths, or {key}: {listing(np.unique(values))}"
            pattern = "--pattern '{class}/*'" if by_path.class_folder else "--pattern '{class}_*'"
            raise stop(f"{path}: the classes could be {both}.", "--label-column COLUMN", pattern)
        if not (agreeing and np.strings.isdigit(values).all() and not drafts[0].reading.class_names):
            return key
    if not rule and job.training:
        where = "They can be in a column or variable, in folders' names, or at the start of files' names."
        raise mislabelled(f"{path}: found no labels, or only one class. {where}")
    for field, value in rule.items():
        setattr(job.recipe, field, value)
    for draft in drafts if not rule else ():
        draft.reading.fixed["label"] = only_class
    return None


def _guesses(job: Job, drafts: list[Draft]) -> dict[str, Array]:
    """The variables and columns that behave like labels, without those that say the same."""
    found, different = {}, dict[str, Array]()
    for key in (key for key in drafts[0].guesses if all(key in draft.guesses for draft in drafts)):
        count = distinct(values := labels_of(drafts, [draft.guesses[key] for draft in drafts]))
        likely = role(key) == "maybe label" and not job.training and count < max(len(values), 2)
        if likely or 2 <= count <= len(values) / 2:
            found[key] = values
    keys = [key for key in found if role(key) == "maybe label"] or list(found)
    for key in sorted(keys, key=lambda key: str(found[key][0]).isdigit()):  # names before numbers
        if not any(same_partition(found[key], other) for other in different.values()):
            different[key] = found[key]
    return different


def _count_from_one(drafts: list[Draft]) -> None:
    """One-hot columns and lists of names count from 1 where the numbered labels do."""
    hot = [draft for draft in drafts if _is_hot(draft)]
    numbered, names = (
        [draft for draft in drafts if draft not in hot],
        drafts and drafts[0].reading.class_names,
    )
    if not (numbered and (hot or names)):
        return
    numbers = as_numbers(labels_of(numbered, [draft.reading.label for draft in numbered]))
    if names:
        from_one = numbers.max() == drafts[0].contents().get(names).size or drafts[0].suffix == ".mat"
    else:
        from_one = numbers.max() > as_numbers(labels_of(hot, [draft.reading.label for draft in hot])).max()
    for draft in drafts:
        draft.reading.first_label = int(from_one and numbers.min() > 0)


def _is_hot(draft: Draft) -> bool:
    contents, key = draft.contents(), str(draft.reading.label)
    return ":" in key or is_one_hot((contents.arrays | contents.beside).get(key, np.empty(1)), draft.rows)
