"""What a run remembers of the samples that it learnt from, itself or through the run that it started from."""

import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from suite.data.dataset import Dataset
from suite.data.guard.seen import are_copies
from suite.data.views import Index, marks
from suite.runs.store import INHERITED, NOT_A_ZIP, Run
from zoo.errors import ZooError


class Memory(NamedTuple):
    marks: NDArray[np.uint64]
    sketches: NDArray[np.void]  # empty where only exact copies can be known
    classes: list[str]  # none, for samples that had no labels
    recorded: bool  # whether the samples lay in recordings
    data_hash: str


def memories(run: Run, exact_only: bool = False) -> list[Memory]:
    record = run.record
    sketches: Any = np.empty(0) if exact_only or record.format == 1 else run.sketches()
    recorded = bool(record.guard and record.guard.recordings)
    found = [Memory(run.seen(), sketches, record.model_classes, recorded, record.config.data_hash)]
    return found + (inherited(run.folder, exact_only) if record.init else [])


def inherited(folder: Path, exact_only: bool = False) -> list[Memory]:
    found = []
    try:
        with np.load(folder / INHERITED, allow_pickle=False) as stored:
            for number in range(len(stored) // len(Memory._fields)):
                marked, sketched, *facts = (stored[f"{name} {number}"] for name in Memory._fields)
                found.append(
                    Memory(marked, sketched[: 0 if exact_only else None], *(x.tolist() for x in facts))
                )
    except (OSError, ValueError, *NOT_A_ZIP):
        raise ZooError(
            f"{folder / INHERITED} is missing or damaged, so its first training rows are unknown."
        ) from None
    return found


def packed(known: list[Memory]) -> bytes:
    arrays = {f"{name} {n}": x for n, memory in enumerate(known) for name, x in memory._asdict().items()}
    np.savez(file := io.BytesIO(), allow_pickle=False, **arrays)
    return file.getvalue()


def learnt_from(
    known: list[Memory], dataset: Dataset, arrays: Mapping[str, NDArray[Any]]
) -> NDArray[np.bool_]:
    """Which rows were trained or chosen on, or are copies of such rows, in any of the dataset's `arrays`."""
    own, found = marks(arrays, np.arange(len(dataset))), np.zeros(len(dataset), bool)
    for memory in known:
        found |= np.isin(own, memory.marks).any(0)
        mirrored = dataset.symmetric and dataset.digest() == memory.data_hash  # as in its own split
        if len(memory.sketches) and not mirrored:
            shared = {key: x for key, x in arrays.items() if key in (memory.sketches.dtype.names or ())}
            label = class_numbers(dataset, memory.classes)[dataset.label] * bool(memory.classes)
            found |= are_copies(memory.sketches, shared, label, memory.recorded)
    return found


def class_numbers(dataset: Dataset, classes: list[str]) -> Index:
    """The place in `classes` of each of the dataset's. One that is not there gets a number past their end.

    A name matches exactly, or else in any letter case and without leading zeros, if only one does.
    """
    own, known = ([n.strip().casefold().lstrip("0") for n in names] for names in (dataset.classes, classes))
    numbers = len(classes) + np.arange(len(own))
    for place, (name, folded) in enumerate(zip(dataset.classes, own, strict=True)):
        if name in classes:
            numbers[place] = classes.index(name)
        elif known.count(folded) == 1:
            numbers[place] = known.index(folded)
    return numbers
