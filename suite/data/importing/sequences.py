"""Which samples are one recording, whose neighbours are near copies that a split must not scatter."""

import numpy as np

from suite.data.importing.arrays import Array, magnitudes
from suite.data.importing.options import Job
from suite.data.importing.part import Part, gather

_PAIRS = 256  # tried in each run of samples


def find_sequences(
    parts: list[Part], values: Array, label: Array, has_aspects: bool, job: Job
) -> Array | None:
    """An id for each sample, shared by the rows of a recording; None if there is no recording."""
    # A file of several samples is one place, and so is a folder of single ones.
    places: dict[object, int] = {}
    keys = [index if part.rows > 1 else part.name.file.rpartition("/")[0] for index, part in enumerate(parts)]
    place = gather(
        parts,
        [
            places.setdefault((key, part.name.split), len(places))
            for key, part in zip(keys, parts, strict=True)
        ],
    )
    run = _joint_codes(place, label)
    if (stated := stated_ids(parts, "sequence")) is not None:
        return _joint_codes(run, stated)
    starts = np.cumsum([0] + [part.rows for part in parts[:-1]])
    one_class = np.minimum.reduceat(label, starts) == np.maximum.reduceat(label, starts)
    matrices = [
        part.rows > 1 and not part.views and alike
        for part, alike in zip(parts, one_class.tolist(), strict=True)
    ]
    recorded = gather(parts, matrices)
    if any(matrices):
        job.note(f"Each of {sum(matrices):,} matrices of one class is taken as a recording, in time order.")
    if not has_aspects and (found := _near_copies(values, run, ~recorded)).any():
        job.note(
            f"Neighbours among {found.sum():,} samples are near copies, so they are taken as recordings."
        )
        recorded |= found
    return np.where(recorded, run, run.max() + 1 + np.arange(len(run))) if recorded.any() else None


def stated_ids(parts: list[Part], key: str) -> Array | None:
    """The files' own `group` or `sequence` ids. Samples without one each get their own."""
    if not any(key in part.columns for part in parts):
        return None
    ids = gather(parts, [part.columns.get(key, "") for part in parts])
    return np.where(ids == "", -1 - np.arange(len(ids)), np.unique(ids, return_inverse=True)[1])


def _joint_codes(first: Array, second: Array) -> Array:
    second = second - second.min()
    return np.unique(first * (second.max() + 1) + second, return_inverse=True)[1]


def _near_copies(values: Array, run: Array, unknown: Array) -> Array:
    """The samples of the runs in which a sample resembles the next more than it does a distant one."""
    rows = np.flatnonzero(unknown)
    rows = rows[np.argsort(run[rows], kind="stable")]
    runs = [
        members for members in np.split(rows, np.flatnonzero(np.diff(run[rows])) + 1) if len(members) >= 4
    ]
    found = np.zeros(len(run), bool)
    wins = [_neighbour_is_nearer(values, members) for members in runs]
    everywhere = bool(wins) and _beats_chance(np.concatenate(wins))
    for members, won in zip(runs, wins, strict=True):
        found[members] = everywhere or _beats_chance(won)
    return found


def _neighbour_is_nearer(values: Array, members: Array) -> Array:
    count = len(members)
    first = np.unique(np.linspace(0, count - 2, _PAIRS).astype(int))
    distant = (
        first + np.random.RandomState(0).randint(max(2, count // 4), max(3, 3 * count // 4), len(first))
    ) % count
    here, beside, far = (
        magnitudes(values[members[at]]).reshape(len(at), -1) for at in (first, first + 1, distant)
    )
    return np.square(here - beside).sum(1) < np.square(here - far).sum(1)


def _beats_chance(won: Array) -> bool:
    """By a clear margin, and by three and a half standard errors."""
    return bool(won.mean() > 0.5 + max(0.1, 1.75 / np.sqrt(len(won))))
