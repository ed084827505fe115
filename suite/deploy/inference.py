"""A trained run on new data. The model's own input step does the preprocessing, as it did in training."""

from os import PathLike
from typing import Any

import numpy as np

from suite.data.columns import column_of
from suite.data.dataset import Dataset
from suite.data.importing import ImportOptions
from suite.data.loading import DataSource
from suite.data.samples import Samples
from suite.data.splits import Splitter
from suite.data.views import Index
from suite.deploy.new_data import answers, class_numbers, learnt_from, read_labelled, read_samples
from suite.measure.breakdown import Columns, bin_scores, binned, column_names
from suite.runs.locations import data_of
from suite.runs.store import Predictions, RunReference, Store
from suite.runs.test import score
from suite.runs.trained import restore
from suite.runtime.device import pick_device
from suite.runtime.files import DEFAULT_RESULTS, Location
from suite.runtime.progress import console
from zoo.errors import require


def predict(
    run: RunReference,
    data: Location | Samples,
    *,
    options: ImportOptions | None = None,
    device: str = "auto",
    results: Location = DEFAULT_RESULTS,
) -> list[dict[str, Any]]:
    """For each sample of `data`, in order: its source, its class and every class's probability."""
    stored, chosen, options = Store(results).locate(run), pick_device(device), options or ImportOptions()
    require(
        isinstance(data, str | PathLike | Samples),
        "Give data as a path or as suite.Samples(hrrp=..., points=...).",
    )
    model = restore(stored)
    samples = read_samples(stored, model, data, options)
    rows = np.arange(len(samples))
    found = answers(model, samples, rows, chosen)
    sources = rows.astype(str) if samples.source is None else samples.source
    return [
        {
            "source": source,
            "class": model.classes[best],
            "probabilities": dict(zip(model.classes, row, strict=True)),
        }
        for source, best, row in zip(sources.tolist(), found.argmax(1).tolist(), found.tolist(), strict=True)
    ]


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
        test = stored.predictions()
        rows, view, split = test.index.astype(np.int64), np.zeros(len(dataset), np.int64), record.split
        view[rows] = test.view
        if record.format == 1 and not independent and Splitter(dataset).leaked(split):
            console.print(
                f"Warning: the split of run {record.id} parted copies or a recording, so this score is too "
                "high. `zoo bench` now makes a safe split.",
                soft_wrap=True,
            )
    elif split:
        made = Splitter(dataset, independent).split(split)
        rows, view, split = made.test, made.view, made.name
    else:
        rows, view = np.arange(len(dataset)), Splitter(dataset, independent).views()
    offered, label = len(rows), _matched_labels(dataset, rows, model.classes)
    # Binned before any row is left out, so that runs that learnt from different rows get the same edges.
    bins = {name: binned(name, values[rows]) for name, values in columns.items()}
    if not all_rows and not own:
        fresh = ~learnt_from(stored, model, dataset, independent)[rows]
        rows, bins = rows[fresh], {name: column.of_rows(fresh) for name, column in bins.items()}
        require(
            len(rows),
            f"Run {record.id} learnt from every sample of {dataset.name}, or from copies of them. --all "
            "scores them anyway, and --independent leaves out exact copies only.",
        )
    predictions = Predictions(rows, label[rows], view[rows], answers(model, dataset, rows, chosen))
    described = {"run": record.id, "model": record.model.model_dump(), "data": dataset.name, "split": split}
    scored = predictions.label, predictions.predicted, predictions.view
    broken_down = {
        name: [each.model_dump(mode="json") for each in bin_scores(column, *scored)]
        for name, column in bins.items()
    }
    return (
        described
        | {"samples": len(rows), "left_out": offered - len(rows)}
        | score(predictions, model.classes)
        | ({"by": broken_down} if broken_down else {})
    )


def _matched_labels(dataset: Dataset, rows: Index, classes: list[str]) -> Index:
    """The dataset's labels as the model numbers them. It must know those of `rows`."""
    label = class_numbers(dataset, classes)[dataset.label]
    last = rows[label[rows].argmax()]
    require(
        label[last] < len(classes),
        f"The class '{dataset.classes[dataset.label[last]]}' of {dataset.name} is not one "
        f"that the run knows: {', '.join(classes)}. Rename or remove it.",
    )
    return label
