"""`--init`: encoders that start from a stored run, which must not have seen what the new run is tested on."""

import hashlib
from dataclasses import dataclass

import numpy as np

from suite.data.dataset import Dataset
from suite.data.splits import Split
from suite.data.views import Index, equal_rows
from suite.runs.memory import Memory, learnt_from, memories
from suite.runs.records import Component
from suite.runs.store import Run
from suite.runtime.weights import pack, unpack
from zoo.contracts import TakesClouds, has_hook
from zoo.errors import ZooError, require
from zoo.model import Classifier, follows_classes
from zoo.specs import Spec, format_spec, resolve_chain

MODALITIES = {"hrrp": "hrrp", "pc": "points"}


@dataclass(frozen=True)
class Source:
    """Weights for some of a model's encoders, and the samples that went into them."""

    name: str
    encoders: tuple[str, ...]
    weights: bytes
    memories: list[Memory]
    input: str | None  # the steps whose output those encoders learnt from

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.weights).hexdigest()[:16]

    def load_into(self, model: Classifier, parts: dict[str, Spec]) -> None:
        weights = unpack(self.weights)
        for kind in self.encoders:
            encoder, prefix = getattr(model, kind), f"{kind}."
            own = encoder.state_dict()
            given = {key.removeprefix(prefix): x for key, x in weights.items() if key.startswith(prefix)}
            fitting = {key: x for key, x in given.items() if key in own and x.shape == own[key].shape}
            if misfits := sorted(own.keys() - fitting.keys() - _by_classes(model, kind, parts[kind])):
                raise ZooError(
                    f"The weights of {self.name} do not fit '{parts[kind]}' on this data, first in "
                    f"{misfits[0]}. Give it as many channels, cells and points: --input resample:cells=N "
                    "changes the cells."
                )
            encoder.load_state_dict(fitting, strict=False)


def source_of(run: Run, components: dict[str, Component]) -> Source:
    record, theirs = run.record, run.record.built.parts
    encoders = tuple(kind for kind in MODALITIES if kind in components and kind in theirs)
    require(encoders, f"Run {record.id} is {record.model}, which has no encoder in common with this model.")
    require(record.training.epochs, f"Run {record.id} is a classical model, with no encoder to start from.")
    for kind in encoders:
        if (components[kind].name, components[kind].options) != (theirs[kind].name, theirs[kind].options):
            needed = format_spec(theirs[kind].name, theirs[kind].options)
            raise ZooError(f"To start from run {record.id}, use its encoder: --{kind} {needed}")
    weights = {key: x for key, x in unpack(run.weights()).items() if key.partition(".")[0] in encoders}
    steps = [
        str(step)
        for step in (resolve_chain("input", record.input) if record.input else ())
        if ("pc" if has_hook(step.entry.load(), TakesClouds) else "hrrp") in encoders
    ]
    return Source(record.id, encoders, pack(weights), memories(run), "+".join(steps) or None)


def seen_by(source: Source, dataset: Dataset, exact_only: bool) -> Index:
    """The rows that went into the source, or are copies of such rows."""
    known = [each._replace(sketches=each.sketches[:0]) if exact_only else each for each in source.memories]
    seen = learnt_from(known, dataset, dataset.modalities)
    for first in map(equal_rows, dataset.modalities.values()) if dataset.symmetric else ():
        seen &= np.bincount(first)[first] == 1  # of a view and its mirror image, either may be the one
    return np.flatnonzero(seen)


def check_unseen(source: Source, seen: Index, dataset: Dataset, split: Split, held_out: list[str]) -> None:
    """`split` has single rows, and still has the classes that a task holds out."""
    leaked = np.isin(split.view[split.test], split.view[seen])
    require(
        not leaked.any(),
        f"Run {source.name} learnt from {leaked.sum():,} of the {len(leaked):,} test rows of {dataset.name} "
        f"at {split.name}, or from copies of them, so the score would be too high. Start from a run with "
        "the same split, or from one on other data. --independent counts exact copies only.",
    )
    for name in {dataset.classes[label] for label in np.unique(dataset.label[seen])}.intersection(held_out):
        raise ZooError(f"Run {source.name} learnt from samples of '{name}', which this task must never see.")


def _by_classes(model: Classifier, kind: str, spec: Spec) -> set[str]:
    """The tensors of an encoder whose shapes follow the number of classes. They start afresh."""
    if not follows_classes(spec):
        return set()
    own, larger = getattr(model, kind).state_dict(), model._build(spec, model.num_classes + 1).state_dict()
    return {key for key, x in own.items() if key not in larger or x.shape != larger[key].shape}
