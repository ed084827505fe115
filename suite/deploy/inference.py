"""A trained run on new data. The model's own input step does the preprocessing, as it did in training."""

from contextlib import suppress
from os import PathLike
from typing import Any

import numpy as np
import torch

from suite.data.conform import conform
from suite.data.dataset import Dataset
from suite.data.guard.seen import are_copies
from suite.data.importing import ImportOptions, import_samples
from suite.data.loading import DataSource, data_of, is_registered, load_dataset
from suite.data.recipe import Levels, Recipe
from suite.data.samples import Samples
from suite.data.scale import levels_of
from suite.data.splits import Splitter
from suite.data.views import Index, marks
from suite.device import pick_device, working_on
from suite.errors import reported_as_failure
from suite.experiment import probabilities, score
from suite.files import DEFAULT_RESULTS
from suite.records import Record
from suite.store import Location, Predictions, Run, RunReference, Store
from suite.train.batches import Rows
from suite.trained import restore
from zoo.errors import ZooError, require
from zoo.model import Classifier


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
    model = restore(stored)
    trained, levels = _trained_on(stored.record, model)
    if isinstance(data, Samples):
        samples = data
    elif is_registered(data):
        samples = load_dataset(data)
    else:
        require(
            isinstance(data, str | PathLike), "Give data as a path or as suite.Samples(hrrp=..., points=...)."
        )
        samples = import_samples(data, options, trained)
    rows, samples = np.arange(len(samples)), _fitted(samples, stored.record, model, trained, levels, options)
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
    independent: bool = False,
    options: ImportOptions | None = None,
    device: str = "auto",
    results: Location = DEFAULT_RESULTS,
) -> dict[str, Any]:
    """Score a run on `data`, or on the test side of its `split`, matching classes by name.

    Samples that the run was trained or chosen on, and copies of them, are left out unless `all_rows` is set.
    With `independent`, only exact copies are.
    """
    stored, chosen, options = Store(results).locate(run), pick_device(device), options or ImportOptions()
    record, model = stored.record, restore(stored)
    trained, levels = _trained_on(record, model)
    dataset = _fitted(load_dataset(data, options, trained), record, model, trained, levels, options)
    own = not all_rows and split in (None, record.split) and dataset.digest() == record.config.data_hash
    if own:
        test = stored.predictions()
        rows, view, split = test.index.astype(np.int64), np.zeros(len(dataset), np.int64), record.split
        view[rows] = test.view
    elif split:
        made = Splitter(dataset, independent).split(split)
        rows, view, split = made.test, made.view, made.name
    else:
        rows, view = np.arange(len(dataset)), Splitter(dataset, independent).views()
    offered = len(rows)
    if not all_rows and not own:
        rows = rows[~_learnt_from(stored, model, dataset, independent)[rows]]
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


def _trained_on(record: Record, model: Classifier) -> tuple[Recipe, Levels | None]:
    """What the model's inputs were. A run of format 1 does not say, so its data is asked, if it is found."""
    recipe, levels = record.recipe or Recipe(), record.levels
    if record.recipe is None and model.hrrp is not None:
        with suppress(ZooError, OSError):
            dataset = data_of(record)
            recipe, levels = dataset.described(), levels_of(dataset.modalities["hrrp"])
    profiles, clouds = model.hrrp is not None, model.pc is not None
    sizes = {"cells": model.hrrp_length, "channel_count": model.channels, "points": model.num_points}
    used = {key: size if (clouds if key == "points" else profiles) else None for key, size in sizes.items()}
    return recipe.model_copy(update=used), levels


def _fitted[New: Samples](
    samples: New,
    record: Record,
    model: Classifier,
    trained: Recipe,
    levels: Levels | None,
    options: ImportOptions,
) -> New:
    needed = {"range profiles": (model.hrrp, samples.hrrp), "point clouds": (model.pc, samples.points)}
    for what, (encoder, values) in needed.items():
        lacking = encoder is not None and values is None and not model.takes_one_alone
        require(not lacking, f"{samples.name} has no {what}, which {record.model} needs.")
    if trained.cells and not trained.scale and samples.hrrp is not None:  # all that is known is the sign
        require(
            samples.signed == record.provenance.signed_profiles or options.scale == "unknown",
            f"Only one of {samples.name} and {record.data} holds negative values. Is it in dB? Convert it, or "
            "pass --scale unknown to take the values as they are.",
        )
    return conform(samples, trained, levels, options.stated())


def _learnt_from(run: Run, model: Classifier, dataset: Dataset, exact_only: bool) -> np.ndarray:
    arrays = model.inputs_from(dataset.modalities)
    seen = np.isin(marks(arrays, np.arange(len(dataset))), run.seen()).any(0)
    mirrored = dataset.symmetric and dataset.digest() == run.record.config.data_hash  # as in its own split
    if exact_only or mirrored or run.record.format == 1:
        return seen
    recorded = bool(run.record.guard and run.record.guard.recordings)
    # Classes that the run does not know get numbers of their own. They are refused if any row is scored.
    known = [_number_of(name, model.classes) for name in dataset.classes]
    numbers = np.array([len(model.classes) + n if own is None else own for n, own in enumerate(known)])
    return seen | are_copies(run.sketches(), arrays, numbers[dataset.label], recorded)


def _probabilities(model: Classifier, samples: Samples, rows: Index, device: torch.device) -> Any:
    with reported_as_failure(), working_on(device):
        return probabilities(
            model.to(device), Rows(model.inputs_from(samples.modalities), rows, device)
        ).numpy()


def _matched_labels(dataset: Dataset, rows: Index, classes: list[str]) -> Index:
    """The labels of `rows` as the model numbers them."""
    numbers = np.zeros(len(dataset.classes), np.int64)
    for own in np.unique(dataset.label[rows]):
        number = _number_of(name := dataset.classes[own], classes)
        require(
            number is not None,
            f"The class '{name}' of {dataset.name} is not one that the run knows: {', '.join(classes)}. "
            "Rename or remove it.",
        )
        numbers[own] = number
    return numbers[dataset.label[rows]]


def _number_of(name: str, classes: list[str]) -> int | None:
    """A name matches exactly, or else in any letter case and without leading zeros."""
    own, *folded = (each.strip().casefold().lstrip("0") for each in (name, *classes))
    return classes.index(name) if name in classes else folded.index(own) if folded.count(own) == 1 else None
