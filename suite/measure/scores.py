"""Accuracy and the macro averages, with intervals that resample independent views."""

import functools
import math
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

    With few views a class, the bootstrap of a macro average is too narrow, and that of F1 also too low.
    Both are corrected.
    """
    predicted = np.atleast_2d(predicted)
    table = np.vstack([label, predicted])
    occurs = np.bincount(table.ravel()) > 0
    codes, count = (occurs.cumsum() - 1)[table], int(occurs.sum())
    alike, tallies = _kinds_of_view(codes[0], codes[1:], view, count)
    views = int(alike.sum())
    shapes = np.concatenate([np.full(2 * count, 0.5 / count), alike])
    tallies = np.vstack([_prior_views(count) * (len(label) / views), tallies])
    weights = np.array([_gamma(shape, slot) for slot, shape in enumerate(shapes.tolist())])
    drawn = _metrics((tallies.T.astype(np.float32) @ weights).reshape(3, count, _DRAWS))
    totals = np.stack([alike @ tallies[2 * count :], shapes @ tallies], axis=1)
    found, with_prior = _metrics(totals.reshape(3, count, 2)).T
    mean = drawn.mean(1, dtype=float)
    drawn.sort()
    ends = drawn[:, [_DRAWS // 40, -1 - _DRAWS // 40]].astype(float)
    a_class = max(views / count, 2)
    ends[1:] = mean[1:, None] + (ends[1:] - mean[1:, None]) * math.sqrt((a_class + 1) / (a_class - 1))
    # F1 is concave: a sample's falls short of the truth by about as much as a draw's does of the sample's.
    ends[1] += 2 * (with_prior[1] - mean[1])
    low, high = np.minimum(ends[:, 0], found).clip(0), np.maximum(ends[:, 1], found).clip(0, 1)
    return dict(zip(METRICS, zip(low.tolist(), high.tolist(), strict=True), strict=True))


@functools.lru_cache(8)
def _prior_views(classes: int) -> Floats:
    """The tallies of one right and one wrong view of each class. A wrong one counts for all the others."""
    same = np.eye(classes)
    return np.block([[same, same, same], [0 * same, same, (1 - same) / max(classes - 1, 1)]])


@functools.lru_cache(8192)
def _gamma(shape: float, slot: int) -> NDArray[np.float32]:
    """The resampled weight of `shape` views. Seeded by its slot, so that equal tests get equal intervals."""
    return np.random.default_rng(slot).standard_gamma(shape, _DRAWS).clip(1e-20).astype(np.float32)


def _metrics(tallies: NDArray[Any]) -> NDArray[Any]:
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
    signature = np.zeros(view.max() + 1, np.uint64)
    np.add.at(signature, view, _salt(classes)[label, predicted].sum(0))
    _, kind, alike = np.unique(signature, return_inverse=True, return_counts=True)
    first = kind[view] * 3 * classes
    true, claimed = np.broadcast_arrays(first + label, first + predicted)
    cells = np.concatenate([true[true == claimed], true.ravel() + classes, claimed.ravel() + 2 * classes])
    totals = np.bincount(cells, minlength=len(alike) * 3 * classes).reshape(len(alike), -1)
    return alike, totals / alike[:, None] / len(predicted)


@functools.lru_cache(8)
def _salt(classes: int) -> NDArray[np.uint64]:
    return np.random.default_rng(0).integers(2**63, size=(classes, classes), dtype=np.uint64)
