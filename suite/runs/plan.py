"""A plan: everything of one run resolved and checked, and named by a hash, before any training."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from suite.data.dataset import Dataset
from suite.data.loading import is_registered
from suite.data.splits import Split
from suite.measure.scores import ranks
from suite.runs.fit import Blueprint
from suite.runs.records import Config, ModelSpecs, Variant
from suite.runs.request import Request
from suite.runs.store import Run
from suite.runs.tasks.task import Material, numbered
from suite.train.batches import Labelled, rows_of
from suite.train.protocols import Protocol
from zoo.specs import Spec

_INPUTS = {"hrrp": "hrrp", "pc": "points", "aspect": "aspect"}


@dataclass(frozen=True)
class Plan:
    request: Request
    blueprint: Blueprint
    dataset: Dataset
    split: Split
    classes: list[str]  # those that are trained on
    protocol_spec: Spec
    protocol: Protocol
    overrides: dict[str, Any]
    variant: Variant
    config: Config
    plugins: dict[str, str]  # the owner of each name that is not built in

    @cached_property
    def id(self) -> str:
        return run_id(self.config, self.request.seed)

    @property
    def model_specs(self) -> ModelSpecs:
        parts = self.blueprint.parts
        return ModelSpecs(**{kind: str(parts[kind]) for kind in ModelSpecs.model_fields if kind in parts})

    @property
    def name(self) -> str:
        return self.variant.named(self.model_specs)

    @property
    def data_argument(self) -> str:
        data = self.request.data
        if isinstance(data, Dataset) or is_registered(data):
            return data.name if isinstance(data, Dataset) else str(data)
        name = Path(data).resolve().name
        return f"./{name}" if is_registered(name) else name

    @property
    def repeat(self) -> str:
        """Which of a row's runs it is."""
        return f"seed {self.request.seed}" + (f", fold {self.split.fold[0]}" if self.split.fold else "")

    def __str__(self) -> str:
        return f"{self.name} on {self.dataset.name} at {self.split.name}, {self.repeat}"

    def material(self, device: torch.device) -> Material:
        inputs = [name for kind, name in _INPUTS.items() if kind in self.blueprint.parts]
        told: dict[str, Any] = {"frames": self.config.frames, "aspect_error": self.config.aspect_error}
        take = partial(rows_of, self.dataset, inputs, device=device, **told)
        return Material(self.dataset, self.split, numbered(self.dataset, self.classes), take)

    def sides(self, device: torch.device) -> tuple[Labelled, Labelled]:
        """The training and the validation rows."""
        material = self.material(device)
        training, validation = (
            (material.take(rows), torch.from_numpy(material.label[rows]))
            for rows in (self.split.train, self.split.val)
        )
        return training, validation


def run_id(config: Config, seed: int) -> str:
    described = json.dumps([config.model_dump(mode="json"), seed], sort_keys=True)
    return hashlib.sha256(described.encode()).hexdigest()[:16]


def refreshed(run: Run, plan: Plan) -> Run:
    """A reused run learns what is now known of its data: copies among its test rows, names of channels."""
    test, view = run.predictions(), plan.split.view[plan.split.test]
    if np.array_equal(test.index, plan.split.test) and (ranks(test.view) != ranks(view)).any():
        run = run.with_views(view, plan.split.guard)
    now, stored = plan.dataset.described(), run.record.recipe
    if stored in (None, now) or not (plan.dataset.recipe or now.channels or now.cell_size):
        return run
    return run.amend(lambda record: record.model_copy(update={"recipe": now}))
