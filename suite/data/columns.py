"""The columns of a dataset, by which it can be split and its scores broken down."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suite.data.dataset import Dataset
from zoo.errors import ZooError, require


def column_of(dataset: Dataset, name: str) -> NDArray[Any]:
    """A `meta` column, or `aspect_deg`."""
    return _columns(dataset)[_spelling(dataset, name)]


def rows_where(dataset: Dataset, name: str, wanted: str) -> tuple[str, NDArray[np.bool_]]:
    """The condition in its one spelling, and the rows that meet it.

    `wanted` is a value, a range LOW..HIGH with both ends, or several of those joined by +.
    """
    values, found = column_of(dataset, name), {}
    is_text = values.dtype.kind in "Ub"
    if is_text:
        values = np.char.strip(values.astype(str))
    for item in [wanted] if is_text and wanted in values else re.split(r"(?<!\de)\+", wanted):
        spelling, rows = (_text_rows if is_text else _number_rows)(values, item.strip())
        if not rows.any():
            known, form = np.unique(values).tolist(), "g" if values.dtype.kind == "f" else ""
            has = (
                ", ".join(map(str, known))
                if len(known) <= 12
                else f"from {known[0]:{form}} to {known[-1]:{form}}"
            )
            raise ZooError(f"No row of {dataset.name} has {name} = {item.strip()}. Its values are {has}.")
        found[spelling] = rows
    return f"{_spelling(dataset, name)}={'+'.join(sorted(found))}", np.logical_or.reduce([*found.values()])


def _text_rows(values: NDArray[Any], item: str) -> tuple[str, NDArray[np.bool_]]:
    if item not in values and ".." in item:  # as dates are
        low, _, high = item.partition("..")
        return item, (low <= values) & (values.astype(f"U{len(high)}") <= high)
    rows = values == item if item in values else np.char.lower(values) == item.lower()
    return str(values[rows.argmax()]), rows


def _number_rows(values: NDArray[Any], item: str) -> tuple[str, NDArray[np.bool_]]:
    try:
        ends = [float(end) for end in item.split("..", 1)]
    except ValueError:
        return item, np.zeros(len(values), bool)
    # A number that went through single precision, as 0.1 does, is still the number that was typed.
    at_an_end = np.isin(values, [*ends, *np.array(ends, np.float32)] if values.dtype.kind == "f" else ends)
    return "..".join(f"{end:.15g}" for end in ends), at_an_end | ((ends[0] <= values) & (values <= ends[-1]))


def _columns(dataset: Dataset) -> dict[str, NDArray[Any]]:
    return ({} if dataset.aspect_deg is None else {"aspect_deg": dataset.aspect_deg}) | dataset.meta


def _spelling(dataset: Dataset, name: str) -> str:
    columns = _columns(dataset)
    alike = [name] if name in columns else [key for key in columns if key.lower() == name.lower()]
    known = ", ".join(map(repr, columns)) or "none, as it has no `meta` and no aspects"
    require(len(alike) == 1, f"{dataset.name} has no column {name!r}. Its columns are: {known}.")
    return alike[0]
