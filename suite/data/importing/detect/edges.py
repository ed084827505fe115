"""Unnamed columns at a matrix's edges that are not range cells: labels, angles and indices.

One of those left among the cells would give the class away, so each is used, set aside or put to the user.
"""

from collections import defaultdict
from itertools import chain, groupby

import numpy as np

from suite.data.importing.arrays import Array, as_text, is_whole, magnitudes, same_partition, thinned
from suite.data.importing.detect.drafts import Draft, Job
from suite.data.importing.detect.labels import labels_of
from suite.data.importing.load.extract import own_columns, positions
from suite.data.importing.notes import settle
from suite.data.limits import MAX_CLASSES
from zoo.errors import ZooError, require

_MOST_EXTRA = 8  # columns at one edge, apart from one-hot labels
_ENOUGH_ROWS = 8
_SAMPLED_FILES = 512


def separate_columns(job: Job, drafts: list[Draft]) -> None:
    """Leave only range cells in each reading's profiles, and find labels among the other columns."""
    by_split = defaultdict(list)
    for draft in drafts:
        draft.reading.cell_columns = job.options.cell_columns
        cells, width = _cell_places(draft)
        table, reading = draft.contents().table, draft.reading
        stated = [
            key for key in (reading.label, reading.aspect) if key and key not in draft.contents().arrays
        ]
        taken = {
            j for key in stated for j in positions(key, width, draft.path, table.names if table else ()) or ()
        }
        if taken & set(cells):
            require(set(cells) - taken, f"{draft.path} has no columns left for range cells.")
            reading.cell_columns = _spans([j for j in cells if j not in taken], width)
        if (
            not (draft.only_cells or job.options.cell_columns)
            and draft.first.hrrp.shape[1] == 1
            and not reading.parts
        ):
            by_split[draft.names[0].split].append(draft)
    widths = [{draft.first.hrrp.shape[2] for draft in group} for group in by_split.values()]
    # One side's labels may be one-hot where another's are numbers.
    apart = all(len(width) == 1 for width in widths) and len(set().union(*widths)) > 1
    for group in by_split.values() if apart else filter(None, [[*chain(*by_split.values())]]):
        _separate(job, group)


def _cell_places(draft: Draft) -> tuple[list[int], int]:
    """The positions of the columns that are cells so far, and how many columns positions count."""
    contents, cells = draft.contents(), draft.reading.cell_columns
    own, table = own_columns(contents, draft.reading), contents.table
    width = len(table.names) if table and own else draft.parts(1, False, cell_columns=None)[0].hrrp.shape[2]
    return (cells and positions(cells, width, draft.path, table.names if table else ())) or own or [
        *range(width)
    ], width


def _spans(columns: list[int], width: int) -> str:
    """Such as '3:last'. Those near the end count from it, so that files of any width read alike."""
    runs = [[j for _, j in run] for _, run in groupby(enumerate(columns), lambda pair: pair[1] - pair[0])]
    named = [
        [str(j + 1 if 2 * j < width else j - width) for j in dict.fromkeys((run[0], run[-1]))] for run in runs
    ]
    return ",".join(":".join("last" if text == "-1" else text for text in ends) for ends in named)


