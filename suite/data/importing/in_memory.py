"""Lists of profiles or clouds of unequal sizes, evened out as files of them would be."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from suite.data.importing.arrays import Array
from suite.data.importing.clouds import stack_clouds
from suite.data.importing.options import ImportOptions, Job
from suite.data.importing.stacking import pad_together, warn_if_lengths_tell
from suite.progress import console
from zoo.errors import ZooError


def even_out(name: str, key: str, items: Sequence[Any], label: Any = None) -> Array:
    """One array from the profiles (`key` "hrrp") or the clouds ("points") of a dataset called `name`."""
    job, rows = Job(name, ImportOptions()), [np.atleast_2d(item) for item in items]
    for number, row in enumerate(rows):
        fits = row.shape[1:] == (3,) if key == "points" else row.shape[:-1] == (len(rows[0]),)
        if not (fits and row.size and row.dtype.kind in "iufc" and not np.isnan(row).any()):
            wanted = "(P, 3)" if key == "points" else "(L,) or (C, L), with one C for all"
            raise ZooError(
                f"{name}: sample {number} of '{key}' must be numbers without NaN, of shape {wanted}."
            )
    if key == "points":
        even = stack_clouds(rows, job)
    else:
        lengths = np.array([row.shape[1] for row in rows])
        even = pad_together([row[None] for row in rows], lengths.max(), job)
        job.note(
            f"Profiles were padded at the far end to {lengths.max():,} cells, each with its lowest value."
        )
        if np.size(label) == len(rows) > 1:
            warn_if_lengths_tell(lengths, np.unique(np.ravel(label), return_inverse=True)[1], job)
    console.print(*job.sentences(), soft_wrap=True)
    return even
