"""From predictions to the scores of a record. It needs no torch."""

from typing import Any

from suite.measure.scores import class_recall, confusion_matrix, intervals, scores
from suite.measure.shares import mean_share, share_interval
from suite.runs.predictions import Predictions


def score(predictions: Predictions, classes: list[str]) -> dict[str, Any]:
    """The fields of a record that follow from its predictions."""
    known, shares = predictions.known, predictions.shares
    confusion = confusion_matrix(known.label, known.predicted, len(classes))
    return {
        "metrics": scores(confusion) | {name: mean_share(values) for name, values in shares.items()},
        "intervals": intervals(known.label, known.predicted, known.view)
        | {
            name: share_interval(values, predictions.view, predictions.label)
            for name, values in shares.items()
        },
        "classes": classes,
        "class_recall": class_recall(confusion),
        "confusion": confusion.tolist(),
    }
