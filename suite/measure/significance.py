"""A paired test of two models' accuracy, in which both the test views and the seeds are samples."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr, stdtrit

from suite.measure.figures import Interval
from suite.measure.scores import Floats, Labels, ranks

SIGNIFICANCE = 0.05


@dataclass(frozen=True)
class Comparison:
    """The first model's accuracy minus the second's, its 95% interval, and the two-sided p-value of a tie."""

    difference: float
    interval: Interval
    p_value: float
    significant: bool | None  # None with one seed each, since training noise is then unseen


def paired_test(first: NDArray[np.bool_], second: NDArray[np.bool_], view: Labels) -> Comparison:
    """Compare two tables (seeds, samples) of right answers on the same samples.

    The variance is that of a two-way random-effects model: the views' share, from the paired
    differences, plus what each model's seeds vary by beyond their scatter over views. The degrees of
    freedom are Satterthwaite's. With one seed each this is the paired t-test over views.
    """
    difference, interval, p_value = _test(first, second, ranks(view))
    verdict = p_value < SIGNIFICANCE if max(len(first), len(second)) > 1 else None
    return Comparison(difference, interval, p_value, verdict)


def _test(first: NDArray[np.bool_], second: NDArray[np.bool_], view: Labels) -> tuple[float, Interval, float]:
    sizes = np.bincount(view)
    a, b, views = _Seeds(first, view, sizes), _Seeds(second, view, sizes), len(sizes)
    difference = a.accuracy - b.accuracy
    if views < 2:
        return difference, (-1.0, 1.0), 1.0
    over_views = views / (views - 1) * _squares(a.pull - b.pull)
    over_seeds, seed_uncertainty = _training_noise(a, b)
    variance = over_views + max(over_seeds, 0)
    if variance < 1e-20:  # every view differs alike, which leaves the sign test
        if abs(difference) < 1e-12:
            return 0.0, (0.0, 0.0), 1.0
        p_value = 2.0 ** (1 - views)
        return difference, (difference,) * 2 if p_value < SIGNIFICANCE else (-1.0, 1.0), p_value
    freedom = variance**2 / (over_views**2 / (views - 1) + seed_uncertainty * (over_seeds > 0))
    error = math.sqrt(variance)
    reach = float(stdtrit(freedom, 1 - SIGNIFICANCE / 2)) * error
    interval = (max(difference - reach, -1.0), min(difference + reach, 1.0))
    return difference, interval, float(2 * stdtr(freedom, -abs(difference) / error))


class _Seeds:
    """One model's answers, reduced to the sums of squares that the test needs."""

    def __init__(self, right: NDArray[np.bool_], view: Labels, sizes: Labels) -> None:
        hits = np.array([np.bincount(view, answers, len(sizes)) for answers in right]) / len(view)
        self.count, each = len(right), hits.sum(1)
        pulls = hits - each[:, None] * (sizes / len(view))  # how far each view moves each seed's accuracy
        self.accuracy, self.pull = float(each.sum()) / self.count, pulls.sum(0) / self.count
        self.freedom, self.spread = self.count - 1, _squares(each - self.accuracy)
        self.excess = self.spread - len(sizes) / max(len(sizes) - 1, 1) * _squares(pulls - self.pull)
        self.deterministic = self.count > 1 and bool((right == right[0]).all())


def _training_noise(*models: _Seeds) -> tuple[float, float]:
    """What training adds to the difference's variance, and that term of Satterthwaite's denominator.

    One or two seeds often look steadier than they are, so the model with fewer is never taken to be the
    steadier one, unless its seeds answer alike: the two then share one estimate.
    """
    few, many = sorted(models, key=lambda model: model.count)
    steadier = few.excess * many.freedom <= many.excess * few.freedom
    if few.count < many.count and steadier and not few.deterministic:
        freedom = few.freedom + many.freedom
        weight = (1 / few.count + 1 / many.count) / freedom
        return weight * (few.excess + many.excess), (weight * (few.spread + many.spread)) ** 2 / freedom
    weighted = [(model, 1 / (model.count * model.freedom)) for model in models if model.freedom]
    return (
        sum(weight * model.excess for model, weight in weighted),
        sum((weight * model.spread) ** 2 / model.freedom for model, weight in weighted),
    )


def _squares(values: Floats) -> float:
    return float(np.vdot(values, values))
