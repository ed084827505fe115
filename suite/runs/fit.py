"""The first half of a run. It is handed training and validation rows, and has no way to the test's."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from torch import Tensor, nn

from suite.measure.cost import feature_width
from suite.runs.tasks.task import Task
from suite.runs.transfer import Source
from suite.runtime.device import working_on
from suite.runtime.errors import reported_as_failure
from suite.runtime.seeding import seeded
from suite.runtime.weights import pack
from suite.train.batches import Labelled
from suite.train.checkpoint import Checkpoint, History
from suite.train.loop import train
from suite.train.protocols import Protocol
from zoo.errors import require
from zoo.model import Classifier
from zoo.specs import Spec, signature_of


@dataclass(frozen=True)
class Blueprint:
    """All that decides a model's first weights, and what it is to learn."""

    parts: dict[str, Spec]
    sizes: dict[str, Any]  # the keywords of `Classifier`
    seed: int
    task: Spec | None = None
    loss: Spec | None = None
    source: Source | None = None
    freeze: bool = False

    def build(self) -> Classifier:
        with seeded(self.seed, 0), reported_as_failure():
            model = Classifier(self.parts, **self.sizes)
            require(
                not (self.loss and model.is_classical),
                "A classical model is fitted with no loss: leave out --loss.",
            )
            if self.source:
                self.source.load_into(model, self.parts)
                model.freeze(*self.source.encoders * self.freeze)
            task_of(self.task).equip(model)
            return model


class Fitted(NamedTuple):
    model: Classifier
    history: History


def task_of(spec: Spec | None) -> Task:
    task = spec.build() if spec else Task()
    require(isinstance(task, Task), f"The {spec and spec.entry} must be a suite.Task.")
    return task


def criterion_of(spec: Spec, counts: Tensor, dim: int, smoothing: float) -> nn.Module:
    criterion = spec.build(num_classes=len(counts), counts=counts, dim=dim, smoothing=smoothing)
    require(isinstance(criterion, nn.Module), f"The {spec.entry} must be a torch.nn.Module.")
    return criterion


def fit(
    blueprint: Blueprint,
    protocol: Protocol,
    training: Labelled,
    validation: Labelled,
    checkpoint: Checkpoint | None = None,
    on_epoch: Callable[[History], None] = lambda history: None,
) -> Fitted:
    """A new model, trained on the rows' device and left at its best epoch."""
    device, model = training[0].device, blueprint.build()
    pack(model.state_dict())  # what cannot be stored shows before training
    with reported_as_failure(), working_on(device):
        if blueprint.loss:
            with seeded(blueprint.seed, 0, 1):
                dim = (
                    feature_width(model)
                    if "dim" in signature_of(blueprint.loss.entry.load()).parameters
                    else 0
                )
                counts = training[1].bincount(minlength=model.num_classes)
                model.criterion = criterion_of(blueprint.loss, counts, dim, protocol.label_smoothing)
        history = train(
            model.to(device), training, validation, protocol, blueprint.seed, checkpoint, on_epoch
        )
        model.criterion = None
        task_of(blueprint.task).calibrate(model, training, validation)
    return Fitted(model, history)
