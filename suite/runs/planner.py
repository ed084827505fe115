"""From a request to its plans. Whatever makes no sense stops here, before any training."""

from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import torch

import zoo.model
from suite.data.dataset import Dataset
from suite.data.loading import is_registered
from suite.data.splits import Split
from suite.data.splits.kinds import entry_of
from suite.data.splits.narrowing import few_shot, in_windows, without_classes
from suite.runs import spaces
from suite.runs.components import component_of
from suite.runs.fit import Blueprint, criterion_of, task_of
from suite.runs.plan import Plan
from suite.runs.records import Component, Config, Variant
from suite.runs.request import Request
from suite.runs.sources import Sources
from suite.runs.start import may_load_weights, start_of
from suite.runs.store import Store
from suite.runs.transfer import check_unseen
from suite.runtime.errors import RunFailed, reported_as_failure
from suite.runtime.seeding import seeded
from suite.train import loop
from suite.train.protocols import Protocol, resolve_protocol
from zoo.contracts import Classical, TakesAmplitudes, TakesCosines, TakesPhase, TakesSigned, has_hook
from zoo.errors import ZooError, require
from zoo.model import resolve_parts
from zoo.plugins import BUILT_IN
from zoo.specs import Spec, resolve


class Planner:
    """Makes plans, loading each dataset and making each split once. `store` is where `--init` looks."""

    def __init__(self, store: Store | None = None) -> None:
        self.sources = Sources(store or Store())
        self._built: dict[str, dict[str, Any]] = {}

    def plans(self, request: Request) -> list[Plan]:
        """One for each fold of the request's split."""
        first = self.plan(request)
        return [
            first,
            *(self.plan(replace(request, fold=n)) for n in range(1, len(self.sources.folds(request)))),
        ]

    def plan(self, request: Request) -> Plan:
        request.check()
        parts = resolve_parts(
            *(getattr(request, k) for k in ("hrrp", "pc", "fuse", "temporal", "aspect", "input"))
        )
        task, loss = (
            resolve(kind, text) if (text := getattr(request, kind)) else None for kind in ("task", "loss")
        )
        protocol_spec, protocol, overrides = resolve_protocol(request.protocol, **request.chosen("protocol"))
        (dataset, data_hash), whole = self.sources.data(request), self.sources.folds(request)[request.fold]
        _check_data(dataset, parts, protocol)
        held_out = task_of(task).held_out(dataset.classes)
        classes = [name for name in dataset.classes if name not in held_out]
        frames = parts["temporal"].option("frames") if "temporal" in parts else None
        split = _narrowed(dataset, whole, request, classes, frames)
        components, source = {key: component_of(spec) for key, spec in parts.items()}, None
        if request.init:
            source, seen = self.sources.start(request, parts)
            if source.input and not request.input:
                return self.plan(replace(request, input=source.input))
            check_unseen(source, seen, dataset, whole, held_out)
        sizes, shaping = _sizes(dataset, len(classes)), _shaping(dataset, parts, loss, len(classes))
        blueprint = Blueprint(parts, sizes | shaping, request.seed, task, loss, source, request.freeze)
        config = Config(
            parts=components,
            sizes=sizes,
            **shaping,
            **self._seen_by_building(parts, sizes | shaping),
            model_revision=zoo.model.REVISION,
            data_hash=data_hash,
            split=split.name,
            protocol=_without_epochs(component_of(protocol_spec, defaults=False)),
            settings=protocol.describe(),
            training_revision=loop.REVISION,
            **request.chosen("setting"),
            guarded=split.guarded,
            fold=split.fold,
            validation_shots=request.shots,
            task=_task_component(task, held_out) if task else None,
            frames=frames,
            aspect_error=parts["aspect"].option("error") if "aspect" in parts else None,
            loss=component_of(loss) if loss else None,
            init=source.digest if source else None,
            freeze=request.freeze,
        )
        named = {"task": task, "loss": loss, "temporal": parts.get("temporal"), "aspect": parts.get("aspect")}
        variant = Variant(
            init=source.name if source else None,
            freeze=request.freeze,
            input="+".join(str(spec) for spec in parts.values() if spec.entry.kind == "input") or None,
            **{kind: str(spec) for kind, spec in named.items() if spec},
        )
        entries = [spec.entry for spec in (*parts.values(), protocol_spec, task, loss) if spec]
        entries += [resolve("data", str(request.data)).entry] if is_registered(request.data) else []
        plugins = {
            entry.name: entry.owner.name
            for entry in (*entries, entry_of(split.name))
            if entry.owner != BUILT_IN
        }
        overrides = dict(sorted((overrides | request.chosen("setting")).items()))
        plan = Plan(
            request,
            blueprint,
            dataset,
            split,
            classes,
            protocol_spec,
            protocol,
            overrides,
            variant,
            config,
            plugins,
        )
        if task:
            task_of(task).check(plan.material(torch.device("cpu")))
        return self._with_space(plan) if request.trials else plan

    def _with_space(self, plan: Plan) -> Plan:
        """Each choice and each end of a range is tried on the planner, so that a mistake costs no trial."""
        blueprint, request = plan.blueprint, plan.request
        specs = blueprint.parts | ({"loss": blueprint.loss} if blueprint.loss else {})
        fixed = blueprint.source.encoders if blueprint.source else ()
        specs = {kind: spec for kind, spec in specs.items() if kind in spaces.SEARCHED and kind not in fixed}
        classical = "hrrp" in specs and has_hook(specs["hrrp"].entry.load(), Classical)
        default = spaces.default_space(specs, plan.protocol_spec, None if classical else plan.protocol)
        space = spaces.space_of(request, default)
        for key, text in space.items():
            require(
                "." in key or not classical,
                f"A classical model has no protocol, so '{key}' cannot be searched.",
            )
            for value in spaces.values_of(text):
                try:
                    tried = spaces.with_settings(request, {key: value})
                    if "." in key:
                        resolve(kind := key.partition(".")[0], getattr(tried, kind))
                        require(kind not in fixed, "--init decides that encoder's options.")
                    else:
                        resolve_protocol(tried.protocol, **request.chosen("protocol"))
                except ZooError as error:
                    raise ZooError(f"Cannot search {key}={text}. {error}") from None
        variant = plan.variant.model_copy(
            update={"search": None if space == default else spaces.as_text(space)}
        )
        return replace(plan, variant=variant, config=plan.config.model_copy(update={"space": space}))

    def _seen_by_building(self, parts: dict[str, Spec], sizes: dict[str, Any]) -> dict[str, Any]:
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


