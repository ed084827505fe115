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
from suite.measure.cost import count_cost
from suite.runs.fit import fit
from suite.runs.plan import Plan
from suite.runs.records import Counts, Provenance, Record, Training
from suite.runs.start import probe
from suite.runs.store import Outcome
from suite.runs.test import score, test
from suite.runtime.device import describe_device
from suite.runtime.weights import pack
from suite.train.batches import labelled
from suite.train.checkpoint import Checkpoint, History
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
    with kernels_used() as kernels:
        training, validation = (
            labelled(dataset, plan.modalities, rows, device) for rows in (split.train, split.val)
        )
        model, history = fit(plan.blueprint, plan.protocol, training, validation, checkpoint, on_epoch)
        predictions = test(model, dataset, split.test, split.view, device)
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
