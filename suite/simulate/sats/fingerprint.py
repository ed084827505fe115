"""Knows the published `sats12` on any machine, although floating point differs from one to the next.

A random projection keeps distances, so two datasets' fingerprints are about as far apart as their values.
"""

import numpy as np
from numpy.typing import NDArray

from suite.data.dataset import Dataset

DIGEST = "b4cd23579379db3a"
TOLERANCE = 0.03  # of the norm, which is what ten wholly different views in 28,800 would make
_LENGTH = 16
PUBLISHED = np.array([
    [-1.020, 1.046, -5.139, 2.877, 0.697, -5.261, -3.162, 2.745,
     1.445, 2.315, -3.389, 3.890, 0.162, 0.403, -2.985, 1.337],
    [-1.361, 8.925, -6.022, 0.193, -4.918, -0.164, -0.618, -4.796,
     -4.842, 7.492, -2.711, -3.676, -7.519, 8.454, 6.694, -3.914],
])  # fmt: skip


def fingerprint(dataset: Dataset) -> NDArray[np.float64]:
    """(profiles and clouds, 16). Each row of the data has weights that depend on its place and class."""
    random, found = np.random.RandomState(0), []
    assert dataset.split is not None
    by_class = random.normal(size=(len(dataset.classes), 3, _LENGTH))[dataset.label, dataset.split]
    for array in dataset.modalities.values():
        values = array.view(np.float32).reshape(len(array), -1)
        projected = values @ random.normal(size=(values.shape[1], _LENGTH)).astype(np.float32)
        found.append((projected * by_class * random.choice([-1, 1], projected.shape)).sum(0))
    return np.array(found) / np.sqrt(len(dataset))


def matches(dataset: Dataset, published: NDArray[np.float64] = PUBLISHED) -> bool:
    error = np.linalg.norm(fingerprint(dataset) - published, axis=1)
    return bool((error <= TOLERANCE * np.linalg.norm(published, axis=1)).all())
