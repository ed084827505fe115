"""A paired test of two models' accuracy, in which both the test views and the seeds are samples."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr, stdtrit

from suite.measure.scores import Floats, Labels


@dataclass(frozen=True)
class Comparison:
    """The first model's accuracy minus the second's, its 95% interval, and the two-sided p-value of a tie."""

    difference: float
    interval: tuple[float, float]
    p_value: float


def paired_test(first: NDArray[np.bool_], second: NDArray[np.bool_], view: Labels) -> Comparison:
    """Compare two tables (seeds, samples) of right answers on the same samples.

    The variance is that of a two-way random-effects model: the views' share, from the paired
    differences, plus what each model's seeds vary by beyond their scatter over views. The degrees of
    freedom are Satterthwaite's. With one seed each this is the paired t-test over views.
    """
    view = np.unique(view, return_inverse=True)[1]
    sizes = np.bincount(view)
    (a, accuracy_a), (b, accuracy_b) = (_by_view(right, view, sizes) for right in (first, second))
    difference, views = float(accuracy_a.mean() - accuracy_b.mean()), len(sizes)
    if views < 2:
        return Comparison(difference, (-1.0, 1.0), 1.0)
    scale = views / (views - 1)
    over_views = scale * float(((a.mean(0) - b.mean(0)) ** 2).sum())
    over_seeds, seed_uncertainty = 0.0, 0.0
    for shares, accuracy in ((a, accuracy_a), (b, accuracy_b)):
        if (seeds := len(accuracy)) > 1:
            spread = float(accuracy.var(ddof=1)) / seeds
            over_seeds += spread - scale * float(shares.var(0, ddof=1).sum()) / seeds
            seed_uncertainty += spread**2 / (seeds - 1)
    variance = over_views + max(over_seeds, 0)
    if variance < 1e-20:
        return Comparison(difference, (difference, difference), float(abs(difference) < 1e-12))
    freedom = variance**2 / (over_views**2 / (views - 1) + seed_uncertainty * (over_seeds > 0))
    error = math.sqrt(variance)
    reach = float(stdtrit(freedom, 0.975)) * error
    interval = (max(difference - reach, -1.0), min(difference + reach, 1.0))
    return Comparison(difference, interval, float(2 * stdtr(freedom, -abs(difference) / error)))


def _by_view(right: NDArray[np.bool_], view: Labels, sizes: Labels) -> tuple[Floats, Floats]:
    """How far each view pulls each seed's accuracy (seeds, views), and those accuracies."""
    hits = np.stack([np.bincount(view, answers, len(sizes)) for answers in right])
    accuracy = hits.sum(1) / len(view)
    return (hits - accuracy[:, None] * sizes) / len(view), accuracy
