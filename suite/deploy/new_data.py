"""Data for a trained run: read afresh, brought to what the run was trained on, and checked against it."""

from contextlib import suppress

import numpy as np
import torch
from numpy.typing import NDArray

from suite.data.conform import conform
from suite.data.dataset import Dataset
from suite.data.guard.seen import holds_all
from suite.data.importing import ImportOptions, import_samples
from suite.data.loading import DataSource, is_registered, load_dataset
from suite.data.recipe import Levels, Recipe
from suite.data.samples import Samples
from suite.data.scale import levels_of
from suite.data.views import Index
from suite.runs.locations import data_of
from suite.runs.memory import class_numbers
from suite.runs.store import Run
from suite.runs.test import probabilities
from suite.runtime.device import working_on
from suite.runtime.errors import reported_as_failure
from suite.runtime.files import Location
from suite.train.batches import Rows, rows_of
from zoo.errors import ZooError, require
from zoo.model import Classifier


def read_samples(run: Run, model: Classifier, data: Location | Samples, options: ImportOptions) -> Samples:
    trained, levels = _trained_on(run, model)
    if not isinstance(data, Samples):
        placed = bool(model.frames) or "aspect" in model.input_shapes
        data = load_dataset(data) if is_registered(data) else import_samples(data, options, trained, placed)
    return _fitted(data, run, model, trained, levels, options)


def read_labelled(run: Run, model: Classifier, data: DataSource, options: ImportOptions) -> Dataset:
    trained, levels = _trained_on(run, model)
    return _fitted(load_dataset(data, options, trained), run, model, trained, levels, options)


def read_own(
    run: Run, model: Classifier, data: DataSource | None, options: ImportOptions, device: torch.device
) -> Dataset:
    """The run's own data, from where it was last seen or from `data`, which may be in another format."""
    if data is None:
        return data_of(run.record)
    dataset, record = read_labelled(run, model, data, options), run.record
    if dataset.digest() == record.config.data_hash:
        return dataset
    test, arrays, described = (
        run.predictions().known,
        model.inputs_from(dataset.modalities),
        dataset.described(),
    )
    rows, recipe = test.index.astype(np.int64), record.recipe
    require(
        recipe
        and (bool(recipe.cells), bool(recipe.points)) == (bool(described.cells), bool(described.points))
        and rows.max() < len(dataset)
        and (class_numbers(dataset, model.classes)[dataset.label[rows]] == test.label).all()
        and holds_all(run.sketches(), arrays)
        and np.quantile(
            np.abs(answers(model, inputs_for(run, model, dataset, rows, device)) - test.probability).max(1),
            0.98,
        )
        < 0.02,
        f"{dataset.name} is not the data that the run was made on, or has changed. Give the data of run "
        f"{record.id} with --data, in any format but with its rows in the same order.",
    )
    return dataset


def inputs_for(run: Run, model: Classifier, samples: Samples, rows: Index, device: torch.device) -> Rows:
    """As the run was tested: in windows, and with its error in the aspect."""
    return rows_of(samples, model.input_shapes, rows, device, model.frames, run.record.config.aspect_error)


def answers(model: Classifier, inputs: Rows) -> NDArray[np.float32]:
    """Each class's probability."""
    with reported_as_failure(), working_on(inputs.device):
        return probabilities(model.to(inputs.device), inputs).numpy()


def check_own_test(run: Run, what: str) -> None:
    require(
        not run.record.trained_on,
        f"Run {run.record.id} was tested on other classes than its model answers with, so {what}. To use its "
        "encoder on them, bench with --init.",
    )


def _trained_on(run: Run, model: Classifier) -> tuple[Recipe, Levels | None]:
    """What the model's inputs were. A run of format 1 does not say, so its data is asked, if it is found."""
    recipe, levels = run.record.recipe or Recipe(), run.record.levels
    if run.record.recipe is None and model.hrrp is not None:
        with suppress(ZooError, OSError):
            dataset = data_of(run.record)
            recipe, levels = dataset.described(), levels_of(dataset.modalities["hrrp"])
    profiles, clouds = model.hrrp is not None, model.pc is not None
    sizes = {"cells": model.hrrp_length, "channel_count": model.channels, "points": model.num_points}
    used = {key: size if (clouds if key == "points" else profiles) else None for key, size in sizes.items()}
    return recipe.model_copy(update=used), levels


def _fitted[New: Samples](
    samples: New, run: Run, model: Classifier, trained: Recipe, levels: Levels | None, options: ImportOptions
) -> New:
    record = run.record
    needed = {"range profiles": (model.hrrp, samples.hrrp), "point clouds": (model.pc, samples.points)}
    for what, (encoder, values) in needed.items():
        lacking = encoder is not None and values is None and not model.takes_one_alone
        require(not lacking, f"{samples.name} has no {what}, which {record.model} needs.")
    if model.input.takes_phase and samples.hrrp is not None:
        require(samples.hrrp.dtype.kind == "c", f"{samples.name} has no phase, which {record.name} needs.")
    if trained.cells and not trained.scale and samples.hrrp is not None:  # all that is known is the sign
        require(
            samples.signed == record.provenance.signed_profiles or options.scale == "unknown",
            f"Only one of {samples.name} and {record.data} holds negative values. Is it in dB? Convert it, "
            "or pass --scale unknown to take the values as they are.",
        )
    return conform(samples, trained, levels, options.stated())
