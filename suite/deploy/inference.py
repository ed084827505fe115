"""A trained run on new data. The model's own input step does the preprocessing, as it did in training."""

from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from suite.data.dataset import Dataset, Samples
from suite.data.loading import DataSource, is_registered, load_dataset
from suite.data.splits import make_split, resampling_views
from suite.data.views import marks
from suite.device import pick_device, working_on
from suite.errors import reported_as_failure
from suite.experiment import probabilities, score
from suite.files import DEFAULT_RESULTS
from suite.progress import console
from suite.records import Record
from suite.store import Location, Predictions, RunReference, Store
from suite.train.batches import Rows
from suite.trained import restore
from zoo.errors import require
from zoo.model import Classifier

if TYPE_CHECKING:
    from suite.data.importing import ImportOptions


def predict(
    run: RunReference,
    data: Location | Samples,
    *,
    options: "ImportOptions | None" = None,
    device: str = "auto",
    results: Location = DEFAULT_RESULTS,
) -> list[dict[str, Any]]:
    """For each sample of `data`, in order: its source, its class and every class's probability."""
    stored, chosen = Store(results).locate(run), pick_device(device)
    model = restore(stored)
    if isinstance(data, Samples):
        samples = data
    elif is_registered(data):
        samples = load_dataset(data)
    else:
        from suite.data.importing import ImportOptions, import_samples

        require(
            isinstance(data, str | PathLike), "Give data as a path or as suite.Samples(hrrp=..., points=...)."
        )
        samples = import_samples(data, options or ImportOptions(), **_sizes(model))
    rows = np.arange(len(samples))
    _check_fit(model, stored.record, samples)
    found = _probabilities(model, samples, rows, chosen)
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
    data: DataSource,
    *,
    split: str | None = None,
    all_rows: bool = False,
    options: "ImportOptions | None" = None,
    device: str = "auto",
    results: Location = DEFAULT_RESULTS,
) -> dict[str, Any]:
    """Score a run on `data`, or on the test side of its `split`, matching classes by name.

    Samples that the run was trained or chosen on are left out, unless `all_rows` is set.
    """
    stored, chosen = Store(results).locate(run), pick_device(device)
    record, model = stored.record, restore(stored)
    dataset = load_dataset(data, options, **_sizes(model))
    _check_fit(model, record, dataset)
    own = not all_rows and dataset.digest() == record.config.data_hash
    if own or split:
        made = make_split(dataset, split or record.split)
        rows, view, split = made.test, made.view, made.name
    else:
        rows, view = np.arange(len(dataset)), resampling_views(dataset)
    offered = len(rows)
    if not all_rows and not (own and split == record.split):
        rows = rows[~np.isin(marks(model.inputs_from(dataset.modalities), rows), stored.seen()).any(0)]
        require(
            len(rows),
            f"Run {record.id} learnt from every sample of {dataset.name}. --all scores them anyway.",
        )
    label = _matched_labels(dataset, rows, model.classes)
    predictions = Predictions(rows, label, view[rows], _probabilities(model, dataset, rows, chosen))
    described = {"run": record.id, "model": record.model.model_dump(), "data": dataset.name, "split": split}
    return (
        described
        | {"samples": len(rows), "left_out": offered - len(rows)}
        | score(predictions, model.classes)
    )


def _sizes(model: Classifier) -> dict[str, int]:
    sizes = {"cells": model.hrrp_length, "channels": model.channels} if model.hrrp is not None else {}
    return sizes | ({"points": model.num_points} if model.pc is not None else {})


def _check_fit(model: Classifier, record: Record, samples: Samples) -> None:
    if model.hrrp is not None and (samples.hrrp is not None or not model.takes_one_alone):
        require(
            samples.hrrp is not None, f"{samples.name} has no range profiles, which {record.model} needs."
        )
        shape, needed = samples.modalities["hrrp"].shape[1:], (model.channels, model.hrrp_length)
        require(
            shape == needed,
            f"{samples.name} has (channels, cells) {shape}, but the run was trained on {needed}.",
        )
        if samples.signed != record.provenance.signed_profiles:
            with_negatives, without = (samples.name, record.data)[:: 1 if samples.signed else -1]
            console.print(
                f"Warning: {with_negatives} holds negative values and {without} does not. Is one in dB?"
            )
    require(
        model.pc is None or samples.points is not None or model.takes_one_alone,
        f"{samples.name} has no point clouds, which {record.model} needs.",
    )


def _probabilities(model: Classifier, samples: Samples, rows: Any, device: torch.device) -> Any:
    with reported_as_failure(), working_on(device):
        return probabilities(
            model.to(device), Rows(model.inputs_from(samples.modalities), rows, device)
        ).numpy()


def _matched_labels(dataset: Dataset, rows: Any, classes: list[str]) -> Any:
    """The labels of `rows` as the model numbers them. A name matches exactly, or else in any letter case."""
    numbers, folded = np.zeros(len(dataset.classes), np.int64), [name.strip().casefold() for name in classes]
    for number in np.unique(dataset.label[rows]):
        name = dataset.classes[number]
        require(
            name in classes or folded.count(name.strip().casefold()) == 1,
            f"The class '{name}' of {dataset.name} is not one that the run knows: {', '.join(classes)}. "
            "Rename or remove it.",
        )
        numbers[number] = classes.index(name) if name in classes else folded.index(name.strip().casefold())
    return numbers[dataset.label[rows]]