def _check_data(dataset: Dataset, parts: dict[str, Spec], protocol: Protocol) -> None:
    name = dataset.name
    require("hrrp" not in parts or dataset.hrrp is not None, f"{name} has no range profiles: use --pc alone.")
    require("pc" not in parts or dataset.points is not None, f"{name} has no point clouds: use --hrrp alone.")
    require(
        "aspect" not in parts or dataset.aspect_deg is not None, f"{name} has no aspects: leave out --aspect."
    )
    if protocol.snr is not None:
        require("hrrp" in parts, "--snr adds noise to range profiles: add --hrrp, or leave it out.")
        require(
            dataset.scale != "unknown",
            f"The scale of {name} is unknown, so noise has no SNR. State it with --scale.",
        )
    for spec in parts.values() if dataset.hrrp is not None else ():
        step = spec.build() if spec.entry.kind == "input" else None
        require(
            not has_hook(step, TakesPhase) or np.iscomplexobj(dataset.modalities["hrrp"]),
            f"The {spec.entry} needs complex profiles, and those of {name} are real.",
        )
        if has_hook(step, TakesAmplitudes) and not has_hook(step, TakesSigned) and dataset.scale != "db":
            require(
                not dataset.signed,
                f"The {spec.entry} needs amplitudes, and {name} holds negative values. If they are dB, "
                "import it with --scale db.",
            )


def _narrowed(
    dataset: Dataset, split: Split, request: Request, classes: list[str], frames: int | None
) -> Split:
    split = in_windows(dataset, split, frames) if frames else split
    if classes != dataset.classes:
        require(
            len(classes) >= 2,
            f"The task leaves {len(classes)} of the classes to train on, and needs two or more.",
        )
        split = without_classes(dataset, split, np.flatnonzero(np.isin(dataset.classes, classes)))
    return few_shot(dataset, split, request.shots, request.seed) if request.shots else split


def _sizes(dataset: Dataset, classes: int) -> dict[str, Any]:
    channels, length = (1, 512) if dataset.hrrp is None else dataset.hrrp.shape[1:]
    points = 256 if dataset.points is None else dataset.points.shape[1]
    return {"num_classes": classes, "hrrp_length": length, "channels": channels, "num_points": points}


def _shaping(dataset: Dataset, parts: dict[str, Spec], loss: Spec | None, classes: int) -> dict[str, Any]:
    """The further keywords of `Classifier`, where they differ from its defaults."""
    has_steps = any(spec.entry.kind == "input" for spec in parts.values())
    found: dict[str, Any] = {"scale": "db"} if has_steps and dataset.scale == "db" else {}
    if loss:
        with seeded(0), reported_as_failure():
            criterion = criterion_of(loss, torch.ones(classes, dtype=torch.int64), 1, 0.0)
        found |= {"cosine_scale": criterion.cosine_scale} if has_hook(criterion, TakesCosines) else {}
    return found


def _task_component(task: Spec, held_out: list[str]) -> Component:
    """With its classes in the data's order and spelling, so that B+A and a+b are one task."""
    component = component_of(task)
    for key in component.options.keys() & {"unknown", "novel"} if task.entry.owner == BUILT_IN else ():
        component.options[key] = "+".join(held_out)
    return component


def _without_epochs(protocol: Component) -> Component:
    """The settings hold them, so that --epochs 5 and quick:epochs=5 are one run."""
    protocol.options.pop("epochs", None)
    return protocol