class _Edge:
    """The columns of all the files together, counted inward from the left or from the right."""

    def __init__(self, matrices: list[Array], right: bool, job: Job) -> None:
        self.matrices, self.right = matrices, right
        self.width = min(matrix.shape[1] for matrix in matrices)
        self.rows = sum(map(len, matrices))
        some = thinned(matrices, _SAMPLED_FILES)
        pieces = [
            thinned(m, max(1, 1024 // len(some)))[:, :: -1 if right else 1][:, : self.width] for m in some
        ]
        sample = np.concatenate([piece[:, :4096] for piece in pieces])
        self.padded = right and bool(np.isnan(sample[:, 0]).any() and np.isnan(sample[:, 1]).any())
        self.sample = magnitudes(np.where(sample.imag == 0, sample.real, np.abs(sample)))
        self.margin = min(_MOST_EXTRA, self.width // 4)
        self.whole_cells = is_whole(self.sample[:, self.width // 4 : 1 + 3 * self.width // 4]).mean() > 0.99
        self.depth = 0
        self.odd: list[int] = []
        self.one_hot = range(0)
        # With the model's own width, or too few columns to compare, only whole numbers are doubted.
        self.trusting = self.width == job.model_cells or self.width < 2 * _MOST_EXTRA
        if not self.padded and (
            self.rows >= _ENOUGH_ROWS or job.training or self.width > (job.model_cells or 0)
        ):
            self._scan()

    def column(self, depth: int) -> Array:
        return np.concatenate([m[:, self.index(depth)].real for m in self.matrices])

    def index(self, depth: int) -> int:
        return -1 - depth if self.right else depth

    def _scan(self) -> None:
        depth = 0
        while depth < min(self.depth + 3, self.sample.shape[1] - 2) and len(self.odd) < self.margin:
            if not self.one_hot and (size := self._one_hot_size(depth)):
                self.one_hot = range(depth, depth + size)
                self.odd += range(self.depth, depth)
                self.depth = depth = depth + size
                continue
            if self._is_odd(depth):
                self.odd += range(self.depth, depth + 1)
                self.depth = depth + 1
            depth += 1

    def _one_hot_size(self, start: int) -> int:
        total, used = np.zeros(self.rows), 0
        for depth in range(start, min(start + MAX_CLASSES, self.sample.shape[1] - 2)):
            if not np.isin(self.sample[:, depth], (0, 1)).all():
                break
            column = self.column(depth)
            total, used = total + column, used + bool(column.any())
            if total.min() >= 1 or total.max() > 1:
                return depth + 1 - start if used > 1 and (total == 1).all() else 0
        return 0

    def _is_odd(self, depth: int) -> bool:
        values = self.sample[:, depth]
        inner = self.sample[:, depth + 1 : max(self.sample.shape[1] - self.margin, depth + 2)]
        if is_whole(values).all() and not self.whole_cells:
            column = np.nan_to_num(self.column(depth))
            if is_whole(column).all() and np.ptp(column) > 0:
                return True
        if self.trusting or self.rows < _ENOUGH_ROWS:
            return False
        constant = np.ptp(values) == 0
        if constant and values[0] in (0, 1):  # padding, or a peak that was aligned and scaled
            return False
        slack = np.ptp(inner) / 2
        if ((values < inner.min() - slack) | (values > inner.max() + slack)).mean() >= 0.25:
            return True
        if constant or depth > self.depth:
            return False
        near = inner[:, :_MOST_EXTRA]
        slack = np.ptp(near) / 2
        if ((values < near.min() - slack) | (values > near.max() + slack)).mean() >= 0.5:
            return True
        if self.whole_cells and _counts_classes(values):
            # Among integer cells: far fewer values than its neighbours, or far longer runs of one value.
            fewer = 2 * len(np.unique(values)) <= min(len(np.unique(other)) for other in near.T)
            changes = np.count_nonzero(np.diff(near, axis=0), 0).min()
            if fewer or 4 * np.count_nonzero(np.diff(values)) < changes:
                return True
        return _steps_evenly(self.column(depth)) and not _steps_evenly(
            self.column(min(depth + 4, self.width - 1))
        )


def _counts_classes(values: Array) -> bool:
    distinct = np.unique(values)
    return distinct[0] in (0, 1) and len(distinct) <= 64 and bool((np.diff(distinct) == 1).all())


def _steps_evenly(values: Array) -> bool:
    steps = np.diff(values[:4096].astype(np.float64))
    usual = np.median(steps)
    return bool(usual and (np.abs(steps - usual) <= 0.01 * abs(usual)).mean() >= 0.75)


def _separate(job: Job, drafts: list[Draft]) -> None:
    most = 1 + _SAMPLED_FILES // len(drafts)
    parts = [part for draft in drafts for part in draft.parts(most, labelled=False)]
    with np.errstate(invalid="ignore"):
        left, right = edges = [
            _Edge([part.hrrp[:, 0] for part in parts], right, job) for right in (False, True)
        ]
    if job.model_cells:
        _take_surplus(left, right, left.width - left.depth - right.depth - job.model_cells)
    if not left.depth and not right.depth:
        return
    places, ends = _cell_places(drafts[0])[0], np.cumsum([part.rows for part in parts])
    odd = {edge.index(depth): edge.column(depth) for edge in edges for depth in edge.odd}
    for index, values in odd.items():
        for row in np.flatnonzero(np.isnan(values))[:1]:
            part = parts[owner := np.searchsorted(ends, row, "right")]
            row -= ends[owner] - part.rows
            where = f"row {row + 1}" if part.lines is None else f"line {part.lines[row]}"
            raise ZooError(
                f"{job.files.full(part.name.file)} {where} has NaN in column {places[index] + 1}. Repair or remove it."
            )
    hot = next((edge for edge in edges if edge.one_hot), None)
    label = sorted(map(hot.index, hot.one_hot)) if hot else []
    if job.labelled:
        key = None if drafts[0].reading.label else next(iter(drafts[0].guesses), "")
        stated = key != "" and all(key in d.guesses if key else d.reading.label for d in drafts)
        known = labels_of(drafts, key, most) if stated else None
        if hot:
            known = sum(place * hot.column(depth) for place, depth in enumerate(hot.one_hot))
        unknown = {index: v for index, v in odd.items() if np.ptp(v) > 0 and not _is_index(v, ends[:-1])}
        if (
            not hot
            and (known is None or len(np.unique(known)) == 1)
            and (label := _label_column(odd, unknown, job))
        ):
            known = odd.pop(label[0])
        doubts = {
            places[j] + 1: v
            for j, v in unknown.items()
            if known is None or not same_partition(v, as_text(known))
        }
        if doubts and job.training:
            told = (
                f"column {n} has {len(np.unique(v)):,} values from {v.min():g} to {v.max():g}"
                for n, v in doubts.items()
            )
            raise ZooError(
                f"{drafts[0].path} has columns unlike range cells: {'; '.join(list(told)[:4])}. "
                + settle(
                    f"--angle-column {next(iter(doubts))}", "--label-column N", "--cell-columns FIRST:LAST"
                )
            )
    for draft in drafts:
        cells, width = _cell_places(draft)
        draft.reading.meta |= {f"column {places[j] + 1}": _spans([cells[j]], width) for j in odd}
        draft.guesses |= {"the label column": _spans([cells[j] for j in label], width)} if label else {}
        draft.reading.cell_columns = _spans(cells[left.depth : len(cells) - right.depth], width)


def _take_surplus(left: _Edge, right: _Edge, surplus: int) -> None:
    """Rows of one class have constant labels. Only the model's length shows that they are there."""
    runs = []
    for edge in (left, right):
        whole = is_whole(edge.sample[:, edge.depth :]).all(0) & (
            np.ptp(edge.sample[:, edge.depth :], axis=0) == 0
        )
        runs.append(0 if edge.whole_cells else int(np.append(whole, False).argmin()))
    ways = [
        (a, surplus - a) for a in {0, surplus, runs[0]} if 0 <= a <= runs[0] and 0 <= surplus - a <= runs[1]
    ]
    if surplus <= 0 or not ways:
        return
    taken = max(ways, key=lambda way: (way[0] in (0, runs[0])) + (way[1] in (0, runs[1])))
    for edge, count in zip((left, right), taken, strict=True):
        if edge.one_hot and edge.one_hot.stop == edge.depth:  # classes that these rows lack
            edge.one_hot = range(edge.one_hot.start, edge.depth + count)
        elif count <= 2 or edge.sample[:, edge.depth : edge.depth + count].any():  # else it is padding
            edge.odd += range(edge.depth, edge.depth + count)
        else:
            continue
        edge.depth += count


def _label_column(odd: dict[int, Array], unknown: dict[int, Array], job: Job) -> list[int]:
    """The one column that holds labels, if there is just one."""
    repeated = {n: v for n, v in unknown.items() if is_whole(v).all() and 2 * len(np.unique(v)) <= len(v)}
    likely = [index for index, values in repeated.items() if _counts_classes(values)]
    if len(unknown) == len(repeated) == 1 and not likely:
        distinct = np.unique(next(iter(repeated.values())))
        likely = list(repeated) if len(distinct) <= 32 and set(np.diff(distinct, 2)) != {0} else []
    if not job.training and len(odd) == 1 and not np.ptp(*odd.values()):  # a test file of one class
        likely = list(odd)
    return likely if len(likely) == 1 else []


def _is_index(values: Array, ends: Array) -> bool:
    if not is_whole(values).all():
        return False
    distinct = len(np.unique(values))
    counting = np.diff(values) == 1
    counting[ends - 1] = len(ends) < len(values) / 2  # each file may count its own rows
    if distinct == len(values):
        return bool(values.max() > 360 or np.ptp(values) + 1 == distinct or counting.mean() > 0.5)
    return bool(counting.all() or (distinct > 64 and counting.mean() > 0.9))
