"""A run's answers on its test rows, and their one table."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

_ALWAYS = ("index", "label", "view", "probability")
_SHARE = "share of "


@dataclass(frozen=True)
class Predictions:
    """Each sample's row in the dataset, label, view and class probabilities. An unknown class's label is
    -1."""

    index: NDArray[np.int64]
    label: NDArray[np.int64]
    view: NDArray[np.int64]
    probability: NDArray[np.float32]
    shares: dict[str, NDArray[np.float64]] = field(default_factory=dict)  # further metrics are their means
    novelty: NDArray[np.float32] | None = None

    @functools.cached_property
    def predicted(self) -> NDArray[np.int64]:
        return self.probability.argmax(1)

    @functools.cached_property
    def known(self) -> "Predictions":
        """Those of the known classes, which accuracy and the confusion matrix speak of."""
        rows = self.label >= 0
        return self if rows.all() else Predictions(*(getattr(self, name)[rows] for name in _ALWAYS))

    def table(self) -> NDArray[np.void]:
        """One structured array, with a row for each sample."""
        columns: dict[str, Any] = {name: getattr(self, name).astype("<i4") for name in _ALWAYS[:3]}
        columns["probability"] = self.probability.astype("<f4")
        columns |= {_SHARE + name: np.asarray(values, "<f8") for name, values in self.shares.items()}
        columns |= {} if self.novelty is None else {"novelty": self.novelty.astype("<f4")}
        return _as_table(columns)

    @classmethod
    def from_table(cls, table: NDArray[np.void]) -> "Predictions":
        names = table.dtype.names or ()
        shares = {name.removeprefix(_SHARE): table[name] for name in names if name.startswith(_SHARE)}
        index, label, view, probability = (table[name] for name in _ALWAYS)
        return cls(index, label, view, probability, shares, table["novelty"] if "novelty" in names else None)

    def compact(self) -> dict[str, NDArray[Any]]:
        """The table's columns, with each sample's predicted class in place of its probabilities."""
        table = self.table()
        kept = {name: table[name] for name in table.dtype.names or () if name != "probability"}
        return kept | {"predicted": self.predicted.astype("<i4")}

    @classmethod
    def from_compact(cls, columns: Mapping[str, NDArray[Any]], classes: int) -> "Predictions":
        """The predicted class gets a probability of 1."""
        whole = dict(columns) | {
            "probability": (columns["predicted"][:, None] == np.arange(classes)).astype("<f4")
        }
        return cls.from_table(_as_table(whole))

    @classmethod
    def pooled(cls, folds: Sequence["Predictions"]) -> "Predictions":
        """Each fold numbers its views for itself."""
        table = np.concatenate([fold.table() for fold in folds])
        firsts = np.cumsum([0, *(fold.view.max() + 1 for fold in folds[:-1])])
        table["view"] += np.repeat(firsts, [len(fold.view) for fold in folds]).astype(np.int32)
        return cls.from_table(table)


def _as_table(columns: Mapping[str, NDArray[Any]]) -> NDArray[np.void]:
    return np.rec.fromarrays([*columns.values()], [(k, x.dtype, x.shape[1:]) for k, x in columns.items()])
