"""Carries out one plan: train, choose the checkpoint, and only then read the test rows."""

import hashlib
import platform
from collections.abc import Callable
from dataclasses import asdict
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

import numpy as np
import torch

import zoo
from suite.data.dataset import Dataset
from suite.data.guard.seen import sketch_table
from suite.data.scale import levels_of
from suite.data.views import Index, marks
from suite.device import describe_device, working_on
from suite.errors import RunFailed, reported_as_failure
from suite.measure.cost import count_cost
from suite.measure.scores import class_recall, confusion_matrix, intervals, scores
from suite.plan import Plan
from suite.records import Counts, Provenance, Record, Training
from suite.start import probe
from suite.store import Outcome, Predictions
from suite.train.batches import Rows
from suite.train.checkpoint import Checkpoint, History
from suite.train.loop import Labelled, logits_of, seeded, train
from suite.weights import pack
from zoo.model import Classifier
from zoo.ops.dispatch import kernels_used

LIBRARIES = ("torch", "numpy", "numba")


def carry_out(
    plan: Plan,
    device: torch.device,
    checkpoint: Checkpoint | None = None,
    on_epoch: Callable[[History], None] = lambda history: None,
) -> Outcome:
    """Train and test. The record's cost has counts but no times, which need an idle device."""
    dataset, split, seed = plan.dataset, plan.split, plan.request.seed
    model = plan.build_model().to(device)
    pack(model.state_dict())  # what cannot be stored shows before training
    with reported_as_failure(), working_on(device), kernels_used() as kernels:
        training, validation = (labelled(model, dataset, rows, device) for rows in (split.train, split.val))
        history = train(model, training, validation, plan.protocol, seed, checkpoint, on_epoch)
        predictions = predict_rows(model, dataset, split.test, split.view, device)
        weights = pack(model.state_dict())
    record = Record(
        id=plan.id,
        model=plan.model_specs,
        data=dataset.name,
        split=split.name,
        protocol=plan.protocol_spec.entry.name,
        overrides=plan.overrides,
        seed=seed,
        **score(predictions, dataset.classes),
        counts=Counts(
            train=len(split.train),
            val=len(split.val),
            test=len(split.test),
            test_views=len(set(predictions.view.tolist())),
            moved=split.moved,
        ),
        training=Training(
            epochs=history.epochs,
            best_epoch=history.best_epoch,
            still_improving=0 < history.best_epoch == history.epochs,
            **asdict(history),
        ),
        cost=count_cost(model),
        probe=probe(model) if plan.config.start else None,
        costs={},
        config=plan.config,
        provenance=_provenance(plan, device, kernels),
        weights_sha256=hashlib.sha256(weights).hexdigest(),
        guard=split.guard,
        recipe=dataset.described(),
        levels=None if dataset.hrrp is None else levels_of(dataset.hrrp, split.train),
    )
    arrays, seen = model.inputs_from(dataset.modalities), np.r_[split.train, split.val]
    return Outcome(
        record, predictions, weights, marks(arrays, seen).tobytes(), sketch_table(arrays, dataset.label, seen)
    )


def labelled(model: Classifier, dataset: Dataset, rows: Index, device: torch.device) -> Labelled:
    return Rows(model.inputs_from(dataset.modalities), rows, device), torch.from_numpy(dataset.label[rows])


def predict_rows(
    model: Classifier, dataset: Dataset, rows: Index, view: Index, device: torch.device
) -> Predictions:
    inputs, label = labelled(model, dataset, rows, device)
    return Predictions(rows, label.numpy(), view[rows], probabilities(model, inputs).numpy())


def probabilities(model: Classifier, rows: Rows) -> torch.Tensor:
    with seeded(0):  # for a plugin that draws random numbers at inference
        probability = logits_of(model, rows).softmax(1)
    if not probability.isfinite().all():
        raise RunFailed("The model's outputs hold NaN or infinity, so there is no score.")
    return probability


def score(predictions: Predictions, classes: list[str]) -> dict[str, Any]:
    """The fields of a record that follow from its predictions."""
    confusion = confusion_matrix(predictions.label, predictions.predicted, len(classes))
    return {
        "metrics": scores(confusion),
        "intervals": intervals(predictions.label, predictions.predicted, predictions.view),
        "classes": classes,
        "class_recall": class_recall(confusion),
        "confusion": confusion.tolist(),
    }


def _provenance(plan: Plan, device: torch.device, kernels: dict[str, str]) -> Provenance:
    return Provenance(
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        versions={"python": platform.python_version(), "hrrp-zoo": zoo.__version__}
        | {name: version(name) for name in LIBRARIES},
        device=describe_device(device),
        threads=torch.get_num_threads(),
        kernels=kernels,
        data_hash=plan.config.data_hash,
        data_argument=plan.data_argument,
        signed_profiles=plan.dataset.signed,
        plugins=plan.plugins,
    )
