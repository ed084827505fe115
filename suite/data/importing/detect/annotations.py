"""The variables that stand beside a file's samples: labels, angles, split, group, sequence and the rest."""

import numpy as np

from suite.data.importing.arrays import (
    Array,
    as_text,
    described,
    is_ramp,
    is_vector,
    is_whole,
    same_partition,
)
from suite.data.importing.detect.drafts import Draft
from suite.data.importing.formats.contents import Contents
from suite.data.importing.load.columns import as_numbers
from suite.data.importing.load.extract import is_hot, positions
from suite.data.importing.notes import settle
from suite.data.importing.vocabulary import SIDE_WORDS, role, side, words
from zoo.errors import require

_LABELS = ("label", "maybe label")
_IDS = ("split", "group", "sequence")


def find_key(draft: Draft, wanted: str, arrays: dict[str, Array], option: str | None) -> str:
    """The variable that the user means. If there is none, that is an error for an `option`, or else ''."""
    spelled = wanted.strip().lower().replace(".", "/")
    matches = [key for key in arrays if f"/{key}".lower().replace(".", "/").endswith(f"/{spelled}")]
    matches = [wanted] if wanted in arrays else matches
    require(
        len(matches) == 1 or not option,
        f"{draft.path} has no single '{wanted}' for {option}. Found: {described(arrays)}.",
    )
    return matches[0] if len(matches) == 1 else ""


def take_stated(draft: Draft, contents: Contents, arrays: dict[str, Array]) -> dict[str, Array]:
    """Put --label-column and --angle-column in the reading, and take the variables that they name."""
    job, table, stated = draft.job, contents.table, {}
    for field, option, wanted in (
        ("label", "--label-column", job.options.label_column),
        ("aspect", "--angle-column", job.options.angle_column),
    ):
        if not wanted or (field == "aspect" and wanted in draft.names[0].angles):
            continue
        columns = positions(
            wanted,
            len(table.names) if table and "*" not in arrays else 2**17,
            draft.path,
            table.names if table else (),
        )
        key = (
            next((k for k in arrays if table and table.places.get(k) == columns and k != "*"), "")
            if columns and wanted not in arrays
            else ""
        )
        if not columns or wanted in arrays:
            key = find_key(
                draft,
                wanted,
                arrays,
                option if job.labelled and (len(arrays) > 1 or not draft.reading.points) else None,
            )
        if key:
            stated[key] = arrays.pop(key)
        if key or (columns and not draft.reading.points):
            setattr(draft.reading, field, key or wanted)
    return stated


def annotate(draft: Draft, arrays: dict[str, Array], stated: dict[str, Array]) -> None:
    job, reading = draft.job, draft.reading
    if not arrays and not stated:
        return
    if not draft.oriented:
        _orient(draft, stated, arrays)
    rows = draft.first.rows * draft.oriented
    cells = draft.first.hrrp.shape[::2] if reading.profiles else ()
    for key in [
        key for key, a in arrays.items() if role(key) == "range" and a.size in cells and is_ramp(a.ravel())
    ]:
        job.found_ranges(arrays.pop(key), key)
    arrays.pop(reading.frequency or "", None)
    if not job.labelled:
        return
    if lists := [key for key, array in arrays.items() if _lists_classes(key, array, rows)]:
        reading.class_names = lists[0]
        del arrays[lists[0]]
    if not job.options.label_column and (
        labels := {k: arrays.pop(k) for k in list(arrays) if role(k) == "label"}
    ):
        columns = [as_text(array.ravel()) for array in labels.values() if is_vector(array)]
        require(
            all(same_partition(other, columns[0]) for other in columns[1:]),
            f"{draft.path}: the labels could be {described(labels)}. {settle('--label-column NAME')}",
        )
        reading.label = max(
            labels, key=lambda key: bool(np.isnan(as_numbers(labels[key].ravel()[:99])).any())
        )
    for key, array in arrays.items():
        what, common = "split" if _is_split(array) else role(key), _without_side(key)
        fits = is_vector(array) and array.size in (1, rows)
        if what == "aspect" and not job.options.angle_column:
            draft.angles[common] = key
        if fits and what in _IDS and not getattr(reading, what):
            setattr(reading, what, key)
            continue
        if not reading.label and _may_be_labels(key, array) and (fits or is_hot(array, rows)):
            draft.guesses[f"'{common}'"] = key
        if fits:
            reading.meta[common] = key
        else:
            job.note("Not used", [f"'{key}'"])


def _orient(draft: Draft, stated: dict[str, Array], arrays: dict[str, Array]) -> None:
    """Labels and angles run along the samples, and ranges along the cells."""
    rows, _, columns = draft.first.hrrp.shape
    turned = draft.job.options.axis == "columns" if draft.job.options.axis else None
    ranked = sorted(arrays.items(), key=lambda item: role(item[0]) not in (*_LABELS, "aspect"))
    for key, array in [*stated.items(), *ranked]:
        if turned is not None or not (rows in array.shape or columns in array.shape):
            continue
        if key in stated or role(key) in (*_LABELS, "aspect", *_IDS) or _may_be_labels(key, array):
            turned = rows not in array.shape
        elif role(key) in ("range", "frequency") and is_ramp(array.ravel()):
            turned = columns not in array.shape
    draft.oriented = turned is not None
    if turned:
        draft.turn()


def _without_side(key: str) -> str:
    """One name for y_train and y_test."""
    last = key.rpartition("/")[2]
    return "_".join(word for word in words(last) if word not in SIDE_WORDS) if side(last) else last


def _lists_classes(key: str, array: Array, rows: int) -> bool:
    if array.dtype.kind != "U" or array.size < 2 or role(key) not in ("classes", *_LABELS):
        return False
    return (array.size != rows or role(key) == "classes") and len(np.unique(array)) == array.size


def _is_split(array: Array) -> bool:
    if array.dtype.kind != "U" or array.flat[0].lower() not in SIDE_WORDS:
        return False
    return all(word.lower() in SIDE_WORDS for word in np.unique(array).tolist())


def _may_be_labels(key: str, array: Array) -> bool:
    if role(key) == "maybe label" or array.dtype.kind == "U":
        return role(key) in ("maybe label", "classes", None)
    if role(key) or array.size < 4 or array.dtype.kind not in "biuf" or not is_whole(array).all():
        return False
    distinct = np.unique(array).astype(np.int64)
    return bool(distinct[0] in (0, 1) and len(distinct) == np.ptp(distinct) + 1 <= array.size / 2)
