"""The second half of a run: a fitted model answers the test rows, once."""

from typing import Any

import torch

from suite.data.dataset import Dataset
from suite.data.views import Index
from suite.measure.scores import class_recall, confusion_matrix, intervals, scores
from suite.runs.store import Predictions
from suite.runtime.device import working_on
from suite.runtime.errors import RunFailed, reported_as_failure
from suite.runtime.seeding import seeded
from suite.train.batches import Rows, labelled
from suite.train.loop import logits_of
from zoo.model import Classifier


def test(model: Classifier, dataset: Dataset, rows: Index, view: Index, device: torch.device) -> Predictions:
    """`view` numbers all the dataset's rows, alike for those that are not independent."""
    inputs, label = labelled(dataset, model.input_shapes, rows, device)
    with reported_as_failure(), working_on(device):
        return Predictions(rows, label.numpy(), view[rows], probabilities(model, inputs).numpy())


def probabilities(model: Classifier, rows: Rows) -> torch.Tensor:
    with seeded(0):  # for a plugin that draws random numbers at inference
        probability = logits_of(model, rows).softmax(1)
    if not probability.isfinite().all():
        raise RunFailed("The model's outputs hold NaN or infinity, so there is no score.")
    return probability


def score(predictions: Predictions, classes: list[str]) -> dict[str, Any]:
    """The fields of a record that follow from its predictions."""
    confusion = confusion_matrix(predictions.label, predictions.predicted, len(classes))
    return {
        "metrics": scores(confusion),
        "intervals": intervals(predictions.label, predictions.predicted, predictions.view),
        "classes": classes,
        "class_recall": class_recall(confusion),
        "confusion": confusion.tolist(),
    }
