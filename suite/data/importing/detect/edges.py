"""Unnamed columns at a matrix's edges that are not range cells: labels, angles and indices.

One of those left among the cells would give the class away, so each is used, set aside or put to the user.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, groupby

import numpy as np

from suite.data.importing.arrays import (
    Array,
    counts_classes,
    distinct,
    is_whole,
    magnitudes,
    same_partition,
    thinned,
)
from suite.data.importing.detect.drafts import Draft, Job
from suite.data.importing.detect.labels import labels_of
from suite.data.importing.load.extract import sources
from suite.data.importing.notes import stop
from suite.data.limits import MAX_CLASSES

_MOST_EXTRA = 8  # columns at one edge, apart from one-hot labels
_ENOUGH_ROWS = 8
_SAMPLED_FILES = 512


def separate_columns(job: Job, drafts: list[Draft]) -> None:
    """Leave only range cells in each reading's profiles, and find labels among the other columns."""
    by_split, stated = defaultdict(list), job.options.cell_columns
    for draft in drafts:
        draft.reading = draft.reading.model_copy(update=draft.positions | {"cell_columns": stated})
        if not (draft.only_cells or stated or draft.reading.parts or draft.first.hrrp.shape[1] > 1):
            by_split[draft.names[0].split].append(draft)
    widths = [{len(draft.first.cells) for draft in group} for group in by_split.values()]
    # One side's labels may be one-hot where another's are numbers.
    apart = all(len(width) == 1 for width in widths) and len(set().union(*widths)) > 1
    for group in by_split.values() if apart else filter(None, [[*chain(*by_split.values())]]):
        _separate(job, group)


