"""Carries out one plan: train, choose the checkpoint, and only then read the test rows."""

import hashlib
import platform
from collections.abc import Callable
from dataclasses import asdict
from datetime import UTC, datetime
from importlib.metadata import version

import numpy as np
import torch

import zoo
from suite.data.guard.seen import sketch_table
from suite.data.scale import levels_of
from suite.data.views import marks
from suite.data.windows import rows_within
from suite.measure.cost import count_cost
from suite.measure.figures import Cost
from suite.runs.fit import Fitted, fit, task_of
from suite.runs.memory import packed
from suite.runs.plan import Plan
from suite.runs.records import Counts, Provenance, Record, Training
from suite.runs.scoring import score
from suite.runs.start import probe
from suite.runs.store import Outcome
from suite.runtime.device import describe_device, working_on
from suite.runtime.errors import reported_as_failure
from suite.runtime.weights import pack
from suite.train.checkpoint import Checkpoint, History
from zoo.model import Classifier
from zoo.ops.dispatch import kernels_used

LIBRARIES = ("torch", "numpy", "numba")
_COUNTS: dict[str, Cost] = {}  # by architecture, which folds and seeds share


def carry_out(
    plan: Plan,
    device: torch.device,
    checkpoint: Checkpoint | None = None,
    on_epoch: Callable[[History], None] = lambda history: None,
) -> Outcome:
    """Train and test. The record's cost has counts but no times, which need an idle device."""
    with kernels_used() as kernels:
        fitted = fit(plan.blueprint, plan.protocol, *plan.sides(device), checkpoint, on_epoch)
    return test(plan, fitted, device, kernels)


def test(plan: Plan, fitted: Fitted, device: torch.device, kernels: dict[str, str]) -> Outcome:
    """`kernels` are those that training used."""
    (model, history), dataset, split = fitted, plan.dataset, plan.split
    task, material, model.classes = task_of(plan.blueprint.task), plan.material(device), plan.classes
    with kernels_used() as testing, reported_as_failure(), working_on(device):
        tested = task.test(model.to(device), material)
    predictions, weights = tested.predictions, pack(model.state_dict())
    arrays, frames = model.inputs_from(dataset.modalities), plan.config.frames
    seen = np.r_[split.train, split.val]
    seen = np.unique(rows_within(dataset, seen, frames)) if frames else seen
    record = Record(
        id=plan.id,
        model=plan.model_specs,
        **plan.variant.chosen(),
        data=dataset.name,
        split=split.name,
        fold=split.fold and split.fold[0],
        protocol=plan.protocol_spec.entry.name,
        overrides=plan.overrides,
        seed=plan.request.seed,
        **score(predictions, tested.classes),
        ranked_by=task.ranked_by,
        findings=tested.findings,
        trained_on=None if tested.classes == plan.classes else plan.classes,
        counts=Counts(
            train=len(split.train),
            val=len(split.val),
            test=len(predictions.index),
            test_views=len(np.unique(predictions.view)),
            moved=split.moved,
            seen=frames and len(seen),
        ),
        training=Training(
            epochs=history.epochs,
            best_epoch=history.best_epoch,
            still_improving=0 < history.best_epoch == history.epochs,
            **asdict(history),
        ),
        cost=_counted(model.cpu(), plan.config.architecture),
        probe=probe(model) if plan.config.start else None,
        costs={},
        config=plan.config,
        provenance=_provenance(plan, device, kernels | testing),
        weights_sha256=hashlib.sha256(weights).hexdigest(),
        guard=split.guard,
        recipe=dataset.described(),
        levels=None if dataset.hrrp is None else levels_of(dataset.hrrp, split.train),
    )
    sketches, source = sketch_table(arrays, material.label, seen), plan.blueprint.source
    inherited = packed(source.memories) if source else b""
    return Outcome(record, predictions, weights, marks(arrays, seen).tobytes(), sketches, inherited)


def _counted(model: Classifier, architecture: str) -> Cost:
    if model.is_classical:  # whose size follows its data
        return count_cost(model)
    if architecture not in _COUNTS:
        _COUNTS[architecture] = count_cost(model)
    return _COUNTS[architecture]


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
