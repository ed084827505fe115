"""A model can see padding, so lengths that differ by class give the class away."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtrc

from zoo.errors import ZooError


def check_lengths(name: str, lengths: NDArray[Any], label: NDArray[Any], otherwise: str = "") -> None:
    """Stop if a profile's length predicts its class, beyond chance and by over 5 points."""
    if not np.ptp(lengths):
        return
    edges = np.quantile(lengths, np.linspace(0, 1, min(33, max(5, len(lengths) // 5))))
    bins, label = (np.unique(x, return_inverse=True)[1] for x in (np.searchsorted(edges, lengths), label))
    table = np.zeros((bins.max() + 1, label.max() + 1))
    np.add.at(table, (bins, label), 1)
    expected = np.outer(table.sum(1), table.sum(0)) / len(label)
    p_value = chdtrc((len(table) - 1) * label.max(), (np.square(table - expected) / expected).sum())
    score, chance = table.max(1).sum() / len(label), table.sum(0).max() / len(label)
    if p_value < 1e-3 and score > chance + 0.05:
        raise ZooError(
            f"{name}: the lengths differ by class, and a model can see the padding. Length alone classifies "
            f"{score:.0%} of the samples, against {chance:.0%} by chance. Keep only the cells that all have, "
            f"as `zoo data import --cell-columns 1:{lengths.min()}` does.{otherwise}"
        )


def unpadded_lengths(hrrp: NDArray[Any]) -> NDArray[np.int64]:
    """Each profile's length without a flat end. One that starts flat too has a silent background instead."""
    cells = hrrp.shape[2]
    lengths = np.full(len(hrrp), cells)
    padded = (hrrp[..., -1] == hrrp[..., -2]).all(1) & (hrrp[..., 0] != hrrp[..., -1]).any(1)
    starts_flat = (hrrp[..., 0] == hrrp[..., 1]).all(1)
    for rows in (
        np.array_split(np.flatnonzero(padded), 1 + len(hrrp) // 4096) if starts_flat.mean() < 0.5 else ()
    ):
        lengths[rows] = cells - (hrrp[rows, :, ::-1] != hrrp[rows, :, -1:]).any(1).argmax(1)
    return lengths