class _Edge:
    """The columns of all the files together, counted inward. The first `depth` are no cells."""

    def __init__(self, matrices: list[Array], job: Job) -> None:
        self.matrices, self.rows, self.width = (
            matrices,
            sum(map(len, matrices)),
            min(m.shape[1] for m in matrices),
        )
        most = max(1, 1024 // len(matrices))
        sample = np.concatenate([thinned(matrix, most)[:, : min(self.width, 4096)] for matrix in matrices])
        self.sample = magnitudes(np.where(sample.imag == 0, sample.real, np.abs(sample)))
        self.margin, self.depth, self.one_hot = min(_MOST_EXTRA, self.width // 4), 0, range(0)
        self.whole_cells = is_whole(self.sample[:, self.width // 4 : 1 + 3 * self.width // 4]).mean() > 0.99
        # With the model's own width, or too few values to compare, only whole numbers are doubted.
        few = self.rows < _ENOUGH_ROWS
        self.trusting = few or self.width == job.model_cells or self.width < 2 * _MOST_EXTRA
        padded = np.isnan(sample[:, :2]).any(0).all()
        if not padded and (not few or job.training or self.width > (job.model_cells or 0)):
            self._scan()

    def column(self, depth: int) -> Array:
        return np.concatenate([matrix[:, depth].real for matrix in self.matrices])

    def constant_columns(self) -> int:
        """How many whole numbers follow the odd columns in all rows alike."""
        rest = self.sample[:, self.depth :]
        return int(np.cumprod(is_whole(rest[0]) & (rest == rest[0]).all(0) & ~self.whole_cells).sum())

    def _scan(self) -> None:
        depth, end = 0, self.sample.shape[1] - 2
        while depth < min(self.depth + 3, end) and self.depth - len(self.one_hot) < self.margin:
            if not self.one_hot and (size := self._one_hot_size(depth)):
                self.one_hot, self.depth = range(depth, depth + size), depth + size
            elif self._is_odd(depth):
                self.depth = depth + 1
            depth = max(depth + 1, self.depth)

    def _one_hot_size(self, start: int) -> int:
        total, used = np.zeros(self.rows), 0
        for depth in range(start, min(start + MAX_CLASSES, self.sample.shape[1] - 2)):
            if not np.isin(self.sample[:, depth], (0, 1)).all():
                break
            total, used = total + (column := self.column(depth)), used + bool(column.any())
            if total.min() >= 1 or total.max() > 1:
                return depth + 1 - start if used > 1 and (total == 1).all() else 0
        return 0

    def _is_odd(self, depth: int) -> bool:
        values, column = self.sample[:, depth], np.nan_to_num(self.column(depth))
        inner = self.sample[:, depth + 1 : max(self.sample.shape[1] - self.margin, depth + 2)]
        near, constant = inner[:, :_MOST_EXTRA], np.ptp(values) == 0
        if not self.whole_cells and is_whole(np.r_[values, column]).all() and np.ptp(column) > 0:
            return True
        if self.trusting or (constant and values[0] in (0, 1)):  # padding, or a peak aligned and scaled
            return False
        if (outside := _share_outside(values, inner) >= 0.25) or constant or depth > self.depth:
            return outside
        if self.whole_cells and counts_classes(values) and distinct(values) <= 64:
            # Among integer cells: far fewer values than its neighbours, or far longer runs of one value.
            changes = np.count_nonzero(np.diff(np.column_stack([values, near]), axis=0), 0)
            if 2 * distinct(values) <= min(map(distinct, near.T)) or 4 * changes[0] < changes[1:].min():
                return True
        steps = _steps_evenly(column) and not _steps_evenly(self.column(min(depth + 4, self.width - 1)))
        return steps or _share_outside(values, near) >= 0.5


def _share_outside(values: Array, others: Array) -> float:
    return float((np.abs(values - (others.min() + others.max()) / 2) > np.ptp(others)).mean())


def _steps_evenly(values: Array) -> bool:
    usual = np.median(steps := np.diff(values[:4096].astype(np.float64)))
    return bool(usual and (np.abs(steps - usual) <= 0.01 * abs(usual)).mean() >= 0.75)


def _separate(job: Job, drafts: list[Draft]) -> None:
    most = 1 + _SAMPLED_FILES // len(drafts)
    parts = [part for draft in drafts for part in draft.parts(most)]
    with np.errstate(invalid="ignore"):
        left, right = (_Edge([part.hrrp[:, 0, ::step] for part in parts], job) for step in (1, -1))
    if job.model_cells:
        _take_surplus(left, right, left.width - left.depth - right.depth - job.model_cells)
    if not left.depth and not right.depth:
        return
    odd = {d: left.column(d) for d in range(left.depth)} | {~d: right.column(d) for d in range(right.depth)}
    label, numbers = (
        list(left.one_hot) or sorted(~depth for depth in right.one_hot),
        np.add(parts[0].cells, 1),
    )
    known = np.argmax([odd.pop(index) for index in label], 0) if label else None
    for index, values in odd.items():
        for row in np.flatnonzero(np.isnan(values))[:1]:
            raise stop(f"{job.files.full(sources(parts)[row])} has NaN in column {numbers[index]}.")
    ends = np.cumsum([part.rows for part in parts])[:-1]
    unknown = {j: values for j, values in odd.items() if np.ptp(values) > 0 and not _is_index(values, ends)}
    if job.labelled and not label:
        keys = [draft.reading.label or next(iter(draft.guesses.values()), None) for draft in drafts]
        known = labels_of(drafts, keys, most) if all(keys) else None
        if (known is None or distinct(known) == 1) and (label := _label_column(odd, unknown, job)):
            known = odd.pop(label[0])
    doubts = {numbers[j]: v for j, v in unknown.items() if known is None or not same_partition(v, known)}
    if doubts and job.training:
        told = [f"column {n} has {distinct(v)} values, {v.min():g} to {v.max():g}" for n, v in doubts.items()]
        column, table = str(next(iter(doubts))), drafts[0].contents().table
        column = f"{column}:{column}" if table and column in table.names else column  # not that heading
        ways = (f"--angle-column {column}", "--label-column N", "--cell-columns FIRST:LAST")
        raise drafts[0].stop(f"has columns unlike range cells: {'; '.join(told[:4])}.", *ways)
    for draft in drafts:
        cells, width = (first := draft.first).cells, first.width
        draft.reading.meta |= {f"column {numbers[j]}": _spans([cells[j]], width) for j in odd}
        draft.guesses |= {"the label column": _spans([cells[j] for j in label], width)} if label else {}
        draft.reading.cell_columns = _spans(cells[left.depth : len(cells) - right.depth], width)


def _spans(columns: Sequence[int], width: int) -> str:
    """Such as '3:last'. Those near the end count from it, so that files of any width read alike."""
    runs = ([j for _, j in run] for _, run in groupby(enumerate(columns), lambda pair: pair[1] - pair[0]))
    names = {j: str(j + 1 if 2 * j < width else j - width) for j in columns} | {width - 1: "last"}
    return ",".join(":".join(names[j] for j in sorted({run[0], run[-1]})) for run in runs)


def _take_surplus(left: _Edge, right: _Edge, surplus: int) -> None:
    """Rows of one class have constant labels. Only the model's length shows that they are there."""
    a, b = left.constant_columns(), right.constant_columns()
    ways = [(n, surplus - n) for n in sorted({0, surplus, a}) if 0 <= n <= a and 0 <= surplus - n <= b]
    taken = max(ways, key=lambda way: (way[0] in (0, a)) + (way[1] in (0, b)), default=(0, 0))
    for edge, count in zip((left, right), taken, strict=True):
        if hot := edge.one_hot and edge.one_hot.stop == edge.depth:  # classes that these rows lack
            edge.one_hot = range(edge.one_hot.start, edge.depth + count)
        if hot or count <= 2 or edge.sample[:, edge.depth : edge.depth + count].any():  # else it is padding
            edge.depth += count


def _label_column(odd: dict[int, Array], unknown: dict[int, Array], job: Job) -> list[int]:
    """The one column that holds labels, if there is just one."""
    if not job.training and len(odd) == 1 and distinct(*odd.values()) == 1:  # a test file of one class
        return list(odd)
    repeated = {j: v for j, v in unknown.items() if is_whole(v).all() and distinct(v) <= min(64, len(v) / 2)}
    likely = [j for j, values in repeated.items() if counts_classes(values)]
    if len(unknown) == 1 and not likely:  # even steps would be angles
        likely = [j for j, v in repeated.items() if distinct(v) <= 32 and {*np.diff(np.unique(v), 2)} != {0}]
    return likely if len(likely) == 1 else []


def _is_index(values: Array, ends: Array) -> bool:
    count, counting = distinct(values), np.diff(values) == 1
    counting[ends - 1] = len(ends) < len(values) / 2  # each file may count its own rows
    if count == len(values):
        numbering = values.max() > 360 or np.ptp(values) + 1 == count or counting.mean() > 0.5
    else:
        numbering = counting.all() or (count > 64 and counting.mean() > 0.9)
    return bool(numbering and is_whole(values).all())
