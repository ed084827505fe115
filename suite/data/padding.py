"""A model can see padding, so lengths that differ by class give the class away."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtrc

from zoo.errors import ZooError


def check_lengths(
    name: str, lengths: NDArray[Any], label: NDArray[Any], otherwise: str = "", kept: str = ""
) -> None:
    """Stop if a profile's length predicts its class, beyond chance and by over 5 points."""
    if not np.ptp(lengths):
        return
    edges, most = np.unique(lengths), min(33, max(5, len(lengths) // 5))
    edges = edges if len(edges) <= most else np.quantile(lengths, np.linspace(0, 1, most))
    bins, label = (np.unique(x, return_inverse=True)[1] for x in (np.searchsorted(edges, lengths), label))
    table = np.zeros((bins.max() + 1, label.max() + 1))
    np.add.at(table, (bins, label), 1)
    expected = np.outer(table.sum(1), table.sum(0)) / len(label)
    p_value = chdtrc((len(table) - 1) * label.max(), (np.square(table - expected) / expected).sum())
    # Classes count alike, as in the macro scores, so that a rare one cannot give itself away either.
    score, chance = (table / table.sum(0)).max(1).sum() / table.shape[1], 1 / table.shape[1]
    if p_value < 1e-3 and score > chance + 0.05:
        raise ZooError(
            f"{name}: the lengths differ by class, and a model can see the padding. Length alone gives a "
            f"mean recall of {score:.0%}, against {chance:.0%} by chance. Keep only the cells that all have, "
            f"as `zoo data import --cell-columns {kept or f'1:{lengths.min()}'}` does.{otherwise}"
        )


def check_padding(name: str, hrrp: NDArray[Any], label: NDArray[Any], otherwise: str) -> None:
    """Likewise for profiles that came padded, at either end."""
    check_lengths(name, _unpadded_lengths(hrrp), label, otherwise)
    lengths = _unpadded_lengths(hrrp[..., ::-1])
    check_lengths(name, lengths, label, otherwise, f"{hrrp.shape[2] - lengths.min() + 1}:last")


def _unpadded_lengths(hrrp: NDArray[Any]) -> NDArray[np.int64]:
    """Each profile's length without a flat end. One that starts flat too has a silent background instead."""
    lengths = np.full(len(hrrp), hrrp.shape[2])
    if (hrrp[..., 0] == hrrp[..., 1]).all(1).mean() < 0.5:
        padded = (hrrp[..., -1] == hrrp[..., -2]).all(1) & (hrrp[..., 0] != hrrp[..., -1]).any(1)
        for rows in np.array_split(np.flatnonzero(padded), 1 + len(hrrp) // 4096):
            lengths[rows] -= (hrrp[rows, :, ::-1] != hrrp[rows, :, -1:]).any(1).argmax(1)
    return lengths
