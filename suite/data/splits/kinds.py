"""The kinds of split. One is a function of the data, registered as kind "split".

It returns each row's side: 0 to train, 1 to validate, 2 to test and 3 for none, with a line of them for each
fold if there are several. The leak guard then holds on those sides. A kind that needs what the guard found
returns a `Rule`, and one that names `argument` is given the text after its colon as it was typed.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from suite.data.columns import rows_where
from suite.data.dataset import Dataset
from suite.data.guard import Ties
from suite.data.splits.folds import k_folds
from suite.data.splits.sides import HELD_OUT, TEST, TRAIN, UNUSED, Sides, stratified, with_validation
from zoo.errors import require
from zoo.plugins import BUILT_IN
from zoo.registry import Entry, lookup, names
from zoo.specs import Spec, option_defaults, resolve

MAX_FOLDS = 100


class Rule(NamedTuple):
    name: str  # the spec in its one spelling
    sides: Callable[[Ties], Sides]
    stated: Sides | None = None  # sides that take no account of recordings, and so may scatter one


def by_angle(dataset: Dataset, argument: str = "") -> Rule:
    """Each block of aspect gives five ninths to training, two to validation and two to the test."""
    try:
        block = float(f"{float(argument):g}")
    except ValueError:
        block = math.nan
    require(
        0 < block <= 360,
        f"The split 'angle:{argument}' needs a block size of up to 360 degrees, as in angle:9.",
    )
    require(dataset.aspect_deg is not None, f"{dataset.name} has no aspect angles: use --split random.")
    aspect = np.asarray(dataset.aspect_deg)
    aspect = np.where((aspect < 0) | (aspect > 360), aspect % 360, aspect)
    # Rounding keeps an angle that lies on a boundary there, even if it was stored in float32.
    ninths = np.ceil(np.round(aspect * 9 / block, 4)).astype(np.int64)
    sides = np.digitize(np.where(ninths == 0, 0, (ninths - 1) % 9), [5, 7]).astype(np.int8)
    return Rule(f"angle:{block:g}", lambda _: sides, sides)


def at_random(dataset: Dataset) -> Rule:
    rows = np.arange(len(dataset))
    return Rule("random", lambda ties: stratified(dataset, rows, ties.view, ties.recordings, HELD_OUT))


def as_given(dataset: Dataset) -> Rule:
    require(dataset.split is not None, f"{dataset.name} has no split of its own: leave out --split.")
    return Rule(
        "given", lambda ties: with_validation(dataset, np.asarray(dataset.split), ties), dataset.split
    )


def in_folds(dataset: Dataset, argument: str = "") -> Rule:
    count = int(argument) if argument.isdecimal() else 0
    require(
        2 <= count <= MAX_FOLDS, f"The split 'kfold:{argument}' needs 2 to {MAX_FOLDS} folds, as in kfold:5."
    )
    return Rule(f"kfold:{count}", lambda ties: k_folds(dataset, ties, count))


def by_column(dataset: Dataset, argument: str = "") -> Rule:
    """The test side is just those rows. A row of another value that is a copy of one, or shares its group,
    is on no side."""
    column, equals, wanted = (part.strip() for part in argument.partition("="))
    require(equals and wanted, "Write this split as by:COLUMN=VALUE, as in by:elevation=15 or by:snr=0..10.")
    spelling, tested = rows_where(dataset, column, wanted)

    def stated(view: Any) -> Sides:
        return np.where(tested, TEST, np.where(np.isin(view, view[tested]), UNUSED, TRAIN)).astype(np.int8)

    groups = np.arange(len(dataset)) if dataset.group is None else dataset.group
    return Rule(
        f"by:{spelling}", lambda ties: with_validation(dataset, stated(ties.view), ties), stated(groups)
    )


def entry_of(spec: str) -> Entry:
    require(
        isinstance(spec, str), f"Give the split as text, such as 'kfold:5', not as {type(spec).__name__}."
    )
    name = spec.partition(":")[0].strip()
    return lookup("split", name if name in names("split") else name.lower())


def rule_for(dataset: Dataset, text: str) -> Rule:
    entry, argument = entry_of(text), text.partition(":")[2].strip()
    if "argument" in option_defaults(entry):
        spec, name = Spec(entry, {"argument": argument}), f"{entry.name}:{argument}".rstrip(":")
    else:
        name = str(spec := resolve("split", f"{entry.name}:{argument}"))
    made = spec.build(dataset=dataset)
    if isinstance(made, Rule):
        return made
    sides = np.asarray(made)
    require(
        sides.ndim in (1, 2) and sides.shape[-1] == len(dataset) and np.isin(sides, range(4)).all(),
        f"The {entry} must give 0, 1, 2 or 3 for each of the {len(dataset):,} rows.",
    )
    lines = np.atleast_2d(sides.astype(np.int8))
    return Rule(name, lambda ties: np.array([with_validation(dataset, each, ties) for each in lines]), lines)


def is_built_in(spec: str) -> bool:
    return entry_of(spec).owner == BUILT_IN
