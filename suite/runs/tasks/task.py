"""Closed-set classification, and the steps that another task may replace."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from suite.data.dataset import Dataset
from suite.data.splits import Split
from suite.data.views import Index
from suite.runs.predictions import Predictions
from suite.runs.test import probabilities
from suite.train.batches import Labelled, Rows
from zoo.errors import require, unknown
from zoo.model import Classifier


@dataclass(frozen=True)
class Material:
    """What a task may test on."""

    dataset: Dataset
    split: Split
    label: Index  # of every row, as the model numbers its classes, or -1 for one that it does not know
    take: Callable[[Index], Rows]  # the model's inputs for some rows


@dataclass(frozen=True)
class Tested:
    """What a task's test returns."""

    predictions: Predictions
    classes: list[str]  # those that the predictions choose between
    findings: dict[str, Any] = field(default_factory=dict)  # plain numbers and text, for the record


class Task:
    """A registered task is a subclass, whose constructor's arguments are its options."""

    ranked_by = "accuracy"  # or one of its predictions' `shares`

    def held_out(self, classes: list[str]) -> list[str]:
        """The classes that training and validation must not see."""
        return []

    def check(self, material: Material) -> None:
        """Raise `zoo.ZooError`, before training, if the test could not be made."""

    def equip(self, model: Classifier) -> None:
        """Give a new model what the task stores with it, or refuse the model."""

    def calibrate(self, model: Classifier, training: Labelled, validation: Labelled) -> None:
        """The last step of fitting, which sees no test row either."""

    def test(self, model: Classifier, material: Material) -> Tested:
        """Score the test side, once. By default that is plain classification."""
        rows = material.split.test
        found = probabilities(model, material.take(rows)).numpy()
        return Tested(
            Predictions(rows, material.label[rows], material.split.view[rows], found), model.classes
        )


def classes_named(text: str, classes: list[str]) -> list[str]:
    """Those that `text` joins by +, in the data's order. A name may hold a + itself, or differ in letter
    case."""
    folded = [name.casefold() for name in classes]
    known = {fold: name for fold, name in zip(folded, classes, strict=True) if folded.count(fold) == 1}
    pieces, found = text.split("+"), set[str]()
    while pieces:
        for count in range(len(pieces), 0, -1):
            typed = "+".join(pieces[:count]).strip()
            if name := typed if typed in classes else known.get(typed.casefold()):
                break
        else:
            raise unknown("class", typed, classes)
        require(name not in found, f"The class '{name}' is named twice in '{text}'.")
        pieces, found = pieces[count:], found | {name}
    return [name for name in classes if name in found]


def numbered(dataset: Dataset, classes: list[str]) -> Index:
    """Each row's class as its place in `classes`, or -1."""
    places = {name: place for place, name in enumerate(classes)}
    return np.array([places.get(name, -1) for name in dataset.classes])[dataset.label]
