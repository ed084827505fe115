"""Windows: so many consecutive rows of one sequence. A window goes by the number of its last row."""

import numpy as np
from numpy.typing import NDArray

from suite.data.samples import Samples
from suite.data.views import Index
from zoo.errors import require


def window_ends(
    samples: Samples, rows: Index, frames: int, sliding: bool, label: Index | None = None
) -> Index:
    """Of the windows that lie wholly within `rows` and one class. Unless `sliding`, they share no row."""
    order, inside = _in_time(samples), np.zeros(len(samples), bool)
    inside[rows] = True
    assert samples.sequence is not None
    keys = np.array([samples.sequence, inside, inside if label is None else label])[:, order]
    starts: NDArray[np.bool_] = np.r_[True, np.diff(keys).any(0)]
    place = np.arange(len(order))
    count = place + 1 - np.maximum.accumulate(place * starts)  # of the run's rows so far
    return np.sort(order[inside[order] & (count >= frames if sliding else count % frames == 0)])


def rows_within(samples: Samples, ends: Index, frames: int | None) -> Index:
    """(windows, frames), oldest first. Without `frames`, each row stands alone."""
    if not frames:
        return ends
    order = _in_time(samples)
    return order[np.argsort(order)[ends][:, None] + np.arange(1 - frames, 1)]


def _in_time(samples: Samples) -> Index:
    require(
        samples.sequence is not None,
        f"A temporal model needs recordings, and {samples.name} has none. Give it a `sequence`: a column or "
        "array that is equal for the rows of one recording.",
    )
    return np.argsort(np.asarray(samples.sequence), kind="stable")
