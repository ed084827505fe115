"""Open-set recognition: some classes are never trained on, and should be called unknown."""

from typing import Annotated

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import Field

from suite.measure.cost import feature_width
from suite.measure.shares import open_set_shares
from suite.runs.predictions import Predictions
from suite.runs.tasks.task import Material, Task, Tested, classes_named
from suite.runs.test import features_and_logits, finite
from suite.train.batches import Labelled, Rows
from zoo.errors import require
from zoo.model import Classifier
from zoo.novelty import Novelty, Score

UNKNOWN = "unknown"


class OpenSet(Task):
    """The threshold lets the share `accept` of the validation samples through."""

    ranked_by = "oscr"

    def __init__(
        self, unknown: str, score: Score = "mahalanobis", accept: Annotated[float, Field(gt=0, le=1)] = 0.95
    ) -> None:
        self.unknown, self.score, self.accept = unknown, score, accept

    def held_out(self, classes: list[str]) -> list[str]:
        names = classes_named(self.unknown, classes)
        require(
            UNKNOWN in names or UNKNOWN not in classes, f"Rename the class '{UNKNOWN}', or hold it out too."
        )
        return names

    def check(self, material: Material) -> None:
        known = material.label[material.split.test] >= 0
        require(
            known.any() and not known.all(),
            f"The test side of {material.split.name} needs known and unknown classes. Use another split.",
        )

    def equip(self, model: Classifier) -> None:
        model.novelty = Novelty(self.score, model.num_classes, feature_width(model))

    def calibrate(self, model: Classifier, training: Labelled, validation: Labelled) -> None:
        assert model.novelty is not None
        if self.score == "mahalanobis":
            model.novelty.learn_classes(features_and_logits(model, training[0])[0], training[1])
        strangeness = novelty_of(model, validation[0])[1]
        limit = float(np.quantile(strangeness, self.accept, method="higher"))
        model.novelty.threshold.fill_(limit + 1e-5 * abs(limit))  # so that rounding cannot reject that sample

    def test(self, model: Classifier, material: Material) -> Tested:
        assert model.novelty is not None
        rows, threshold = material.split.test, float(model.novelty.threshold)
        label, (probability, novelty) = material.label[rows], novelty_of(model, material.take(rows))
        shares = open_set_shares(novelty, label >= 0, probability.argmax(1) == label)
        findings = {
            "threshold": threshold,
            "known_accepted": float((novelty[label >= 0] <= threshold).mean()),
            "unknown_rejected": float((novelty[label < 0] > threshold).mean()),
        }
        predictions = Predictions(rows, label, material.split.view[rows], probability, shares, novelty)
        return Tested(predictions, model.classes, findings)


@torch.no_grad()
def novelty_of(model: Classifier, rows: Rows) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Each row's class probabilities, and how strange it is."""
    assert model.novelty is not None
    features, logits = features_and_logits(model, rows)
    pieces = zip(features.split(256), logits.split(256), strict=True)
    novelty = torch.cat([model.novelty(a.to(rows.device), b.to(rows.device)).cpu() for a, b in pieces])
    return logits.softmax(1).numpy(), finite(novelty).numpy()
