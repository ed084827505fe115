"""Accuracy and the macro averages, with intervals that resample independent views."""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

METRICS = ("accuracy", "f1", "precision", "recall")
Labels = NDArray[np.integer[Any]]
Floats = NDArray[np.float64]
_DRAWS = 2000


def confusion_matrix(label: Labels, predicted: Labels, classes: int) -> NDArray[np.int64]:
    """Counts with a row for each true class and a column for each predicted one."""
    return np.bincount(label.astype(np.int64) * classes + predicted, minlength=classes**2).reshape(
        classes, classes
    )


def scores(confusion: NDArray[Any]) -> dict[str, float]:
    """The metrics. As in scikit-learn, macro averages run over the classes that occur or are predicted."""
    tallies = np.stack([confusion.diagonal(), confusion.sum(1), confusion.sum(0)]).astype(float)
    return dict(zip(METRICS, _metrics(tallies[:, tallies.any(0)]).tolist(), strict=True))


def class_recall(confusion: NDArray[Any]) -> list[float | None]:
    """Each class's recall, or None for one with no test sample."""
    return [
        float(hits / count) if count else None
        for hits, count in zip(confusion.diagonal(), confusion.sum(1), strict=True)
    ]


def intervals(label: Labels, predicted: Labels, view: Labels) -> dict[str, tuple[float, float]]:
    """95% intervals of the metrics. `predicted` is (N,), or (seeds, N) for the metrics' mean over seeds.

    This is a Bayesian bootstrap of views with Jeffreys' prior, half a view right and half a view wrong.
    For the accuracy of single samples that is the Jeffreys interval, which keeps its coverage near
    100%, where the plain bootstrap shrinks to a point.
    """
    predicted = np.atleast_2d(predicted)
    classes, codes = np.unique(np.vstack([label, predicted]), return_inverse=True)
    codes, count = codes.reshape(-1, len(label)), len(classes)
    alike, tallies = _kinds_of_view(codes[0], codes[1:], view, count)
    # The prior's views are spread evenly over the classes; a wrong one counts for the other classes.
    weights = np.stack(
        [_gamma(shape, slot) for slot, shape in enumerate([0.5 / count] * 2 * count + alike.tolist())]
    )
    right, wrong = weights[: 2 * count].reshape(2, count, _DRAWS) * (len(label) / alike.sum())
    mistaken_for = (wrong.sum(0) - wrong) / max(count - 1, 1)
    drawn = (tallies.T @ weights[2 * count :]).reshape(3, count, _DRAWS)
    ordered = np.sort(_metrics(drawn + np.stack([right, right + wrong, right + mistaken_for])), axis=1)
    found = _metrics((alike @ tallies).reshape(3, count))
    low, high = np.minimum(ordered[:, _DRAWS // 40], found), np.maximum(ordered[:, -1 - _DRAWS // 40], found)
    return dict(zip(METRICS, zip(low.tolist(), high.tolist(), strict=True), strict=True))


@functools.lru_cache(4096)
def _gamma(shape: float, slot: int) -> Floats:
    """The resampled weight of `shape` views. Seeded by its slot, so that equal tests get equal intervals."""
    return np.random.default_rng(slot).standard_gamma(shape, _DRAWS)


def _metrics(tallies: Floats) -> Floats:
    """`METRICS` along the first axis, from (3, classes, ...): hits, true and predicted counts."""
    hits, true, claimed = tallies

    def macro(top: Floats, bottom: Floats) -> Floats:
        return (top / (bottom + (bottom == 0))).sum(0) / len(top)

    return np.array(
        [hits.sum(0) / true.sum(0), macro(2 * hits, true + claimed), macro(hits, claimed), macro(hits, true)]
    )


def _kinds_of_view(label: Labels, predicted: Labels, view: Labels, classes: int) -> tuple[Labels, Floats]:
    """Views with equal tallies are drawn as one, so the cost does not grow with the test set.

    Returns how many views there are of each kind, and a kind's tallies (3·classes), averaged over seeds.
    """
    view = np.unique(view, return_inverse=True)[1]
    salt = np.random.default_rng(0).integers(2**63, size=(classes, classes), dtype=np.uint64)
    signature = np.zeros(view.max() + 1, np.uint64)
    np.add.at(signature, view, salt[label, predicted].sum(0))
    _, kind, alike = np.unique(signature, return_inverse=True, return_counts=True)
    first = kind[view] * 3 * classes
    true, claimed = np.broadcast_arrays(first + label, first + predicted)
    cells = np.concatenate([true[true == claimed], true.ravel() + classes, claimed.ravel() + 2 * classes])
    totals = np.bincount(cells, minlength=len(alike) * 3 * classes).reshape(len(alike), -1)
    return alike, totals / alike[:, None] / len(predicted)
