"""A trained run scored on labelled data, without the samples that it learnt from."""

from functools import partial
from typing import Any

import numpy as np

from suite.data.columns import column_of
from suite.data.dataset import Dataset
from suite.data.importing import ImportOptions
from suite.data.loading import DataSource
from suite.data.recipe import Guard
from suite.data.splits import Split, Splitter
from suite.data.views import Index
from suite.data.windows import rows_within, window_ends
from suite.deploy.new_data import check_own_test, inputs_for, read_labelled
from suite.measure.breakdown import Columns, bin_scores, binned, column_names
from suite.runs.fit import task_of
from suite.runs.locations import data_of
from suite.runs.memory import class_numbers, learnt_from, memories
from suite.runs.scoring import score
from suite.runs.store import RunReference, Store
from suite.runs.tasks.task import Material, Task
from suite.runs.trained import restore, task_spec
from suite.runtime.device import pick_device, working_on
from suite.runtime.errors import reported_as_failure
from suite.runtime.files import DEFAULT_RESULTS, Location
from suite.runtime.progress import console
from zoo.errors import require
from zoo.model import Classifier


def evaluate(
    run: RunReference,
    data: DataSource | None = None,
    *,
    by: Columns = None,
    split: str | None = None,
    all_rows: bool = False,
    independent: bool = False,
    options: ImportOptions | None = None,
    device: str = "auto",
    results: Location = DEFAULT_RESULTS,
) -> dict[str, Any]:
    """Score a run on `data`, or on the test side of its `split`, matching classes by name.

    Samples that the run was trained or chosen on, and copies of them, are left out unless `all_rows` is set.
    With `independent`, only exact copies are. Without `data`, it is the run's own. `by` names `meta` columns,
    or `aspect_deg`, to break the accuracy down by.
    """
    stored, chosen, options = Store(results).locate(run), pick_device(device), options or ImportOptions()
    record, model = stored.record, restore(stored)
    dataset = read_labelled(stored, model, data_of(record) if data is None else data, options)
    columns = {name: column_of(dataset, name) for name in column_names(by)}
    own = not all_rows and split in (None, record.split) and dataset.digest() == record.config.data_hash
    if own:
        check_own_test(stored, "its record is its score")
        test = stored.predictions()
        rows, view, split = test.index.astype(np.int64), np.zeros(len(dataset), np.int64), record.split
        view[rows] = test.view
        if record.format == 1 and not independent and Splitter(dataset).leaked(split):
            console.print(
                f"Warning: the split of run {record.id} parted copies or a recording, so this score is too "
                "high. `zoo bench` now makes a safe split.",
                soft_wrap=True,
            )
    else:
        rows, view, split = _test_rows(dataset, split, independent, model.frames)
    offered, label = len(rows), _matched_labels(dataset, rows, model)
    # Binned before any row is left out, so that runs that learnt from different rows get the same edges.
    bins = {name: binned(name, values[rows]) for name, values in columns.items()}
    if not all_rows and not own:
        seen = learnt_from(memories(stored, independent), dataset, model.inputs_from(dataset.modalities))
        fresh = ~seen[rows_within(dataset, rows, model.frames)].reshape(len(rows), -1).any(1)
        rows, bins = rows[fresh], {name: column.of_rows(fresh) for name, column in bins.items()}
        require(
            len(rows),
            f"Run {record.id} learnt from every sample of {dataset.name}, or from copies of them. --all "
            "scores them anyway, and --independent leaves out exact copies only.",
        )
    known = label[rows] >= 0
    require(
        known.any(),
        f"{dataset.name} has no class that run {record.id} knows. `zoo predict` can call them unknown.",
    )
    task = Task() if known.all() else task_of(task_spec(record))
    take = partial(inputs_for, stored, model, dataset, device=chosen)
    side = Split(
        split or "", rows[:0], rows[:0], rows, view, 0, Guard(copies=0, recordings=0, recorded=0), None
    )
    with reported_as_failure(), working_on(chosen):
        tested = task.test(model.to(chosen), Material(dataset, side, label, take))
    described = {"run": record.id, "model": record.model.model_dump(), "data": dataset.name, "split": split}
    closed = tested.predictions.known
    broken_down = {
        name: [
            each.model_dump(mode="json")
            for each in bin_scores(column.of_rows(known), closed.label, closed.predicted, closed.view)
        ]
        for name, column in bins.items()
    }
    return (
        described
        | {"samples": len(rows), "left_out": offered - len(rows)}
        | score(tested.predictions, model.classes)
        | {key: value for key, value in (("findings", tested.findings), ("by", broken_down)) if value}
    )


def _test_rows(
    dataset: Dataset, split: str | None, independent: bool, frames: int | None
) -> tuple[Index, Index, str | None]:
    """The rows to score, the view of every row, and the split's name."""
    splitter = Splitter(dataset, independent)
    if split:
        made = splitter.split(split)
        require(not made.fold, f"{made.name} tests every row. To score them all, leave out --split.")
        rows, view, split = made.test, made.view, made.name
    else:
        rows, view = np.arange(len(dataset)), splitter.views()
    if frames:
        rows = window_ends(dataset, rows, frames, False, dataset.label)
        require(
            len(rows), f"No recording of {dataset.name} has the {frames} rows that this run takes at once."
        )
    return rows, view, split


def _matched_labels(dataset: Dataset, rows: Index, model: Classifier) -> Index:
    """The dataset's labels as the model numbers them. Only an open-set model may meet others, which get
    -1."""
    classes = model.classes
    label = class_numbers(dataset, classes)[dataset.label]
    last = rows[label[rows].argmax()]
    require(
        label[last] < len(classes) or model.novelty is not None,
        f"The class '{dataset.classes[dataset.label[last]]}' of {dataset.name} is not one "
        f"that the run knows: {', '.join(classes)}. Rename or remove it.",
    )
    return np.where(label < len(classes), label, -1)
