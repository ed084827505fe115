"""The run record, formats 1 and 2. Reading one needs no torch."""

import operator
from typing import Any, ClassVar, Literal

from pydantic import Field

from suite.data.recipe import Guard, Levels, Recipe
from suite.measure.figures import Cost, Interval, Part, Stress
from zoo.specs import format_spec

FORMAT = 2
SHIPPED = "pretrained"  # what `--init` calls the weights that come with an encoder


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
    seen: int | None = Field(None, exclude_if=operator.not_)  # rows in the training and validation windows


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
    fold: tuple[int, int] | None = Field(None, exclude_if=operator.not_)  # see `Split`
    validation_shots: int | None = Field(None, exclude_if=operator.not_)  # runs of format 1 validated on all
    trials: int | None = Field(None, exclude_if=operator.not_)
    space: dict[str, str] = Field({}, exclude_if=operator.not_)
    task: Component | None = Field(None, exclude_if=operator.not_)
    frames: int | None = Field(None, exclude_if=operator.not_)
    aspect_error: float | None = Field(None, exclude_if=lambda error: error is None)  # None if none is given
    loss: Component | None = Field(None, exclude_if=operator.not_)
    init: str | None = Field(None, exclude_if=operator.not_)  # a digest of the weights
    freeze: bool = Field(False, exclude_if=operator.not_)
    scale: Literal["db"] | None = Field(None, exclude_if=operator.not_)  # for input steps
    cosine_scale: float | None = Field(None, exclude_if=operator.not_)

    # What tells apart the rows of one board. All else but the split and its fold starts a new board.
    OF_THE_ROW: ClassVar = (
        "parts",
        "model_revision",
        "head",
        "start",
        "space",
        "loss",
        "init",
        "freeze",
        "scale",
        "cosine_scale",
    )

    @property
    def keywords(self) -> dict[str, Any]:
        """Those of `zoo.Classifier`."""
        return self.sizes | self.model_dump(include={"scale", "cosine_scale"})

    @property
    def architecture(self) -> str:
        """Equal for runs that build the same model, whatever they train it on."""
        return self.model_dump_json(
            include={"parts", "sizes", "model_revision", "head", "start", "scale", "cosine_scale"}
        )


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


class Trial(Part):
    """`settings` are what it changed. Its scores are on validation data, at its best epoch."""

    number: int
    settings: dict[str, Any]
    state: Literal["complete", "pruned", "failed"]
    epochs: int = 0
    val_accuracy: float | None = None
    val_loss: float | None = None
    seconds: float = 0.0
    error: str | None = None


class Variant(Part):
    """The options that change the model or its task, as typed. `init` is an id, or `SHIPPED`."""

    task: str | None = None
    temporal: str | None = None
    aspect: str | None = None
    input: str | None = None
    loss: str | None = None
    init: str | None = None
    freeze: bool = False
    search: str | None = None  # where it is not the default space

    def chosen(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in Variant.model_fields}

    def named(self, model: ModelSpecs) -> str:
        """A row's name. The task is in its board's."""
        words = [
            f"{key} {value}"
            for key in ("temporal", "aspect", "input", "loss", "search")
            if (value := getattr(self, key))
        ]
        start = [f"{'frozen' if self.freeze else 'fine-tuned'} from {self.init[:10]}"] if self.init else []
        if self.init == SHIPPED:
            start = [SHIPPED, *["frozen"] * self.freeze]
        return ", ".join([str(model), *words, *start])


class Record(Variant):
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
    fold: int | None = None  # from 1
    ranked_by: str = "accuracy"
    findings: dict[str, Any] = Field({}, exclude_if=operator.not_)  # of its task
    trained_on: list[str] | None = Field(None, exclude_if=operator.not_)  # where they are not its `classes`
    trials: list[Trial] | None = None
    best_trial: int | None = None
    tuned: Config | None = Field(None, exclude_if=operator.not_)  # that of the best trial
    self_reported: bool = Field(False, exclude_if=operator.not_)  # it came in a pack

    @property
    def name(self) -> str:
        return self.named(self.model) + " (self-reported)" * self.self_reported

    @property
    def built(self) -> Config:
        """That of the stored weights."""
        return self.tuned or self.config

    @property
    def model_classes(self) -> list[str]:
        return self.trained_on or self.classes

    @property
    def board_label(self) -> str:
        """All that sets its board apart, but for the data and the split."""
        config, error = self.config, self.config.aspect_error
        marks = ["all validation labels"] * bool(config.shots and not config.validation_shots)
        marks += [f"task {self.task}"] * bool(self.task) + [f"{config.frames} frames"] * bool(config.frames)
        marks += [] if error is None else ["aspect given" + f" to ±{error:g}°" * (error > 0)]
        return ", ".join([self.protocol_label, *marks])

    @property
    def protocol_label(self) -> str:
        """The protocol with its overrides, e.g. "quick:epochs=5"."""
        return format_spec(self.protocol, self.overrides)

    def with_cost(self, cost: Cost) -> "Record":
        return self.model_copy(update={"cost": cost, "costs": self.costs | {str(cost.device): cost}})
