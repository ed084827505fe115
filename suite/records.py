"""The run record, formats 1 and 2. Reading one needs no torch."""

import operator
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from suite.data.recipe import Guard, Levels, Recipe
from zoo.specs import format_spec

FORMAT = 2
Interval = tuple[float, float]


class Part(BaseModel):
    # Fields that a later release adds survive being read and written by this one.
    model_config = ConfigDict(extra="allow", allow_inf_nan=False)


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


class Cost(Part):
    """Counts are for one sample, latency for a batch of one, throughput and memory for `batch`.

    What depends on a device is None until it has been measured on one.
    """

    params: int
    macs: int
    executed_macs: int
    macs_by_op: dict[str, int]
    uncounted: list[str]
    device: str | None = None
    latency_ms: float | None = None
    latency_quartiles_ms: Interval | None = None
    batch: int | None = None
    throughput: float | None = None
    peak_memory_mb: float | None = None
    kernels: dict[str, str] = {}
    optimized_latency_ms: float | None = None  # through `zoo.optimize`, if that was asked for
    optimized_by: str | None = None
    contended: bool = False  # other programs took its cores, so the times are too long

    def untimed(self) -> "Cost":
        """The counts alone."""
        return Cost(
            **{name: getattr(self, name) for name, field in Cost.model_fields.items() if field.is_required()}
        )

    def with_optimized_of(self, other: "Cost") -> "Cost":
        return self.model_copy(update=other.model_dump(include={"optimized_latency_ms", "optimized_by"}))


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
    shots: int | None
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


class StressCurve(Part):
    """Test accuracy at each level of one disturbance, mildest first. `levels` are labels, in `unit`."""

    unit: str
    levels: list[str]
    accuracy: list[float]


class Stress(Part):
    """What `zoo stress` found. Only results of one `revision` are compared."""

    revision: int
    robustness: float
    curves: dict[str, StressCurve]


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
