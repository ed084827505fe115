"""A trained run on new data. The model's own input step does the preprocessing, as it did in training."""

from os import PathLike
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from suite.data.dataset import Dataset
from suite.data.importing import ImportOptions
from suite.data.samples import Samples
from suite.data.views import Index
from suite.data.windows import window_ends
from suite.deploy.new_data import answers, read_samples
from suite.runs.locations import data_of
from suite.runs.store import Run, RunReference, Store
from suite.runs.tasks.open_set import UNKNOWN, novelty_of
from suite.runs.test import features_and_logits
from suite.runs.trained import restore
from suite.runtime.device import pick_device, working_on
from suite.runtime.errors import reported_as_failure
from suite.runtime.files import DEFAULT_RESULTS, Location
from suite.runtime.progress import console
from suite.train.batches import Rows, rows_of
from zoo.errors import require
from zoo.model import Classifier


def predict(
    run: RunReference,
    data: Location | Samples,
    *,
    options: ImportOptions | None = None,
    device: str = "auto",
    results: Location = DEFAULT_RESULTS,
) -> list[dict[str, Any]]:
    """For each sample of `data`, in order: its source, its class and every class's probability.

    An open-set run adds `novelty`, and may answer "unknown". A temporal run answers for each row that ends a
    window.
    """
    stored, chosen = Store(results).locate(run), pick_device(device)
    model = restore(stored).to(chosen)
    samples = _samples(stored, model, data, options)
    rows, inputs = _all_inputs(model, samples, chosen)
    with reported_as_failure(), working_on(chosen):
        found, novelty = (
            (answers(model, inputs), None) if model.novelty is None else novelty_of(model, inputs)
        )
    named = [
        {
            "source": source,
            "class": model.classes[best],
            "probabilities": dict(zip(model.classes, row, strict=True)),
        }
        for source, best, row in zip(
            _sources(samples, rows).tolist(), found.argmax(1).tolist(), found.tolist(), strict=True
        )
    ]
    if novelty is not None and model.novelty is not None:
        threshold = float(model.novelty.threshold)
        for answer, strangeness in zip(named, novelty.tolist(), strict=True):
            answer |= {"novelty": strangeness} | ({"class": UNKNOWN} if strangeness > threshold else {})
    return named


def embed(
    run: RunReference,
    data: Location | Samples | None = None,
    *,
    options: ImportOptions | None = None,
    device: str = "auto",
    results: Location = DEFAULT_RESULTS,
) -> dict[str, NDArray[Any]]:
    """`features` and `logits` for each sample of `data`, by default the run's own, with its `source`.

    A dataset adds each sample's `class`, and the run's own says which were `tested`.
    """
    stored, chosen = Store(results).locate(run), pick_device(device)
    model = restore(stored).to(chosen)
    samples = _samples(stored, model, data_of(stored.record) if data is None else data, options)
    rows, inputs = _all_inputs(model, samples, chosen)
    with reported_as_failure(), working_on(chosen):
        features, logits = features_and_logits(model, inputs)
    found = {"features": features.numpy(), "logits": logits.numpy(), "source": _sources(samples, rows)}
    if isinstance(samples, Dataset):
        found["class"] = np.array(samples.classes)[samples.label[rows]]
    return found | ({"tested": np.isin(rows, stored.predictions().index)} if data is None else {})


def _samples(run: Run, model: Classifier, data: Location | Samples, options: ImportOptions | None) -> Samples:
    require(
        isinstance(data, str | PathLike | Samples),
        "Give data as a path or as suite.Samples(hrrp=..., points=...).",
    )
    return read_samples(run, model, data, options or ImportOptions())


def _all_inputs(model: Classifier, samples: Samples, device: torch.device) -> tuple[Index, Rows]:
    rows = np.arange(len(samples))
    if model.frames:
        if samples.sequence is None:
            console.print(
                f"{samples.name} has no `sequence`, so its rows are taken as one recording, in time order."
            )
            samples = samples.changed(sequence=0 * rows)
        rows = window_ends(samples, rows, model.frames, sliding=True)
        require(
            len(rows),
            f"No recording of {samples.name} has the {model.frames} rows that this run takes at once.",
        )
    return rows, rows_of(samples, model.input_shapes, rows, device, model.frames)


def _sources(samples: Samples, rows: Index) -> NDArray[Any]:
    return rows.astype(str) if samples.source is None else samples.source[rows]
