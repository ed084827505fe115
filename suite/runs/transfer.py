"""`--init`: encoders that start from stored weights, which must not have seen what the new run is tested
on."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors import SafetensorError

from suite.data.dataset import Dataset
from suite.data.splits import Split
from suite.data.views import Index, equal_rows
from suite.runs.components import component_of
from suite.runs.memory import Memory, inherited, learnt_from, memories
from suite.runs.pretrained import Pretraining, find_pretraining
from suite.runs.records import SHIPPED, Component
from suite.runs.store import INHERITED, Run, Store
from suite.runtime.files import Location
from suite.runtime.weights import pack, unpack
from zoo.contracts import TakesClouds, has_hook
from zoo.errors import ZooError, require
from zoo.model import Classifier, follows_classes, pretrained_encoders
from zoo.specs import Spec, format_spec, resolve_chain

MODALITIES = {"hrrp": "hrrp", "pc": "points"}


@dataclass(frozen=True)
class Source:
    """Weights for some of a model's encoders, and the samples that went into them."""

    name: str
    digest: str
    encoders: tuple[str, ...]
    weights: bytes
    memories: list[Memory]
    input: str | None = None  # the steps whose output those encoders learnt from
    pretrained: bool = False  # on many radars, so that its norms' statistics suit any better than a few rows'

    def __str__(self) -> str:
        return f"{'Pretraining' if self.pretrained else 'Run'} {self.name}"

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
        model.settled = self.encoders * self.pretrained


def source_of(named: Location, parts: dict[str, Spec], store: Store) -> Source:
    if isinstance(named, str) and named.strip().lower() == SHIPPED:
        return _shipped(parts)
    if folder := find_pretraining(named, store.folder):
        return _of_pretraining(folder, parts)
    return _of_run(store.locate(named), parts)


def _shipped(parts: dict[str, Spec]) -> Source:
    contents = {kind: file.read_bytes() for kind, file in pretrained_encoders(parts).items()}
    digest = "+".join(hashlib.sha256(content).hexdigest() for content in contents.values())
    return Source(SHIPPED, digest, tuple(contents), _joined(contents), [], pretrained=True)


def _of_pretraining(folder: Path, parts: dict[str, Spec]) -> Source:
    record = Pretraining.open(folder)
    _require_same(f"pretraining {record.id}", "hrrp", record.method.hrrp, parts)
    weights, seen = _joined({"hrrp": record.weights(folder)}), inherited(folder)
    require(seen or not record.method.rows, f"{folder / INHERITED} is damaged, so its rows are unknown.")
    return Source(record.id, record.weights_sha256, ("hrrp",), weights, seen, pretrained=True)


def _of_run(run: Run, parts: dict[str, Spec]) -> Source:
    record, theirs = run.record, run.record.built.parts
    encoders = tuple(kind for kind in MODALITIES if kind in parts and kind in theirs)
    require(encoders, f"Run {record.id} is {record.model}, which has no encoder in common with this model.")
    require(record.training.epochs, f"Run {record.id} is a classical model, with no encoder to start from.")
    for kind in encoders:
        _require_same(f"run {record.id}", kind, theirs[kind], parts)
    weights = pack({key: x for key, x in unpack(run.weights()).items() if key.partition(".")[0] in encoders})
    steps = [
        str(step)
        for step in (resolve_chain("input", record.input) if record.input else ())
        if ("pc" if has_hook(step.entry.load(), TakesClouds) else "hrrp") in encoders
    ]
    digest = hashlib.sha256(weights).hexdigest()[:16]
    return Source(record.id, digest, encoders, weights, memories(run), "+".join(steps) or None)


def _require_same(source: str, kind: str, theirs: Component, parts: dict[str, Spec]) -> None:
    ours = component_of(parts[kind]) if kind in parts else None
    require(
        ours and (ours.name, ours.options) == (theirs.name, theirs.options),
        f"To start from {source}, use its encoder: --{kind} {format_spec(theirs.name, theirs.options)}",
    )


def _joined(files: dict[str, bytes]) -> bytes:
    """The weights of each kind of encoder, under the names that they have in a model."""
    try:
        return pack({f"{kind}.{key}": x for kind, file in files.items() for key, x in unpack(file).items()})
    except SafetensorError as error:
        raise ZooError(f"The pretrained weights are damaged: {error}") from None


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
        f"{source} learnt from {leaked.sum():,} of the {len(leaked):,} test rows of {dataset.name} "
        f"at {split.name}, or from copies of them, so the score would be too high. Train it with the same "
        "--split, or on other data. --independent counts exact copies only.",
    )
    for name in {dataset.classes[label] for label in np.unique(dataset.label[seen])}.intersection(held_out):
        raise ZooError(f"{source} learnt from samples of '{name}', which this task must never see.")


def _by_classes(model: Classifier, kind: str, spec: Spec) -> set[str]:
    """The tensors of an encoder whose shapes follow the number of classes. They start afresh."""
    if not follows_classes(spec):
        return set()
    own, larger = getattr(model, kind).state_dict(), model._build(spec, model.num_classes + 1).state_dict()
    return {key for key, x in own.items() if key not in larger or x.shape != larger[key].shape}
