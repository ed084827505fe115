"""The first half of a run. It is handed training and validation rows, and has no way to the test's."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from suite.runtime.device import working_on
from suite.runtime.errors import reported_as_failure
from suite.runtime.seeding import seeded
from suite.runtime.weights import pack
from suite.train.batches import Labelled
from suite.train.checkpoint import Checkpoint, History
from suite.train.loop import train
from suite.train.protocols import Protocol
from zoo.model import Classifier
from zoo.specs import Spec


@dataclass(frozen=True)
class Blueprint:
    """All that decides a model's first weights."""

    parts: dict[str, Spec]
    sizes: dict[str, int]
    seed: int

    def build(self) -> Classifier:
        with seeded(self.seed, 0), reported_as_failure():
            return Classifier(self.parts, **self.sizes)


class Fitted(NamedTuple):
    model: Classifier
    history: History


def fit(
    blueprint: Blueprint,
    protocol: Protocol,
    training: Labelled,
    validation: Labelled,
    checkpoint: Checkpoint | None = None,
    on_epoch: Callable[[History], None] = lambda history: None,
) -> Fitted:
    """A new model, trained on the rows' device and left at its best epoch."""
    device = training[0].device
    model = blueprint.build().to(device)
    pack(model.state_dict())  # what cannot be stored shows before training
    with reported_as_failure(), working_on(device):
        return Fitted(
            model, train(model, training, validation, protocol, blueprint.seed, checkpoint, on_epoch)
        )
