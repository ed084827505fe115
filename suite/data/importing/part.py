"""The samples of one file, on their way into a dataset."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from suite.data.importing.arrays import Array
from suite.data.importing.names import Name


@dataclass(slots=True)
class Part:
    """Each value in `columns`, `guesses` and `angles` is one scalar for all rows or an array of one a row."""

    name: Name
    hrrp: Any = None  # (rows, channels, cells) once `oriented`; until then perhaps the other way round
    clouds: list[Array] | None = None
    rows: int = 1
    oriented: bool = True
    columns: dict[str, Any] = field(default_factory=dict)  # label, split, group and sequence
    guesses: dict[str, Any] = field(default_factory=dict)  # what may be labels, by where it was found
    angles: dict[str, Any] = field(default_factory=dict)
    classes: Sequence[str] = ()  # in the file's own order
    one_hot: bool = False
    only_cells: bool = False  # no label or index can hide among the cells
    views: bool = False  # the rows are separate views, not a recording
    section: str = ""  # the sheet or side, where a file has several
    doubtful: Any = None  # the matrix of a cloud that could as well be a few profiles
    lines: Array | None = None  # of a table: each row's line
    places: Array | None = None  # of a table: each cell's column
    lengths: Array | None = None  # of profiles that are already padded

    def set_profiles(self, hrrp: Array) -> None:
        self.hrrp, self.rows, self.oriented = hrrp, len(hrrp), True

    def sources(self) -> list[str]:
        file = self.name.file + self.section
        if self.rows == 1:
            return [file]
        if self.lines is not None:
            return [f"{file} line {line}" for line in self.lines.tolist()]
        return [f"{file} row {row}" for row in range(1, self.rows + 1)]


def gather(parts: Sequence[Part], values: Sequence[Any]) -> Array:
    """One value a sample, from each part's scalar or array."""
    if any(isinstance(value, np.ndarray) for value in values):
        return np.concatenate([np.broadcast_to(v, part.rows) for part, v in zip(parts, values, strict=True)])
    return np.repeat(values, [part.rows for part in parts])
