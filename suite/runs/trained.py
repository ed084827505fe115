"""A stored run's model, brought back."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
from torch import Tensor, nn

from suite.runs.fit import Blueprint
from suite.runs.records import Component, Record
from suite.runs.start import PRETRAINED, probe
from suite.runs.store import Run, RunReference, Store
from suite.runtime.device import pick_device
from suite.runtime.errors import RunFailed, reported_as_failure
from suite.runtime.files import DEFAULT_RESULTS, Location
from suite.runtime.progress import console
from suite.runtime.weights import unpack
from zoo.errors import ZooError, require
from zoo.layers import MeanPool
from zoo.model import Classifier
from zoo.plugins import BUILT_IN
from zoo.registry import lookup, names
from zoo.specs import Spec, option_defaults, resolve


def load_model(run: RunReference, results: Location = DEFAULT_RESULTS, device: str = "cpu") -> Classifier:
    """The model of a run (its folder, id or record), ready for raw inputs. `.classes` names its logits."""
    return restore(Store(results).locate(run)).to(pick_device(device))


def restore(run: Run) -> Classifier:
    record, weights = run.record, unpack(run.weights())
    parts, edited = _parts(record), edited_parts(record)
    for name in edited:
        console.print(f"Warning: the code of '{name}' has changed since run {record.id} was trained.")
    bare = {kind: _without_start(spec, record) for kind, spec in parts.items()}
    if bare != parts:
        with suppress(ZooError, RunFailed, OSError):  # the model needs more of them than weights
            if _is_whole(model := _with_weights(bare, run, weights), record):
                return model
    model = _with_weights(parts, run, weights)
    require(
        edited or _is_whole(model, record),
        f"Run {record.id} no longer answers as it did. Put back the files that its model read in training.",
    )
    return model


def untrained(record: Record) -> Classifier:
    """The model of a record, which may have come without its weights."""
    return _architecture(_parts(record), record)


def _with_weights(parts: dict[str, Spec], run: Run, weights: dict[str, Tensor]) -> Classifier:
    model = _architecture(parts, run.record)
    try:
        model.load_state_dict(weights)
    except RuntimeError as error:
        raise ZooError(
            f"The weights of {run.folder} do not fit the model as its code is now. {error}"
        ) from None
    model.classes = run.record.model_classes
    return model.eval()


def _without_start(spec: Spec, record: Record) -> Spec:
    """`spec` without the options that load weights, where that is known or can be checked to be harmless."""
    safe = record.probe or spec.entry.owner == BUILT_IN
    dropped = {PRETRAINED, *(key.removeprefix(f"{spec.entry.kind}.") for key in record.config.start)}
    return replace(spec, options={k: v for k, v in spec.options.items() if not (safe and k in dropped)})


def _is_whole(model: Classifier, record: Record) -> bool:
    with reported_as_failure():
        return not record.probe or np.allclose(probe(model), record.probe, rtol=1e-2, atol=1e-2)


def _parts(record: Record) -> dict[str, Spec]:
    return {key: _spec(_kind(key), part, record) for key, part in record.built.parts.items()}


def task_spec(record: Record) -> Spec | None:
    return _spec("task", record.config.task, record) if record.config.task else None


def _kind(key: str) -> str:
    return key.partition(" ")[0]


def _spec(kind: str, part: Component, record: Record) -> Spec:
    owner = record.provenance.plugins.get(part.name)
    require(
        not owner or part.name in names(kind),
        f"Run {record.id} needs '{part.name}' from {owner}. Install it, or pass --plugin FILE.py.",
    )
    defaults = option_defaults(lookup(kind, part.name))
    return resolve(kind, part.name, **{k: v for k, v in part.options.items() if defaults.get(k, ...) != v})


def _architecture(parts: dict[str, Spec], record: Record) -> Classifier:
    # With its own seed, since a plugin may keep draws unstored.
    model = Blueprint(parts, record.built.keywords, record.seed, task_spec(record)).build()
    is_plugin = any(part.name in record.provenance.plugins for part in record.config.parts.values())
    if is_plugin and model.has_default_head and not record.config.head:  # it was trained with this one
        width = (model.pc if model.hrrp is None else model.hrrp).out_dim
        model.head = nn.Sequential(MeanPool(), nn.Linear(width, model.num_classes))
    return model


def edited_parts(record: Record) -> list[str]:
    now = {
        key: lookup(_kind(key), part.name)
        for key, part in record.config.parts.items()
        if part.name in names(_kind(key))
    }
    then = record.config.parts
    return [
        entry.name
        for kind, entry in now.items()
        if (entry.revision, entry.source) != (then[kind].revision, then[kind].source)
    ]
