"""Metrics that are no mean over samples, such as AUROC, written as one.

A sample's *share* is the metric plus that sample's pull on it (DeLong et al. 1988). The shares average to the
metric and vary as it does, so intervals, seeds, folds and the paired test treat them as they do right
answers.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv

from suite.measure.figures import Interval
from suite.measure.scores import Floats, Labels, ranks


def open_set_shares(
    novelty: NDArray[np.floating], known: NDArray[np.bool_], right: NDArray[np.bool_]
) -> dict[str, Floats]:
    """AUROC: how often an unknown sample is stranger than a known one. OSCR (Dhamija et al. 2018): how often
    it is, and the known one is also classified rightly. A tie counts as half."""
    shares = {}
    for name, counted in (("auroc", known), ("oscr", known & right)):
        wins = np.zeros(len(novelty))
        wins[counted] = 1 - _below(novelty[~known], novelty[counted]) / (~known).sum()
        wins[~known] = _below(novelty[counted], novelty[~known]) / known.sum()
        metric = wins[known].mean()
        shares[name] = metric + (wins - metric) * len(wins) / np.where(known, known.sum(), (~known).sum())
    return shares


def mean_share(shares: Floats) -> float:
    return round(float(np.clip(shares.mean(), 0, 1)), 12)


def share_interval(shares: Floats, view: Labels, label: Labels) -> Interval:
    """The 95% interval of the mean of `shares` (N,), which resamples views. Unknown samples have the label
    -1.

    It is Jeffreys' interval for as many single samples as would vary as much. They are at most three times
    the views of the smaller side, which is an AUROC's own count at chance, so that a perfect score keeps a
    width.
    """
    mean, codes = mean_share(shares), ranks(view)
    pulls = np.bincount(codes, shares - mean) / len(shares)
    variance = float(pulls @ pulls) * len(pulls) / max(len(pulls) - 1, 1)
    fewest = min(len(np.unique(codes[side])) for side in (label < 0, label >= 0) if side.any())
    worth = min(mean * (1 - mean) / variance, 3 * fewest) if variance > 1e-18 else fewest
    low, high = betaincinv(mean * worth + 0.5, (1 - mean) * worth + 0.5, (0.025, 0.975)).tolist()
    return min(low, mean), max(high, mean)


def _below(values: NDArray[np.floating], limits: NDArray[np.floating]) -> Floats:
    ordered = np.sort(values)
    return (np.searchsorted(ordered, limits, "left") + np.searchsorted(ordered, limits, "right")) / 2
