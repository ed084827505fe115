"""Accuracy in each bin of a column, such as an SNR or an aspect, to show where a model fails."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import count, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suite.measure.figures import Interval, Part
from suite.measure.scores import Floats, Labels, intervals
from zoo.errors import require

Columns = str | Sequence[str] | None
MISSING = "(missing)"
_RANGES = 5
_FEW_NUMBERS, _MOST_TEXTS = 10, 200  # distinct values, up to which each is a bin
_SLACK = 0.05  # the share of a bin's rows by which an edge may move to be a rounder number


class Bin(Part):
    """One value, the missing ones, or the numbers from `low` up to but without `high`. None is no limit."""

    bin: str
    low: float | None = None
    high: float | None = None
    missing: bool = False


class BinScore(Bin):
    samples: int
    views: int
    accuracy: float
    spread: float | None  # the standard deviation over seeds
    interval: Interval


@dataclass(frozen=True)
class Binned:
    bins: list[Bin]
    place: Labels  # of each row's bin

    def of_rows(self, rows: NDArray[Any]) -> "Binned":
        return Binned(self.bins, self.place[rows])


def column_names(by: Columns) -> list[str]:
    return [by] if isinstance(by, str) else list(dict.fromkeys(by or ()))


def binned(name: str, values: NDArray[Any]) -> Binned:
    """The bins follow from the values alone, so every model that is scored on them gets the same."""
    is_text = values.dtype.kind == "U"
    if values.dtype.kind == "f" and values.itemsize < 8:  # whose 0.7 would lie below an edge at 0.7
        values = values.astype(str).astype(np.float64)
    missing = np.char.strip(values) == "" if is_text else np.isnan(values)
    distinct, known = np.unique(values[~missing], return_inverse=True)
    if is_text or len(distinct) <= _FEW_NUMBERS:
        require(
            len(distinct) <= _MOST_TEXTS,
            f"The column '{name}' holds {len(distinct):,} different texts, and a breakdown takes at most "
            f"{_MOST_TEXTS}. Group them in another column.",
        )
        bins = [Bin(bin=_text(value)) for value in distinct.tolist()]
    else:
        numbers = values[~missing].astype(np.float64)
        edges = list(_edges(np.sort(numbers)))
        bins = [_range(low, high) for low, high in pairwise([None, *edges, None])]
        known = np.searchsorted(edges, numbers, "right")
    place = np.full(len(values), len(bins))
    place[~missing] = known
    return Binned([*bins, Bin(bin=MISSING, missing=True)], place)


def bin_scores(column: Binned, label: Labels, predicted: Labels, view: Labels) -> list[BinScore]:
    """Of the bins that have rows. `predicted` is (N,), or (seeds, N) for the mean over seeds."""
    found, predicted = [], np.atleast_2d(predicted)
    for place in np.unique(column.place).tolist():
        rows = column.place == place
        right = predicted[:, rows] == label[rows]
        score = BinScore(
            **dict(column.bins[place]),
            samples=right.shape[1],
            views=len(np.unique(view[rows])),
            accuracy=float(right.mean()),
            spread=float(right.mean(1).std(ddof=1)) if len(right) > 1 else None,
            interval=intervals(label[rows], predicted[:, rows], view[rows])["accuracy"],
        )
        found.append(score)
    return found


def _edges(ordered: Floats) -> Iterator[float]:
    """Each takes an equal share of the rows that are left, so that a very common value costs few bins."""
    below, above, done = ordered[:-1], ordered[1:], 0
    cuts = 1 + np.flatnonzero((below < above) & np.isfinite(below) & np.isfinite(above))
    for ranges_left in range(_RANGES, 1, -1):
        if not len(cuts := cuts[cuts > done]):
            return
        share = (len(ordered) - done) / ranges_left
        miss = np.abs(cuts - done - share)
        near = cuts[miss <= max(miss.min(), _SLACK * share)]
        edge = _roundest(*ordered[[near[0] - 1, near[-1], cuts[miss.argmin()]]].tolist())
        done = int(np.searchsorted(ordered, edge))
        yield edge


def _roundest(above: float, up_to: float, ideal: float) -> float:
    """The number with the fewest digits in (above, up_to], a last 5 counting as half a digit."""
    exact, largest = Decimal(repr(ideal)), Decimal(max(abs(above), abs(up_to))).adjusted()
    steps = (Decimal(digit).scaleb(power) for power in count(largest, -1) for digit in (10, 5))
    while True:
        step = next(steps)
        multiples = (float((exact // step + offset) * step) for offset in (-1, 0, 1))
        if inside := [number for number in multiples if above < number <= up_to]:
            return min(inside, key=lambda number: abs(number - ideal))


def _range(low: float | None, high: float | None) -> Bin:
    if high is None:
        return Bin(bin="all" if low is None else f">= {_text(low)}", low=low)
    return Bin(
        bin=f"< {_text(high)}" if low is None else f"{_text(low)} to < {_text(high)}", low=low, high=high
    )


def _text(value: object) -> str:
    return repr(value + 0.0).removesuffix(".0") if isinstance(value, float) else str(value)  # never "-0"
