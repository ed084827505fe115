"""Simulated predictions whose true scores are known in closed form, to calibrate the statistics on."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from suite.measure.scores import intervals
from suite.measure.significance import paired_test


@dataclass(frozen=True)
class World:
    """An answer is right when a standard normal falls below its threshold. Shares of its variance belong
    to the view, to the view and model, and to the seed; the rest is each answer's own."""

    accuracy: float = 0.7
    views: int = 120
    copies: int = 1  # the most samples that a view has
    classes: int = 3
    seed_share: float = 0.0

    def test_set(self, random):
        view = np.repeat(np.arange(self.views), random.integers(1, self.copies + 1, self.views))
        return random.integers(self.classes, size=self.views)[view], view, random.normal(size=self.views)

    def right(self, random, view, difficulty, seeds, accuracy):
        """(seeds, samples) of right answers, each right with probability `accuracy`."""
        shared = 0.4**0.5 * difficulty + 0.3**0.5 * random.normal(size=self.views)
        own = (0.3 - self.seed_share) ** 0.5 * random.normal(size=(seeds, len(view)))
        return shared[view] + self.seed_share**0.5 * random.normal(size=(seeds, 1)) + own < ndtri(accuracy)


def coverage(world, seeds, trials):
    """How often the intervals hold the true accuracy and the true F1. A mistake names the next class."""
    random = np.random.default_rng(1)
    recall = ndtr(ndtri(world.accuracy) + np.linspace(-0.3, 0.3, world.classes))
    truth = {"accuracy": recall.mean(), "f1": (2 * recall / (2 + recall - np.roll(recall, 1))).mean()}
    held = dict.fromkeys(truth, 0)
    for _ in range(trials):
        label, view, difficulty = world.test_set(random)
        right = world.right(random, view, difficulty, seeds, recall[label])
        found = intervals(label, np.where(right, label, (label + 1) % world.classes), view)
        for metric, value in truth.items():
            held[metric] += found[metric][0] <= value <= found[metric][1]
    return {metric: int(count) / trials for metric, count in held.items()}


def rejections(world, seeds, trials, gap=0.0):
    """How often the paired test tells apart two models whose true accuracies differ by `gap`."""
    random, rejected = np.random.default_rng(2), 0
    for _ in range(trials):
        _, view, difficulty = world.test_set(random)
        first, second = (
            world.right(random, view, difficulty, count, accuracy)
            for count, accuracy in zip(seeds, (world.accuracy + gap, world.accuracy), strict=True)
        )
        rejected += paired_test(first, second, view).p_value < 0.05
    return rejected / trials
