"""Profiles and clouds in memory: checked arrays, with values as they were read."""

import copy
from collections.abc import Sequence
from typing import Any, Self, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from suite.data.evening import pad_together, stack_clouds, usual_size
from suite.data.limits import MAX_CELLS, MAX_CHANNELS, MAX_POINTS
from suite.data.recipe import Recipe, Scale
from suite.data.scale import infer_scale
from suite.runtime.progress import console
from zoo.errors import ZooError, require


class Samples:
    """Profiles, clouds or both, without labels: what a trained model is applied to.

    `hrrp` is (N, C, L) or (N, L), real or complex; `points` is (N, P, 3). Either may be a list of
    unequal ones. `scale` is "linear", "db" or "unknown", and is inferred if it is not given. `channels`
    names the channels, `cell_size` is in metres, and `recipe` says how files were read.
    `aspect_deg` has one value a sample, as has `sequence`, which the rows of one recording share, in time
    order. `name` stands in messages and records, and `source` says where each row came from.
    """

    def __init__(
        self,
        hrrp: ArrayLike | None = None,
        points: ArrayLike | None = None,
        *,
        aspect_deg: ArrayLike | None = None,
        sequence: ArrayLike | None = None,
        scale: str | None = None,
        channels: Sequence[str] | None = None,
        cell_size: float | None = None,
        recipe: Recipe | None = None,
        name: str = "arrays",
        source: ArrayLike | None = None,
    ) -> None:
        self.name, self.recipe = name, recipe
        self._check(hrrp is not None or points is not None, "it has neither 'hrrp' nor 'points'.")
        hrrp, points = self._evened("hrrp", hrrp), self._evened("points", points)
        self.hrrp = None if hrrp is None else self._profiles(hrrp)
        self.points = None if points is None else self._clouds(points)
        self._check(len(self) > 0, "it has no samples.")
        if self.points is not None:
            self._check(len(self.points) == len(self), f"{len(self)} profiles but {len(self.points)} clouds.")
        self.source = None if source is None else self._column("source", source).astype(str)
        for key, values in self.modalities.items():
            self._check_finite(key, values)
        self.aspect_deg = (
            None if aspect_deg is None else self._aspects(self._column("aspect_deg", aspect_deg))
        )
        self.sequence = None if sequence is None else codes_of(self._column("sequence", sequence))
        self.states_scale = scale is not None
        self.scale, self.channels = self._scale(scale), self._channels(channels)
        self.cell_size = None if cell_size is None or self.hrrp is None else float(cell_size)
        self._check(self.cell_size is None or 0 < self.cell_size < np.inf, "'cell_size' must be above zero.")

    def __len__(self) -> int:
        return len(next(iter(self.modalities.values())))

    @property
    def modalities(self) -> dict[str, NDArray[Any]]:
        """The arrays that are present, under the names that a model takes them by."""
        return {key: a for key, a in (("hrrp", self.hrrp), ("points", self.points)) if a is not None}

    @property
    def signed(self) -> bool:
        """Whether the profiles are real and go below zero, as those in dB usually do."""
        return self.hrrp is not None and self.hrrp.dtype.kind == "f" and bool(self.hrrp.min() < 0)

    def changed(self, **changes: Any) -> Self:
        """A copy with other arrays of as many rows, or with another `source` or description."""
        keys = (
            "hrrp",
            "points",
            "aspect_deg",
            "sequence",
            "scale",
            "channels",
            "cell_size",
            "recipe",
            "name",
            "source",
        )
        changed = copy.copy(self)
        if changes:
            Samples.__init__(changed, **{key: getattr(self, key) for key in keys} | changes)
            changed.states_scale = self.states_scale or changes.get("scale") is not None
        return changed

    def described(self) -> Recipe:
        """The recipe, with what the samples are now."""
        channels, cells = (None, None) if self.hrrp is None else self.hrrp.shape[1:]
        facts = {"scale": self.scale, "channels": self.channels or [], "cell_size": self.cell_size}
        facts |= {"channel_count": channels, "cells": cells}
        facts["points"] = None if self.points is None else self.points.shape[1]
        return (self.recipe or Recipe()).model_copy(update=facts)

    def _evened(self, key: str, values: Any) -> Any:
        """A list of unequal profiles or clouds as one array, as files of them would become."""
        if not isinstance(values, list | tuple) or len({np.size(item) for item in values}) < 2:
            return values
        rows = [np.atleast_2d(item) for item in values]
        wanted = "(P, 3)" if key == "points" else "(L,) or (C, L), with one C for all"
        for number, row in enumerate(rows):
            fits = row.shape[1:] == (3,) if key == "points" else row.shape[:-1] == (len(rows[0]),)
            self._check(
                fits and row.size and row.dtype.kind in "iufc" and not np.isnan(row).any(),
                f"sample {number} of '{key}' must be numbers without NaN, of shape {wanted}.",
            )
        if key == "points":
            size = usual_size(list(map(len, rows)))
            console.print(f"Clouds were resampled to {size:,} points, and each centred on its mean.")
            return stack_clouds(self.name, rows, size)
        lengths = [row.shape[1] for row in rows]
        self.recipe = Recipe(shortest=min(lengths))
        console.print(f"Profiles were padded at the far end to {max(lengths):,} cells.")
        return pad_together(self.name, [row[None] for row in rows], max(lengths))

    def _scale(self, stated: str | None) -> Scale | None:
        if self.hrrp is None:
            return None
        scale: Any = infer_scale(self.hrrp) if stated is None else str(stated).lower()
        self._check(scale in get_args(Scale), f"'scale' is linear, db or unknown, not '{stated}'.")
        self._check(scale == "linear" or self.hrrp.dtype.kind != "c", "complex profiles are linear.")
        return scale

    def _channels(self, stated: Any) -> list[str] | None:
        if stated is None or self.hrrp is None:
            return None
        names = [str(name) for name in np.ravel(stated)]
        self._check(
            len(names) == len({name.lower() for name in names}) == self.hrrp.shape[1],
            f"'channels' must name each of the {self.hrrp.shape[1]} channel(s) once, not {names}.",
        )
        return names

    def _aspects(self, aspect: NDArray[Any]) -> NDArray[np.float64]:
        self._check(aspect.dtype.kind in "iuf", "'aspect_deg' must hold numbers.")
        return aspect.astype(np.float64)

    def _check(self, condition: object, problem: str) -> None:
        require(condition, f"{self.name}: {problem}")

    def _array(self, key: str, values: ArrayLike) -> NDArray[Any]:
        try:
            return np.asarray(values)
        except ValueError:
            raise ZooError(f"{self.name}: the rows of '{key}' differ in length.") from None

    def _profiles(self, values: ArrayLike) -> NDArray[Any]:
        hrrp = self._array("hrrp", values)
        self._check(hrrp.dtype.kind in "iufc", f"'hrrp' must hold numbers, not {hrrp.dtype}.")
        self._check(hrrp.ndim in (2, 3), f"'hrrp' must have shape (N, C, L) or (N, L), not {hrrp.shape}.")
        hrrp = hrrp[:, None] if hrrp.ndim == 2 else hrrp
        self._check(
            1 <= hrrp.shape[1] <= MAX_CHANNELS and 2 <= hrrp.shape[2] <= MAX_CELLS,
            f"'hrrp' has shape {hrrp.shape}, read as (samples, channels, cells). "
            f"The limits are 1 to {MAX_CHANNELS} channels and 2 to {MAX_CELLS:,} cells.",
        )
        with np.errstate(over="ignore"):  # an overflow is reported as a value that is not finite
            return np.ascontiguousarray(hrrp, np.complex64 if hrrp.dtype.kind == "c" else np.float32)

    def _clouds(self, values: ArrayLike) -> NDArray[np.float32]:
        points = self._array("points", values)
        self._check(points.dtype.kind in "iuf", f"'points' must hold real numbers, not {points.dtype}.")
        self._check(
            points.ndim == 3 and points.shape[2] == 3 and 1 <= points.shape[1] <= MAX_POINTS,
            f"'points' must have shape (N, P, 3) with P from 1 to {MAX_POINTS:,}, not {points.shape}.",
        )
        if points.dtype != np.float32:
            # Survey coordinates in the millions would lose their centimetres in float32.
            centre = points.mean(1, keepdims=True)
            far = np.abs(centre).max(2, keepdims=True) > 100 * np.ptp(points, axis=1).max(1)[:, None, None]
            points = points - centre * far if far.any() else points
        return np.ascontiguousarray(points, np.float32)

    def _column(self, key: str, values: ArrayLike, gaps: bool = False) -> NDArray[Any]:
        column = self._array(key, values)
        self._check(
            column.shape in ((len(self),), (len(self), 1), (1, len(self))),
            f"'{key}' must have one value for each of the {len(self)} samples, but has shape {column.shape}.",
        )
        column = column.ravel()
        if column.dtype.kind == "O":
            missing = [row for row, value in enumerate(column) if value is None or value != value]
            self._check(
                gaps or not missing, f"'{key}' has no value in sample {missing[:1]} (counting from 0)."
            )
            column = column.copy()
            column[missing] = "" if any(isinstance(value, str) for value in column) else np.nan
            column = np.array(column.tolist())
        if column.dtype.kind == "M":
            column = column.astype(str)
        if column.dtype.kind == "S":
            column = np.char.decode(column)
        self._check(column.dtype.kind in "biufU", f"'{key}' must hold numbers or text, not {column.dtype}.")
        if column.dtype.kind == "f" and not gaps:
            self._check_finite(key, column)
        return column

    def _check_finite(self, key: str, values: NDArray[Any]) -> None:
        rows = values.reshape(len(values), -1)
        step = max(1, 2**22 // rows.shape[1])
        finite = np.concatenate([np.isfinite(rows[i : i + step]).all(1) for i in range(0, len(rows), step)])
        if not finite.all():
            first = int(finite.argmin())
            where = f"sample {first} (counting from 0)" if self.source is None else self.source[first]
            raise ZooError(
                f"{self.name}: '{key}' holds NaN or infinity in {(~finite).sum()} of {len(rows)} samples, "
                f"first in {where}. Repair or remove them."
            )


def codes_of(values: NDArray[Any]) -> NDArray[np.int64]:
    return np.unique(values, return_inverse=True)[1].astype(np.int64)
