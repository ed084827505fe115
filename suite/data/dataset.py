"""The dataset in memory: checked arrays, with values as they were read."""

import hashlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from zoo.errors import ZooError, require

SIDES = ("train", "val", "test")
SIDE_ALIASES = {"training": "train", "valid": "val", "validation": "val", "testing": "test"}
MAX_BYTES = 16 * 2**30
MAX_CELLS = 65_536
MAX_CHANNELS = 64
MAX_POINTS = 65_536
MAX_CLASSES = 1_000


class Samples:
    """Profiles, clouds or both, without labels: what a trained model is applied to.

    `hrrp` is (N, C, L) or (N, L), real or complex; `points` is (N, P, 3). Either may be a list of
    unequal ones. `name` stands in messages and records, and `source` says where each row came from.
    """

    def __init__(
        self,
        hrrp: ArrayLike | None = None,
        points: ArrayLike | None = None,
        *,
        name: str = "arrays",
        source: ArrayLike | None = None,
    ) -> None:
        self.name = name
        self._check(hrrp is not None or points is not None, "it has neither 'hrrp' nor 'points'.")
        hrrp, points = _evened(name, "hrrp", hrrp), _evened(name, "points", points)
        self.hrrp = None if hrrp is None else self._profiles(hrrp)
        self.points = None if points is None else self._clouds(points)
        self._check(len(self) > 0, "it has no samples.")
        if self.points is not None:
            self._check(len(self.points) == len(self), f"{len(self)} profiles but {len(self.points)} clouds.")
        self.source = None if source is None else self._column("source", source).astype(str)
        for key, values in self.modalities.items():
            self._check_finite(key, values)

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

    def _column(self, key: str, values: ArrayLike) -> NDArray[Any]:
        column = self._array(key, values)
        self._check(
            column.shape in ((len(self),), (len(self), 1), (1, len(self))),
            f"'{key}' must have one value for each of the {len(self)} samples, but has shape {column.shape}.",
        )
        column = column.ravel()
        if column.dtype.kind == "O":
            missing = [row for row, value in enumerate(column) if value is None or value != value]
            self._check(not missing, f"'{key}' has no value in sample {missing[:1]} (counting from 0).")
            column = np.array(column.tolist())
        if column.dtype.kind == "S":
            column = np.char.decode(column)
        self._check(column.dtype.kind in "biufU", f"'{key}' must hold numbers or text, not {column.dtype}.")
        if column.dtype.kind == "f":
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


class Dataset(Samples):
    """Labelled samples.

    `label` holds indices into `classes` or, without `classes`, any numbers or names. The rest has one
    value a sample: `aspect_deg`; `group`, shared by copies of one view; `sequence`, shared by the
    rows of one recording, which are in time order; and `split`, "train", "val" or "test".
    `symmetric` says that equal rows are separate views of a symmetric target, not copies.
    """

    def __init__(
        self,
        hrrp: ArrayLike | None = None,
        points: ArrayLike | None = None,
        *,
        label: ArrayLike,
        classes: Sequence[str] | NDArray[Any] | None = None,
        aspect_deg: ArrayLike | None = None,
        group: ArrayLike | None = None,
        sequence: ArrayLike | None = None,
        split: ArrayLike | None = None,
        symmetric: bool = False,
        name: str = "arrays",
        source: ArrayLike | None = None,
    ) -> None:
        super().__init__(_evened(name, "hrrp", hrrp, label), points, name=name, source=source)
        self.label, self.classes = self._labels(self._column("label", label), classes)
        self.aspect_deg = (
            None if aspect_deg is None else self._aspects(self._column("aspect_deg", aspect_deg))
        )
        self.group = None if group is None else _codes(self._column("group", group))
        self.sequence = None if sequence is None else _codes(self._column("sequence", sequence))
        self.split = None if split is None else self._sides(self._column("split", split))
        self.symmetric = bool(symmetric)

    def arrays(self) -> dict[str, NDArray[Any]]:
        """Everything that decides a result, under the keys of the dataset file and this constructor."""
        arrays = {
            **self.modalities,
            "label": self.label,
            "classes": np.array(self.classes),
            "aspect_deg": self.aspect_deg,
            "group": self.group,
            "sequence": self.sequence,
            "split": self.split,
            "symmetric": np.array(True) if self.symmetric else None,
        }
        return {key: array for key, array in arrays.items() if array is not None}

    def digest(self) -> str:
        """A hash of the contents as they are now, whatever the file's name or compression."""
        digest = hashlib.sha256()
        for key, array in self.arrays().items():
            digest.update(f"{key} {array.dtype.str} {array.shape}".encode())
            digest.update(array.reshape(-1).view(np.uint8).data)
        return digest.hexdigest()[:16]

    def _labels(self, label: NDArray[Any], classes: Any) -> tuple[NDArray[np.int64], list[str]]:
        if label.dtype.kind in "bf":
            self._check((label == np.round(label)).all(), "'label' must hold whole numbers or names.")
            label = label.astype(np.int64)
        values, codes = np.unique(label, return_inverse=True)
        given = values if classes is None else np.asarray(classes).ravel()
        names = [str(name) for name in (np.char.decode(given) if given.dtype.kind == "S" else given)]
        self._check(
            len(names) <= MAX_CLASSES, f"{len(names):,} classes are past the limit of {MAX_CLASSES:,}."
        )
        self._check(len(set(names)) == len(names), "'classes' holds a name twice.")
        if classes is None:
            return codes.astype(np.int64), names
        if label.dtype.kind == "U":
            strangers = sorted(set(values.tolist()) - set(names))
            self._check(not strangers, f"the labels {strangers[:5]} are not in 'classes'.")
            return np.array([names.index(value) for value in values], np.int64)[codes], names
        self._check(
            values[0] >= 0 and values[-1] < len(names),
            f"'label' runs from {values[0]} to {values[-1]}, but 'classes' allows 0 to {len(names) - 1}.",
        )
        return label.astype(np.int64), names

    def _aspects(self, aspect: NDArray[Any]) -> NDArray[np.float64]:
        self._check(aspect.dtype.kind in "iuf", "'aspect_deg' must hold numbers.")
        return aspect.astype(np.float64)

    def _sides(self, split: NDArray[Any]) -> NDArray[np.int8]:
        values, codes = np.unique(split, return_inverse=True)
        sides = []
        for value in values.tolist():
            word = SIDES[int(value)] if value in (0, 1, 2) else str(value).strip().lower()
            word = SIDE_ALIASES.get(word, word)
            self._check(word in SIDES, f"'split' holds '{value}': use train, val and test, or 0, 1 and 2.")
            sides.append(SIDES.index(word))
        return np.array(sides, np.int8)[codes]


def _evened(name: str, key: str, values: Any, label: Any = None) -> Any:
    if not isinstance(values, list | tuple) or len({np.size(item) for item in values}) < 2:
        return values
    from suite.data.importing.in_memory import even_out

    return even_out(name, key, values, label)


def _codes(values: NDArray[Any]) -> NDArray[np.int64]:
    return np.unique(values, return_inverse=True)[1].astype(np.int64)
