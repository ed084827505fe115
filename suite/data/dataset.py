"""The dataset in memory: samples, with their labels and what else is known of each."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from suite.data.limits import MAX_CLASSES
from suite.data.padding import check_lengths
from suite.data.samples import Samples, codes_of
from suite.data.scale import infer_scale

SIDES = ("train", "val", "test")
SIDE_ALIASES = {"training": "train", "valid": "val", "validation": "val", "testing": "test"}


class Dataset(Samples):
    """Labelled samples.

    `label` holds indices into `classes` or, without `classes`, any numbers or names. The rest has one
    value a sample: `aspect_deg`; `group`, shared by copies of one view; `sequence`, shared by the
    rows of one recording, which are in time order; and `split`, "train", "val" or "test".
    `symmetric` says that equal rows are separate views of a symmetric target, not copies. `meta` holds any
    further columns by name. The other keywords are those of `Samples`.
    """

    mesh_of: Callable[[int], NDArray[Any]] | None = None  # the triangles (F, 3, 3) of a `group`'s target
    _stands_for: Mapping[str, str] = {}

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
        meta: Mapping[str, ArrayLike] | None = None,
        **described: Any,
    ) -> None:
        super().__init__(hrrp, points, aspect_deg=aspect_deg, sequence=sequence, **described)
        self.label, self.classes = self._labels(self._column("label", label), classes)
        if isinstance(hrrp, list | tuple):
            check_lengths(self.name, np.array([np.shape(row)[-1] for row in hrrp]), self.label)
        self.group = None if group is None else codes_of(self._column("group", group))
        self.split = None if split is None else self._sides(self._column("split", split))
        self.symmetric = bool(symmetric)
        columns = () if meta is None else meta.items()
        self.meta = {str(key): self._column(str(key), values, gaps=True) for key, values in columns}

    @property
    def states_sequence(self) -> bool:
        """Whether `sequence` comes from the data's owner, and is not what the importer found."""
        files = self.recipe.files if self.recipe else []
        return not files or any(reading.sequence for reading in files)

    def arrays(self) -> dict[str, NDArray[Any]]:
        """The samples, labels and what a split reads, under the keys of the file and the constructor."""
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

    def subset(self, rows: NDArray[Any]) -> "Dataset":
        """These rows, with all that is known of them."""
        arrays: dict[str, Any] = {
            k: a if k in ("classes", "symmetric") else a[rows] for k, a in self.arrays().items()
        }
        described = {key: getattr(self, key) for key in ("scale", "channels", "cell_size", "recipe", "name")}
        source = None if self.source is None else self.source[rows]
        return Dataset(**arrays, **described, meta={k: v[rows] for k, v in self.meta.items()}, source=source)

    def digest(self) -> str:
        """A hash of the contents as they are now, whatever the file's name or compression."""
        digest = hashlib.sha256()
        for key, array in self.arrays().items():
            digest.update(f"{key} {array.dtype.str} {array.shape}".encode())
            digest.update(array.reshape(-1).view(np.uint8).data)
        if self.hrrp is not None and self.scale != infer_scale(self.hrrp):  # else the values say it already
            digest.update(f"scale {self.scale}".encode())
        return self._stands_for.get(exact := digest.hexdigest()[:16], exact)

    def stand_for(self, digest: str) -> None:
        """Take the hash of data that differs only by rounding, while the contents stay as they are."""
        self._stands_for = {self.digest(): digest}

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

    def _sides(self, split: NDArray[Any]) -> NDArray[np.int8]:
        values, codes = np.unique(split, return_inverse=True)
        sides = []
        for value in values.tolist():
            word = SIDES[int(value)] if value in (0, 1, 2) else str(value).strip().lower()
            word = SIDE_ALIASES.get(word, word)
            self._check(word in SIDES, f"'split' holds '{value}': use train, val and test, or 0, 1 and 2.")
            sides.append(SIDES.index(word))
        return np.array(sides, np.int8)[codes]
