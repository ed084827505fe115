"""Accuracy and the macro averages, with intervals that resample independent views."""

import functools
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv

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
    """The metrics. Macro averages run over the classes that the scored rows contain."""
    tallies = np.array([confusion.diagonal(), confusion.sum(1), confusion.sum(0)], float)
    return dict(zip(METRICS, _metrics(tallies[:, tallies[1] > 0]).tolist(), strict=True))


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
    table = np.vstack([label, predicted])
    occurs = np.bincount(label, minlength=table.max() + 1) > 0
    count = int(occurs.sum())  # which is also the code of any class that is only predicted
    codes = table if occurs.all() else np.where(occurs, occurs.cumsum() - 1, count)[table]
    alike, tallies = _kinds_of_view(codes[0], codes[1:], view, count)
    views = int(alike.sum())
    shapes = np.concatenate([[0.5 / count] * (2 * count), alike])
    tallies = np.concatenate([_prior_views(count) * (len(label) / views), tallies])
    totals = np.array([alike @ tallies[2 * count :], shapes @ tallies])
    found, with_prior = _metrics(totals.T.reshape(3, count, 2)).T.tolist()
    weights = np.array([_gamma(shape, slot) for slot, shape in enumerate(shapes.tolist())])
    drawn = _macro(*(tallies.T.astype(np.float32) @ weights).reshape(3, count, _DRAWS))
    means = (drawn.sum(1) / _DRAWS).tolist()
    drawn.sort()
    a_class = max(views / count, 2)
    widen = math.sqrt((a_class + 1) / (a_class - 1))
    # F1 is concave: a sample's falls short of the truth by about as much as a draw's does of the sample's.
    centres = [2 * with_prior[1] - means[0], *means[1:]]
    ends = [_accuracy_interval(shapes, *tallies.reshape(-1, 3, count).sum(2).T[:2])] + [
        [centre + widen * (float(draws[place]) - mean) for place in (_DRAWS // 40, -1 - _DRAWS // 40)]
        for draws, mean, centre in zip(drawn, means, centres, strict=True)
    ]
    return {
        name: (max(min(low, score), 0.0), min(max(high, score), 1.0))
        for name, score, (low, high) in zip(METRICS, found, ends, strict=True)
    }


def _accuracy_interval(shapes: Floats, hits: Floats, sizes: Floats) -> list[float]:
    """That of the beta distribution with the bootstrap's mean and variance, so that no draw adds noise."""
    total, views = float(shapes @ sizes), float(shapes.sum())
    mean = float(shapes @ hits) / total
    variance = float(shapes @ (hits - mean * sizes) ** 2) / total**2 * views / (views + 1)
    worth = max(mean * (1 - mean) / variance - 1, 1)  # in single samples
    return betaincinv(mean * worth, (1 - mean) * worth, (0.025, 0.975)).tolist()


@functools.lru_cache(8)
def _prior_views(classes: int) -> Floats:
    """The tallies of one right and one wrong view of each class. A wrong one counts for all the others."""
    same = np.eye(classes)
    return np.block([[same, same, same], [0 * same, same, (1 - same) / max(classes - 1, 1)]])


@functools.lru_cache(8192)
def _gamma(shape: float, slot: int) -> NDArray[np.float32]:
    """The resampled weight of `shape` views. Seeded by its slot, so that equal tests get equal intervals."""
    return np.random.default_rng(slot).standard_gamma(shape, _DRAWS).clip(1e-20).astype(np.float32)


def ranks(values: Labels) -> Labels:
    """Each value's place among the distinct ones: `np.unique`'s inverse, without its overhead."""
    ordered = np.sort(values)
    return np.searchsorted(ordered[:-1][ordered[1:] != ordered[:-1]], values)


def _metrics(tallies: Floats) -> Floats:
    """`METRICS` along the first axis, from (3, classes, ...): hits, true and predicted counts."""
    hits, true, claimed = tallies
    return np.concatenate([[hits.sum(0) / true.sum(0)], _macro(hits, true + 1e-300, claimed + 1e-300)])


def _macro(hits: NDArray[Any], true: NDArray[Any], claimed: NDArray[Any]) -> NDArray[Any]:
    """F1, precision and recall, from counts (classes, ...) that are never zero below the line."""
    sums = [2 * (hits / (true + claimed)).sum(0), (hits / claimed).sum(0), (hits / true).sum(0)]
    return np.array(sums) / len(hits)


def _kinds_of_view(label: Labels, predicted: Labels, view: Labels, classes: int) -> tuple[Labels, Floats]:
    """Views with equal tallies are drawn as one, so the cost does not grow with the test set.

    Returns how many views there are of each kind, and a kind's tallies (3·classes), averaged over seeds.
    """
    view = ranks(view)
    signature = np.zeros(view.max() + 1, np.uint64)
    np.add.at(signature, view, _salt(classes)[label, predicted].sum(0))
    kind = ranks(signature)
    alike = np.bincount(kind)
    first = kind[view] * 3 * classes
    true, claimed = first + label, first + predicted
    cells = np.concatenate(
        [
            claimed[predicted == label],
            *[true + classes] * len(claimed),
            claimed[predicted < classes] + 2 * classes,
        ]
    )
    totals = np.bincount(cells, minlength=len(alike) * 3 * classes).reshape(len(alike), -1)
    return alike, totals / alike[:, None] / len(predicted)


@functools.lru_cache(8)
def _salt(classes: int) -> NDArray[np.uint64]:
    salts = np.random.default_rng(0).integers(2**63, size=(classes + 1, classes), dtype=np.uint64)
    return np.column_stack([salts[:-1], salts[-1]])
