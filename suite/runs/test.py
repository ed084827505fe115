"""The second half of a run: a fitted model answers the rows that its task asks about."""

from torch import Tensor

from suite.runtime.errors import RunFailed
from suite.runtime.seeding import seeded
from suite.train.batches import Rows
from suite.train.loop import features_of, logits_of
from zoo.model import Classifier


def probabilities(model: Classifier, rows: Rows) -> Tensor:
    with seeded(0):  # for a plugin that draws random numbers at inference
        return finite(logits_of(model, rows).softmax(1))


def features_and_logits(model: Classifier, rows: Rows) -> tuple[Tensor, Tensor]:
    with seeded(0):
        features, logits = features_of(model, rows)
    return finite(features), finite(logits)


def finite(outputs: Tensor) -> Tensor:
    if not outputs.isfinite().all():
        raise RunFailed("The model's outputs hold NaN or infinity, so there is no score.")
    return outputs
