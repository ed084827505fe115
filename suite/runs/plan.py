"""From a request to a plan: everything resolved and checked, and named by a hash, before any training."""

import hashlib
import json
import math
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

import zoo.model
from suite.data.dataset import Dataset
from suite.data.loading import DataSource, is_registered, load_dataset
from suite.data.splits import Split, Splitter, few_shot
from suite.measure.scores import ranks
from suite.runs.fit import Blueprint
from suite.runs.locations import remember_location
from suite.runs.records import Component, Config, ModelSpecs
from suite.runs.request import Request
from suite.runs.start import may_load_weights, start_of
from suite.runs.store import Run
from suite.runtime.errors import RunFailed
from suite.runtime.progress import console
from suite.train import loop
from suite.train.protocols import Protocol, resolve_protocol
from zoo.errors import require
from zoo.model import resolve_parts
from zoo.plugins import BUILT_IN
from zoo.specs import Spec, option_defaults, resolve


@dataclass(frozen=True)
class Plan:
    request: Request
    parts: dict[str, Spec]
    dataset: Dataset
    split: Split
    protocol_spec: Spec
    protocol: Protocol
    overrides: dict[str, Any]
    config: Config
    plugins: dict[str, str]  # the owner of each name that is not built in

    @cached_property
    def id(self) -> str:
        described = json.dumps([self.config.model_dump(mode="json"), self.request.seed], sort_keys=True)
        return hashlib.sha256(described.encode()).hexdigest()[:16]

    @property
    def model_specs(self) -> ModelSpecs:
        return ModelSpecs(**{kind: str(spec) for kind, spec in self.parts.items()})

    @property
    def data_argument(self) -> str:
        data = self.request.data
        if isinstance(data, Dataset) or is_registered(data):
            return data.name if isinstance(data, Dataset) else str(data)
        name = Path(data).resolve().name
        return f"./{name}" if is_registered(name) else name

    def __str__(self) -> str:
        return f"{self.model_specs} on {self.dataset.name} at {self.split.name}, seed {self.request.seed}"

    @property
    def blueprint(self) -> Blueprint:
        return Blueprint(self.parts, self.config.sizes, self.request.seed)

    @property
    def modalities(self) -> list[str]:
        return [name for kind, name in (("hrrp", "hrrp"), ("pc", "points")) if kind in self.parts]


class Planner:
    """Makes plans, loading each dataset and making each split once."""

    def __init__(self) -> None:
        self._datasets: dict[DataSource, tuple[Dataset, str]] = {}  # with their hashes
        self._splitters: dict[tuple[DataSource, bool], Splitter] = {}
        self._splits: dict[tuple[Splitter, str | None], Split] = {}
        self._built: dict[str, dict[str, Any]] = {}

    def plan(self, request: Request) -> Plan:
        request.check()
        parts = resolve_parts(request.hrrp, request.pc, request.fuse)
        protocol_spec, protocol, overrides = resolve_protocol(request.protocol, **request.chosen("protocol"))
        dataset, data_hash, split = self._data(request)
        require(
            "hrrp" not in parts or dataset.hrrp is not None,
            f"{dataset.name} has no range profiles: use --pc alone.",
        )
        require(
            "pc" not in parts or dataset.points is not None,
            f"{dataset.name} has no point clouds: use --hrrp alone.",
        )
        if request.shots:
            split = few_shot(dataset, split, request.shots, request.seed)
        channels, length = (1, 512) if dataset.hrrp is None else dataset.hrrp.shape[1:]
        points = 256 if dataset.points is None else dataset.points.shape[1]
        sizes = {
            "num_classes": len(dataset.classes),
            "hrrp_length": length,
            "channels": channels,
            "num_points": points,
        }
        config = Config(
            parts={kind: _component(spec) for kind, spec in parts.items()},
            sizes=sizes,
            **self._seen_by_building(parts, sizes),
            model_revision=zoo.model.REVISION,
            data_hash=data_hash,
            split=split.name,
            protocol=_without_epochs(_component(protocol_spec, defaults=False)),
            settings=protocol.describe(),
            training_revision=loop.REVISION,
            **request.chosen("setting"),
            guarded=split.guarded,
        )
        entries = [spec.entry for spec in (*parts.values(), protocol_spec)]
        entries += [resolve("data", str(request.data)).entry] if is_registered(request.data) else []
        plugins = {entry.name: entry.owner.name for entry in entries if entry.owner != BUILT_IN}
        overrides = dict(sorted((overrides | request.chosen("setting")).items()))
        return Plan(request, parts, dataset, split, protocol_spec, protocol, overrides, config, plugins)

    def _seen_by_building(self, parts: dict[str, Spec], sizes: dict[str, int]) -> dict[str, Any]:
        """The fields of `Config` that a plugin's source does not tell."""
        key = repr(([str(spec) for spec in parts.values()], list(parts), sizes))
        if key not in self._built and any(map(may_load_weights, parts.values())):
            build = cache(lambda seed: Blueprint(parts, sizes, seed).build())
            with suppress(RunFailed):  # a crash in a model's own code fails its runs, not the planning
                self._built[key] = {
                    "head": "readout" if build(0).has_default_head else None,
                    "start": start_of(parts, build),
                }
        return self._built.get(key, {})

    def _data(self, request: Request) -> tuple[Dataset, str, Split]:
        source = request.data
        require(
            isinstance(source, str | PathLike | Dataset),
            "Give data as a name, a path or a suite.Dataset(...).",
        )
        if source not in self._datasets:
            dataset = load_dataset(source)
            self._datasets[source] = (dataset, dataset.digest())
        dataset, data_hash = self._datasets[source]
        if (source, request.independent) not in self._splitters:
            self._splitters[source, request.independent] = Splitter(dataset, request.independent)
        key = (self._splitters[source, request.independent], request.split)
        if key not in self._splits:
            self._splits[key] = split = key[0].split(request.split)
            remember_location(source, data_hash)
            if split.findings:
                console.print(f"{dataset.name}, split {split.name}: {split.findings}", soft_wrap=True)
        return dataset, data_hash, self._splits[key]


def refreshed(run: Run, plan: Plan) -> Run:
    """A reused run learns what is now known of its data: copies among its test rows, names of channels."""
    test, view = run.predictions(), plan.split.view[plan.split.test]
    if np.array_equal(test.index, plan.split.test) and (ranks(test.view) != ranks(view)).any():
        run = run.with_views(view, plan.split.guard)
    now, stored = plan.dataset.described(), run.record.recipe
    if stored in (None, now) or not (plan.dataset.recipe or now.channels or now.cell_size):
        return run
    return run.amend(lambda record: record.model_copy(update={"recipe": now}))


def _component(spec: Spec, defaults: bool = True) -> Component:
    """An option that JSON cannot hold, such as a path, is kept as typed. A default of that kind is left
    out: the plugin's source digest covers it."""
    options = {
        key: value for key, value in option_defaults(spec.entry).items() if defaults and _is_plain(value)
    }
    options |= {key: value if _is_plain(value) else spec.typed[key] for key, value in spec.options.items()}
    return Component(
        name=spec.entry.name, options=options, revision=spec.entry.revision, source=spec.entry.source
    )


def _without_epochs(protocol: Component) -> Component:
    """The settings hold them, so that --epochs 5 and quick:epochs=5 are one run."""
    protocol.options.pop("epochs", None)
    return protocol


def _is_plain(value: Any) -> bool:
    return value is None or type(value) in (str, int, bool) or (type(value) is float and math.isfinite(value))
