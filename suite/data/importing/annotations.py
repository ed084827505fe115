"""The variables that stand beside a file's samples: labels, angles, split, group and sequence."""

from typing import Any

import numpy as np

from suite.data.importing.arrays import (
    Array,
    as_text,
    described,
    is_one_hot,
    is_ramp,
    is_vector,
    is_whole,
    same_partition,
)
from suite.data.importing.formats.grid import number
from suite.data.importing.options import Job, settle
from suite.data.importing.part import Part
from suite.data.importing.vocabulary import SIDE_WORDS, role, side, words
from zoo.errors import ZooError, require

_LABELS = ("label", "maybe label")
_IDS = ("split", "group", "sequence")


def annotate(part: Part, arrays: dict[str, Array], stated: dict[str, tuple[str, Array]], job: Job) -> None:
    """Put `arrays` in their places in `part`. `stated` has the label and the angle that options name."""
    if not part.oriented:
        _orient(part, dict(stated.values()), arrays, job)
    if not job.labelled:
        return
    path = job.full(part.name.file)
    lists = [key for key, array in arrays.items() if _lists_classes(key, array, part.rows)]
    names = arrays.pop(lists[0]).ravel() if lists else None
    labels = [stated["label"]] if "label" in stated else []
    if not job.options.label_column:
        labels = [(key, arrays.pop(key)) for key in list(arrays) if role(key) == "label"]
    if labels:
        key, array = _one_label(labels, path)
        values = _fitted(part, key, _from_one_hot(part, array), path)
        part.columns["label"] = _named(part, values, names, path)
        job.note("Classes: from", [f"'{key}'"])
    angles = [stated["angle"]] if "angle" in stated else []
    if not job.options.angle_column:
        angles = [(key, arrays.pop(key)) for key in list(arrays) if role(key) == "aspect"]
    for key, array in angles:
        part.angles[_without_side(key)] = _fitted(part, key, _degrees(array), path, text=False)
    for key, array in arrays.items():
        what = "split" if _is_split(array) else role(key)
        array = _from_one_hot(part, array) if what == "maybe label" else array
        if _fits(part, array) and what in _IDS:
            part.columns[what] = _fitted(part, key, array, path)
            job.note(f"{what.title()}: from", [f"'{key}'"])
        elif _fits(part, array) and not labels and _may_be_labels(key, array):
            values = _fitted(part, key, array, path)
            part.guesses[f"'{_without_side(key)}'"] = _named(part, values, names, path)
        else:
            job.note("Not used", [f"'{key}'"])


def _orient(part: Part, stated: dict[str, Array], arrays: dict[str, Array], job: Job) -> None:
    """Labels and angles run along the samples, and ranges along the cells."""
    rows, _, columns = part.hrrp.shape
    turned = job.options.axis == "columns" if job.options.axis else None
    ranked = sorted(arrays.items(), key=lambda item: role(item[0]) not in (*_LABELS, "aspect"))
    for key, array in [*stated.items(), *ranked]:
        if turned is not None or not (rows in array.shape or columns in array.shape):
            continue
        if key in stated or role(key) in (*_LABELS, "aspect", *_IDS) or _may_be_labels(key, array):
            turned = rows not in array.shape
        elif role(key) in ("range", "frequency") and is_ramp(array.ravel()):
            turned = columns not in array.shape
    if turned is not None:
        part.set_profiles(part.hrrp.T if turned else part.hrrp)


def _without_side(key: str) -> str:
    """One name for y_train and y_test."""
    last = key.rpartition("/")[2]
    return "_".join(word for word in words(last) if word not in SIDE_WORDS) if side(last) else last


def _fits(part: Part, array: Array) -> bool:
    return is_vector(array) and array.size in (1, part.rows * part.oriented)


def _fitted(part: Part, key: str, array: Array, path: str, text: bool = True) -> Any:
    """One scalar for all rows, or one value a row."""
    if not _fits(part, array):
        samples = (
            f"{part.rows:,} samples" if part.oriented else f"{len(part.hrrp)}×{part.hrrp.shape[2]} profiles"
        )
        raise ZooError(
            f"{path}: {described({key: array})} does not have one value for each of the {samples}."
        )
    values = as_text(array.ravel()) if text else array.ravel()
    return values.item() if array.size == 1 else values


def _from_one_hot(part: Part, array: Array) -> Array:
    hot = array.reshape(1, -1) if part.rows == 1 else array
    if array.size == part.rows or part.rows not in hot.shape or not is_one_hot(hot):
        return array
    hot = hot if len(hot) == part.rows else hot.T
    part.one_hot = True
    return np.where(hot.sum(1) == 1, hot.argmax(1), np.nan)


def _lists_classes(key: str, array: Array, rows: int) -> bool:
    if array.dtype.kind != "U" or array.size < 2 or role(key) not in ("classes", *_LABELS):
        return False
    return (array.size != rows or role(key) == "classes") and len(np.unique(array)) == array.size


def _one_label(labels: list[tuple[str, Array]], path: str) -> tuple[str, Array]:
    """Of several variables that say the same, the one with names."""
    if len(labels) > 1:
        columns = [as_text(array.ravel()) for _, array in labels if is_vector(array)]
        require(
            all(len(other) == len(columns[0]) and same_partition(other, columns[0]) for other in columns),
            f"{path}: the labels could be {described(dict(labels))}. {settle('--label-column NAME')}",
        )
    return max(labels, key=lambda item: item[1].dtype.kind == "U")


def _named(part: Part, labels: Any, names: Array | None, path: str) -> Any:
    """Numbers replaced by the file's own list of class names."""
    if names is None:
        return labels
    part.classes = names.tolist()
    if not np.char.isdigit(labels).all() or np.isin(labels, names).all():
        return labels
    numbers = np.asarray(labels).astype(np.int64)
    from_one = numbers.min() > 0 and (numbers.max() == len(names) or part.name.suffix == ".mat")
    indices = numbers - int(from_one and not part.one_hot)
    require(indices.max() < len(names), f"{path}: label {numbers.max()} has no class name.")
    return names[indices] if indices.ndim else str(names[indices])


def _degrees(array: Array) -> Array:
    """With NaN for what is not a number."""
    if array.dtype.kind == "U":
        numbers = (number(text.rstrip("°度degDEG "), True) for text in array.flat)
        array = np.array([np.nan if value is None else value for value in numbers])
    return array if array.dtype.kind == "O" else array.real.astype(np.float64)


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
