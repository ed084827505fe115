"""The variables that stand beside a file's samples: labels, angles, split, group, sequence and the rest."""

import numpy as np

from suite.data.importing.arrays import (
    Array,
    as_text,
    counts_classes,
    described,
    distinct,
    is_one_hot,
    is_ramp,
    is_vector,
    same_partition,
)
from suite.data.importing.detect.drafts import Draft
from suite.data.importing.formats.contents import Contents, Variables, is_position
from suite.data.importing.formats.text import as_numbers
from suite.data.importing.vocabulary import SIDE_WORDS, role, side, words

_LABELS = ("label", "maybe label")
_IDS = ("split", "group", "sequence")


def take_stated(draft: Draft, contents: Contents, arrays: Variables) -> Variables:
    """Put --label-column and --angle-column in the reading, and take the variables that they name."""
    job, table, stated = draft.job, contents.table, {}
    # A cloud may take its columns from a profile, and `load` names a file that --pattern does not match.
    bare_cloud = draft.reading.points and len(contents.arrays) == 1
    needed = job.labelled and not bare_cloud and draft.names[0].given is not None
    options = {"label": job.options.label_column, "aspect": job.angle}
    for what, wanted in ((what, wanted) for what, wanted in options.items() if wanted):
        option = f"--{what.replace('aspect', 'angle')}-column" if needed else None
        if table and wanted in table.names:  # a heading may be a number
            wanted = str(table.names.index(wanted) + 1)
        if table and is_position(wanted):
            wanted = next((key for key in arrays if table.places.get(key) == table.positions(wanted)), wanted)
        if is_position(wanted) and wanted not in arrays:
            draft.positions[what] = wanted
        elif key := draft.find(wanted, arrays, option):
            stated[key] = arrays.pop(key)
            setattr(draft.reading, what, key)
    return stated


def annotate(draft: Draft, arrays: Variables, stated: Variables) -> None:
    job, reading = draft.job, draft.reading
    if not draft.oriented and (arrays or stated):
        _orient(draft, stated, arrays)
    rows, sizes = draft.rows * draft.oriented, draft.first.hrrp.shape[::2] if reading.profiles else ()
    for key, array in list(arrays.items()):
        if role(key) == "range" and array.size in sizes and is_ramp(array.ravel()):
            job.found_ranges(arrays.pop(key), key)
        elif job.labelled and not reading.class_names and _lists_classes(key, array, rows):
            reading.class_names, _ = key, arrays.pop(key)
    if not job.labelled and not job.placed:
        return
    named = (
        []
        if job.options.label_column or not job.labelled
        else [key for key in arrays if role(key) == "label"]
    )
    if labels := {key: arrays.pop(key) for key in named}:
        columns = [as_text(array.ravel()) for array in labels.values() if is_vector(array)]
        if not all(same_partition(other, columns[0]) for other in columns[1:]):
            raise draft.stop(f"has several sets of labels: {described(labels)}.", "--label-column NAME")
        reading.label = max(labels, key=lambda key: np.isnan(as_numbers(labels[key].ravel()[:99])).sum())
    for key, array in arrays.items():
        what, last = "split" if _is_split(array) else role(key), key.rpartition("/")[2]
        # One name for y_train and y_test.
        common = "_".join(word for word in words(last) if word not in SIDE_WORDS) if side(last) else last
        fits = is_vector(array) and array.size in (1, rows)
        if (what == "aspect" or key == "path/degrees") and not job.angle:
            draft.angles[common] = key
        if what not in _IDS and _may_be_labels(key, array) and (fits or is_one_hot(array, rows)):
            draft.guesses[f"'{common}'"] = key
        if fits and what in _IDS and not getattr(reading, what):
            setattr(reading, what, key)
        elif fits:
            reading.meta[common] = key
        else:
            job.note("Not used", [f"'{key}'"])


def _orient(draft: Draft, stated: Variables, arrays: Variables) -> None:
    """Labels and angles run along the samples, and ranges along the cells."""
    rows, _, columns = draft.first.hrrp.shape
    turns = [draft.job.options.axis == "columns"] * bool(draft.job.options.axis)
    ranked = sorted(arrays.items(), key=lambda item: role(item[0]) not in (*_LABELS, "aspect"))
    for key, array in (item for item in [*stated.items(), *ranked] if {rows, columns} & {*item[1].shape}):
        if key in stated or role(key) in (*_LABELS, "aspect", *_IDS) or _may_be_labels(key, array):
            turns.append(rows not in array.shape)
        elif role(key) in ("range", "frequency") and is_ramp(array.ravel()):
            turns.append(columns not in array.shape)
    draft.oriented = bool(turns)
    if any(turns[:1]):
        draft.turn()


def _lists_classes(key: str, array: Array, rows: int) -> bool:
    named = role(key) == "classes" or (role(key) in _LABELS and array.size != rows)
    return named and array.dtype.kind == "U" and distinct(array) == array.size > 1


def _is_split(array: Array) -> bool:
    return array.dtype.kind == "U" and all(word.lower() in SIDE_WORDS for word in array.flat)


def _may_be_labels(key: str, array: Array) -> bool:
    if role(key) or array.dtype.kind == "U":
        return role(key) == "maybe label" or (array.dtype.kind == "U" and role(key) in ("classes", None))
    return array.dtype.kind in "biuf" and counts_classes(array) and 2 * distinct(array) <= array.size >= 4
