"""Principal components, then support vector machines (Cortes and Vapnik 1995) with a Gaussian kernel.

Chosen here: a profile is raised to a power and scaled to unit length; there is one machine for each class
against the rest; and cross-validation on the training data picks the power, the components, γ and C.

Cortes and Vapnik, "Support-Vector Networks", Machine Learning 20(3), 1995.
"""

from collections.abc import Iterator
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from sklearn.decomposition import PCA
from sklearn.preprocessing import normalize
from torch import Tensor

from zoo.errors import require
from zoo.hrrp.classical import ABSENT, Classical
from zoo.ops.svm import fit_machines, gaussian_kernel

MAX_SAMPLES = 50_000  # an SVM's training time grows at least with their square
SEARCH_SAMPLES = 1_500
SEARCH_CLASSES = 20
FOLDS = 3
# The first of each is the default, and wins ties.
POWERS = (0.5, 1.0)
COMPONENTS = (64, 16)
GAMMAS = (1.0, 0.25, 4.0, 16.0)  # in units of 1 / the components' total variance
PENALTIES = (10.0, 1.0, 100.0)

Array = NDArray[Any]


class Settings(NamedTuple):
    power: float = POWERS[0]
    components: int = COMPONENTS[0]
    gamma: float = GAMMAS[0]
    penalty: float = PENALTIES[0]


class PcaSvm(Classical):
    """Until it is fitted, it holds one blank support vector a class."""

    power: Tensor
    mean: Tensor
    axes: Tensor
    support: Tensor
    weights: Tensor
    intercepts: Tensor

    def __init__(self, channels: int, length: int, num_classes: int = 2) -> None:
        super().__init__(num_classes)
        components = min(COMPONENTS[0], channels * length)
        self.register_buffer("power", torch.tensor(POWERS[0]))
        self.register_buffer("mean", torch.zeros(channels * length))
        self.register_buffer("axes", torch.zeros(components, channels * length))  # times √γ
        self.register_buffer("support", torch.zeros(num_classes, components))
        self.register_buffer("weights", torch.zeros(num_classes, num_classes))
        self.register_buffer("intercepts", torch.zeros(num_classes))

    def scores(self, rows: Tensor) -> Tensor:
        z = F.linear(F.normalize(rows**self.power, dim=1) - self.mean, self.axes)
        squares = z.square().sum(1, keepdim=True) + self.support.square().sum(1)
        return F.linear((2 * F.linear(z, self.support) - squares).exp(), self.weights, self.intercepts)

    def fit(self, profiles: Tensor, labels: Tensor) -> None:
        """Fit scaled `profiles` (N, C, L) and their `labels` (N,)."""
        self._check_labels(labels)
        require(
            len(labels) <= MAX_SAMPLES,
            f"pca-svm fits at most {MAX_SAMPLES:,} samples, not {len(labels):,}. Take fewer with --shots.",
        )
        rows, classes = profiles.flatten(1).numpy(), labels.numpy()
        require(len(np.unique(classes)) > 1, "pca-svm needs training samples of at least two classes.")
        settings, held_scores, held_classes = search(rows, classes)
        mean, axes, z = _project(rows, settings.power, settings.components)
        axes, z = axes * settings.gamma**0.5, z * settings.gamma**0.5
        present = labels.unique()
        weights, intercepts = torch.zeros(self.out_dim, len(z)), torch.full((self.out_dim,), float(ABSENT))
        weights[present], intercepts[present] = fit_machines(
            z, labels == present[:, None], 1.0, settings.penalty
        )
        used = weights.any(0)
        self._store(power=settings.power, mean=mean, axes=axes)
        self._store(support=z[used], weights=weights[:, used], intercepts=intercepts)
        self._calibrate(torch.from_numpy(held_scores), torch.from_numpy(held_classes))


def search(rows: Array, classes: Array) -> tuple[Settings, Array, Array]:
    """The settings that cross-validate best, with the scores and true columns of their held-out samples."""
    names, counts = np.unique(classes, return_counts=True)
    names = names[counts >= FOLDS][:SEARCH_CLASSES]
    if len(names) < 2:
        return Settings(), np.empty((0, 0)), np.empty(0, np.int64)
    rng, share = np.random.default_rng(0), SEARCH_SAMPLES // len(names)
    members = [rng.permutation(np.flatnonzero(classes == name))[:share] for name in names]
    columns = np.concatenate([np.full(len(member), column) for column, member in enumerate(members)])
    trials = _cross_validate(rows[np.concatenate(members)], columns)
    # Accuracy alone ties on small sets, so each sample counts by its margin, up to a point.
    settings, scores = max(trials, key=lambda trial: np.tanh(4 * _margins(trial[1], columns)).mean())
    return settings, scores, columns


def _cross_validate(rows: Array, columns: Array) -> Iterator[tuple[Settings, Array]]:
    fold = np.arange(len(rows)) % FOLDS  # rows come class by class, so this is stratified
    members = torch.from_numpy(columns == np.unique(columns)[:, None])
    for power, components in product(POWERS, COMPONENTS):
        z = _project(rows, power, components)[2]
        for gamma in GAMMAS:
            for penalty in PENALTIES:
                scores = np.empty((len(rows), len(members)))
                for held in (fold == index for index in range(FOLDS)):
                    weights, intercepts = fit_machines(z[~held], members[:, ~held], gamma, penalty)
                    scores[held] = F.linear(
                        gaussian_kernel(z[held], z[~held], gamma), weights, intercepts
                    ).numpy()
                yield Settings(power, components, gamma, penalty), scores


def _margins(scores: Array, columns: Array) -> Array:
    own = np.arange(scores.shape[1]) == columns[:, None]
    return scores[own] - np.where(own, -np.inf, scores).max(1)


def _project(rows: Array, power: float, components: int) -> tuple[Array, Array, Tensor]:
    """The mean, the principal axes and the rows' coordinates, scaled to a total variance of 1."""
    rows = normalize(rows**power)
    with np.errstate(invalid="ignore"):  # equal rows have no variance to take shares of
        pca = PCA(min(components, *rows.shape), svd_solver="randomized", random_state=0).fit(rows)
    axes = pca.components_ / max(pca.explained_variance_.sum(), 1e-8) ** 0.5
    return pca.mean_, axes, torch.from_numpy((rows - pca.mean_) @ axes.T).float()
