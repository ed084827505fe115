"""A stored run's model, brought back."""

from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from suite.device import describe_device, pick_device
from suite.errors import RunFailed, reported_as_failure
from suite.files import DEFAULT_RESULTS
from suite.measure.cost import measure_cost
from suite.measure.scores import ranks
from suite.plan import Plan, build_model
from suite.progress import console, progress
from suite.records import Cost, Record
from suite.start import PRETRAINED, probe
from suite.store import WEIGHTS, Location, Run, RunReference, Store
from suite.weights import unpack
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
    parts, edited = _parts(record), _edited(record)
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


def _with_weights(parts: dict[str, Spec], run: Run, weights: dict[str, Tensor]) -> Classifier:
    model = _architecture(parts, run.record)
    try:
        model.load_state_dict(weights)
    except RuntimeError as error:
        raise ZooError(
            f"The weights of {run.folder} do not fit the model as its code is now. {error}"
        ) from None
    model.classes = run.record.classes
    return model.eval()


def _without_start(spec: Spec, record: Record) -> Spec:
    """`spec` without the options that load weights, where that is known or can be checked to be harmless."""
    safe = record.probe or spec.entry.owner == BUILT_IN
    dropped = {PRETRAINED, *(key.removeprefix(f"{spec.entry.kind}.") for key in record.config.start)}
    return replace(spec, options={k: v for k, v in spec.options.items() if not (safe and k in dropped)})


def _is_whole(model: Classifier, record: Record) -> bool:
    with reported_as_failure():
        return not record.probe or np.allclose(probe(model), record.probe, rtol=1e-2, atol=1e-2)


def refreshed(run: Run, plan: Plan) -> Run:
    """A reused run learns what is now known of its data: copies among its test rows, names of channels."""
    test, view = run.predictions(), plan.split.view[plan.split.test]
    if np.array_equal(test.index, plan.split.test) and (ranks(test.view) != ranks(view)).any():
        run = run.with_views(view, plan.split.guard)
    now, stored = plan.dataset.described(), run.record.recipe
    if stored in (None, now) or not (plan.dataset.recipe or now.channels or now.cell_size):
        return run
    return run.amend(lambda record: record.model_copy(update={"recipe": now}))


class Timings:
    """Gives runs their cost on `device`, and stores it. Each architecture is timed once.

    A cost that a run already has is kept, unless `again` is set.
    """

    def __init__(self, device: torch.device, optimize: bool = False, again: bool = False) -> None:
        self.device, self.optimize, self.again = device, optimize, again
        self.costs: dict[tuple[str, int], Cost] = {}

    def add_to(self, run: Run) -> Run:
        # The counts tell apart classical models that were fitted to different data.
        key = (run.record.config.architecture, run.record.cost.macs)
        stored = run.record.costs.get(describe_device(self.device))
        if stored and not self.again and (stored.optimized_by or not self.optimize):
            self.costs.setdefault(key, stored)
            return Run(run.folder, run.record.with_cost(stored))
        if key not in self.costs:
            self.costs[key] = self._measure(run)
        cost = self.costs[key]
        if stored and not cost.optimized_by:  # a figure that was not measured again is not lost
            cost = cost.with_optimized_of(stored)
        return run.amend(partial(Record.with_cost, cost=cost))

    def _measure(self, run: Run) -> Cost:
        edited = _edited(run.record)
        require(not edited, f"The code of {edited} has changed since run {run.record.id} was trained.")
        # A network's speed does not depend on its weights. A classical model's size does.
        record = run.record
        restored = record.training.epochs == 0 or (record.probe and (run.folder / WEIGHTS).is_file())
        model = restore(run) if restored else _architecture(_parts(record), record)
        with reported_as_failure():
            return measure_cost(model, self.device, run.record.cost.untimed(), self.optimize)


def measure_runs(
    runs: list[Run], device: torch.device, again: bool = False, optimize: bool = False
) -> list[Run]:
    """The runs with their cost on `device`. One that cannot be measured is named and left out."""
    measured, timings = [], Timings(device, optimize, again)
    with progress("Measuring", len(runs)) as advance:
        for run in runs:
            try:
                measured.append(timings.add_to(run))
            except (ZooError, RunFailed, OSError) as error:
                console.print(f"Not measured: {run.folder}: {error}", soft_wrap=True)
            advance()
    return measured


def _parts(record: Record) -> dict[str, Spec]:
    parts = {}
    for kind, part in record.config.parts.items():
        owner = record.provenance.plugins.get(part.name)
        require(
            not owner or part.name in names(kind),
            f"Run {record.id} needs '{part.name}' from {owner}. Install it, or pass --plugin FILE.py.",
        )
        defaults = option_defaults(lookup(kind, part.name))
        chosen = {key: value for key, value in part.options.items() if defaults.get(key, ...) != value}
        parts[kind] = resolve(kind, part.name, **chosen)
    return parts


def _architecture(parts: dict[str, Spec], record: Record) -> Classifier:
    model = build_model(parts, record.config.sizes, record.seed)  # a plugin may keep draws out of its state
    is_plugin = any(part.name in record.provenance.plugins for part in record.config.parts.values())
    if is_plugin and model.has_default_head and not record.config.head:  # it was trained with this one
        width = (model.pc if model.hrrp is None else model.hrrp).out_dim
        model.head = nn.Sequential(MeanPool(), nn.Linear(width, model.num_classes))
    return model


def _edited(record: Record) -> list[str]:
    now = {
        kind: lookup(kind, part.name)
        for kind, part in record.config.parts.items()
        if part.name in names(kind)
    }
    then = record.config.parts
    return [
        entry.name
        for kind, entry in now.items()
        if (entry.revision, entry.source) != (then[kind].revision, then[kind].source)
    ]
