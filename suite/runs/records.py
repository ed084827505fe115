"""The run record, formats 1 and 2. Reading one needs no torch."""

import operator
from typing import Any, Literal

from pydantic import Field

from suite.data.recipe import Guard, Levels, Recipe
from suite.measure.figures import Cost, Interval, Part, Stress
from zoo.specs import format_spec

FORMAT = 2


class ModelSpecs(Part):
    """The specs as typed, with default options left out."""

    hrrp: str | None = None
    pc: str | None = None
    fuse: str | None = None

    def __str__(self) -> str:
        return " + ".join(spec for spec in (self.hrrp, self.pc, self.fuse) if spec)


class Metrics(Part):
    accuracy: float
    f1: float
    precision: float
    recall: float


class Training(Part):
    """Curves have one value an epoch. `best_epoch` counts from 1, and is 0 for a classical model."""

    epochs: int
    best_epoch: int
    still_improving: bool
    seconds: float
    train_loss: list[float]
    val_loss: list[float]
    val_accuracy: list[float]
    step: str = "eager"


class Counts(Part):
    train: int
    val: int
    test: int
    test_views: int
    moved: int


class Component(Part):
    """A registered name with every option spelled out, and the version of its code."""

    name: str
    options: dict[str, Any]
    revision: int
    source: str


class Config(Part):
    """All that decides a run, apart from its seed."""

    parts: dict[str, Component]
    sizes: dict[str, int]
    model_revision: int
    data_hash: str = Field(pattern=r"^[0-9a-f]{16}$")
    split: str
    shots: int | None = None
    protocol: Component
    settings: dict[str, Any]
    training_revision: int
    # Absent while they have their defaults, so that the runs of format 1 keep their ids.
    independent: bool = Field(False, exclude_if=operator.not_)
    guarded: str | None = Field(None, exclude_if=operator.not_)  # see `Split`
    head: Literal["readout"] | None = Field(None, exclude_if=operator.not_)  # of a plugin that names none
    start: dict[str, str] = Field({}, exclude_if=operator.not_)  # digests of what the model loads

    @property
    def architecture(self) -> str:
        """Equal for runs that build the same model, whatever they train it on."""
        return self.model_dump_json(include={"parts", "sizes", "model_revision", "head", "start"})


class Provenance(Part):
    created: str
    versions: dict[str, str]
    device: str
    threads: int
    kernels: dict[str, str]
    data_hash: str
    data_argument: str  # what `--data` takes to name the data again, without the folder of a path
    signed_profiles: bool = False  # whether they held negative values, as dB data does
    plugins: dict[str, str]


class Record(Part):
    format: Literal[1, 2] = 2
    id: str = Field(pattern=r"^[0-9a-f]{16}$")
    model: ModelSpecs
    data: str
    split: str
    protocol: str
    overrides: dict[str, Any]
    seed: int
    metrics: Metrics
    intervals: dict[str, Interval]
    classes: list[str]
    class_recall: list[float | None]
    confusion: list[list[int]]
    counts: Counts
    training: Training
    cost: Cost
    costs: dict[str, Cost]
    config: Config
    provenance: Provenance
    weights_sha256: str
    stress: Stress | None = None
    # From format 2 on.
    guard: Guard | None = None
    recipe: Recipe | None = None
    levels: Levels | None = None  # of the training profiles
    probe: list[float] | None = Field(None, exclude_if=operator.not_)  # with `start`: logits of set inputs

    @property
    def protocol_label(self) -> str:
        """The protocol with its overrides, e.g. "quick:epochs=5"."""
        return format_spec(self.protocol, self.overrides)

    def with_cost(self, cost: Cost) -> "Record":
        return self.model_copy(update={"cost": cost, "costs": self.costs | {str(cost.device): cost}})
