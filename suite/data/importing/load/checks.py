"""What makes labels unfit for training."""

from collections.abc import Callable

import numpy as np

from suite.data.dataset import Dataset
from suite.data.importing.arrays import Array
from suite.data.importing.files import Files
from suite.data.importing.notes import listing, stop
from suite.data.views import equal_rows, pair_codes
from zoo.errors import ZooError


def mislabelled(problem: str) -> ZooError:
    ways = ("--label-column COLUMN", "--pattern '{class}_*'", "--pattern '{class}'")
    return stop(f"{problem} Are the labels elsewhere?", *ways)


def check_classes(path: str, label: Array, classes: list[str], where: Callable[[int], str]) -> None:
    """Refuse what no model can be trained and tested on."""
    if len(classes) == 1:
        raise mislabelled(f"{path} has only one class, '{classes[0]}'.")
    if len(lone := np.flatnonzero(np.bincount(label) == 1)):
        problem = f"{where(label.tolist().index(lone[0]))} is the only sample of class '{classes[lone[0]]}'"
        others = f" {len(lone):,} of {len(classes):,} classes are so." * (len(lone) > 1)
        raise mislabelled(f"{problem}, too few to train and test on.{others} Add samples or remove it.")


def check_sides(dataset: Dataset) -> None:
    """Each class of a stated split needs training rows."""
    trained = dataset.label if dataset.split is None else dataset.label[dataset.split == 0]
    if len(trained) and (lacking := np.delete(dataset.classes, trained).tolist()):
        problem = f"{dataset.name}: no training sample has the class {listing(lacking)}."
        raise stop(f"{problem} Do the files name or number their classes differently?")


def without_conflicts(files: Files, dataset: Dataset) -> Dataset:
    """A sample in several classes is a stop, unless the recipe drops such samples."""
    equal = [equal_rows(values) for values in dataset.modalities.values()]
    _, first, same = np.unique(pair_codes(equal[0], equal[-1]), return_index=True, return_inverse=True)
    rows, source = np.flatnonzero(dataset.label != dataset.label[first[same]]), np.asarray(dataset.source)
    if len(first) == 1:  # leaving them out would settle nothing
        files.note("Every sample is the same, so no model can tell the classes apart.")
        return dataset
    pairs = [f"{source[first[same[row]]]} = {source[row]}" for row in rows.tolist()]
    if pairs and not files.recipe.drop_conflicts:
        problem = f"{files.path} has the same sample in different classes: {listing(pairs)}."
        raise stop(f"{problem} Correct the labels, or leave all these samples out.", "--drop-conflicts")
    files.note("Left out, as the same sample in different classes", pairs)
    return dataset.subset(~np.isin(same, same[rows])) if pairs else dataset
