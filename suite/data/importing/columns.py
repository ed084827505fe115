"""Unnamed columns at a matrix's edges that are not range cells: labels, angles and indices.

One of those left among the cells would give the class away, so each is used, set aside or put to the user.
"""

import re
from collections import defaultdict

import numpy as np

from suite.data.dataset import MAX_CLASSES
from suite.data.importing.arrays import Array, as_text, is_whole, magnitudes, same_partition, thinned
from suite.data.importing.options import Job, settle
from suite.data.importing.part import Part, gather
from zoo.errors import ZooError, require

_POSITION = re.compile(r"(-?\d+|first|last)(?:\s*[:-]\s*(-?\d+|last|end))?", re.IGNORECASE)
_MOST_EXTRA = 8  # columns at one edge, apart from one-hot labels
_ENOUGH_ROWS = 8


def is_position(option: str) -> bool:
    return _POSITION.fullmatch(option.strip()) is not None


def positions(option: str, width: int, path: str) -> list[int] | None:
    """'3', 'last', '-1' or '1:10', counting from 1, as indices from 0. None for a name."""
    match = _POSITION.fullmatch(option.strip().lower())
    if match is None:
        return None
    numbers = [
        int({"first": "1", "last": "-1", "end": "-1"}.get(text, text)) for text in match.groups() if text
    ]
    ends = [number - 1 if number > 0 else width + number for number in numbers]
    require(
        0 <= ends[0] <= ends[-1] < width,
        f"{path} has no column {option}: its columns count from 1 to {width}, and -1 is the last.",
    )
    return list(range(ends[0], ends[-1] + 1))


def separate_columns(parts: list[Part], job: Job) -> None:
    """Leave only range cells in each part's profiles, and move labels and angles to their places."""
    if job.options.label_column or job.options.angle_column or job.options.cell_columns:
        for part in parts:
            if part.places is None:
                _apply_options(part, job)
    open_parts = [part for part in parts if not part.only_cells and part.hrrp.shape[1] == 1]
    by_split = defaultdict(list)
    for part in open_parts:
        by_split[part.name.split].append(part)
    widths = [{part.hrrp.shape[2] for part in group} for group in by_split.values()]
    # One side's labels may be one-hot where another's are numbers.
    apart = all(len(width) == 1 for width in widths) and len(set().union(*widths)) > 1
    for group in by_split.values() if apart else filter(None, [open_parts]):
        _separate(group, job)


def _apply_options(part: Part, job: Job) -> None:
    path, width = job.full(part.name.file), part.hrrp.shape[2]
    options = job.options
    label, angle, cells = (
        positions(option or "", width, path)
        for option in (options.label_column, options.angle_column, options.cell_columns)
    )
    require(cells or not options.cell_columns, "--cell-columns takes a range, such as 3:130 or 3:last.")
    require(
        label or not options.label_column or "label" in part.columns or not job.labelled,
        f"{path} has no named columns: give --label-column a position, such as 1, last or 1:10 for one-hot.",
    )
    if label:
        values = part.hrrp[:, 0, label].real
        if len(label) > 1:
            require(np.isin(values, (0, 1)).all(), f"{path}: columns {options.label_column} are not one-hot.")
            values, part.one_hot = np.where(values.sum(1) == 1, values.argmax(1), np.nan), True
        part.columns["label"] = as_text(values.ravel())
        job.note(f"Classes: from column {options.label_column}.")
    if angle:
        part.angles = {f"column {angle[0] + 1}": part.hrrp[:, 0, angle[0]].real.astype(np.float64)}
    taken = {*(label or ()), *(angle or ())}
    kept = [column for column in cells or range(width) if column not in taken]
    require(kept, f"{path} has no columns left for range cells.")
    part.hrrp = part.hrrp[..., slice(kept[0], kept[-1] + 1) if kept[-1] - kept[0] < len(kept) else kept]
    part.places, part.only_cells = np.array(kept), part.only_cells or bool(cells)


class _Edge:
    """The columns of all the parts together, counted inward from the left or from the right."""

    def __init__(self, parts: list[Part], matrices: list[Array], right: bool, job: Job) -> None:
        self.parts, self.matrices, self.right, self.job = parts, matrices, right, job
        self.width = min(matrix.shape[1] for matrix in matrices)
        self.rows = sum(map(len, matrices))
        some = matrices[:: -(-len(matrices) // 512)]
        pieces = [
            thinned(m, max(1, 1024 // len(some)))[:, :: -1 if right else 1][:, : self.width] for m in some
        ]
        sample = np.concatenate([piece[:, :4096] for piece in pieces])
        self.sample = magnitudes(np.where(sample.imag == 0, sample.real, np.abs(sample)))
        self.margin = min(_MOST_EXTRA, self.width // 4)
        self.whole_cells = is_whole(self.sample[:, self.width // 4 : 1 + 3 * self.width // 4]).mean() > 0.99
        self.depth = 0
        self.odd: list[int] = []
        self.one_hot = range(0)
        # With the model's own width, or too few columns to compare, only whole numbers are doubted.
        self.trusting = self.width == job.model_cells or self.width < 2 * _MOST_EXTRA
        if self.rows >= _ENOUGH_ROWS or job.training or self.width > (job.model_cells or 0):
            self._scan()

    def column(self, depth: int) -> Array:
        return np.concatenate([m[:, -1 - depth if self.right else depth].real for m in self.matrices])

    def number(self, depth: int) -> int:
        """The column's position in the first file, from 1."""
        first, index = self.parts[0], -1 - depth if self.right else depth
        return 1 + int((np.arange(first.hrrp.shape[2]) if first.places is None else first.places)[index])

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


def _separate(parts: list[Part], job: Job) -> None:
    matrices = [part.hrrp[:, 0] for part in parts]
    with np.errstate(invalid="ignore"):
        left, right = edges = [_Edge(parts, matrices, right, job) for right in (False, True)]
    if job.model_cells:
        _take_surplus(left, right, left.width - left.depth - right.depth - job.model_cells)
    if not left.depth and not right.depth:
        return
    odd = {edge.number(depth): edge.column(depth) for edge in edges for depth in edge.odd}
    for number, values in odd.items():
        if np.isnan(values).any():
            source = [source for part in parts for source in part.sources()][np.isnan(values).argmax()]
            raise ZooError(f"{job.full(source)} has NaN in column {number}. Repair or remove it.")
    hot = next((edge for edge in edges if edge.one_hot), None)
    if job.labelled:
        _find_label_column(parts, odd, hot, job)
    job.note(
        "Set aside, as not range cells (see --angle-column and --cell-columns)", (f"column {n}" for n in odd)
    )
    for part in parts:
        part.hrrp = part.hrrp[..., left.depth : part.hrrp.shape[2] - right.depth]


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


def _find_label_column(parts: list[Part], odd: dict[int, Array], hot: _Edge | None, job: Job) -> None:
    """Take the labels out of `odd`, and refuse what is neither they nor an index."""
    ends = np.cumsum([part.rows for part in parts])[:-1]
    varying = {number: values for number, values in odd.items() if np.ptp(values) > 0}
    unknown = {number: values for number, values in varying.items() if not _is_index(values, ends)}
    stated = [part.columns.get("label", next(iter(part.guesses.values()), None)) for part in parts]
    known = gather(parts, stated) if all(labels is not None for labels in stated) else None
    found = None
    if hot:
        columns = sorted(hot.one_hot, key=hot.number)
        found = sum(index * hot.column(depth) for index, depth in enumerate(columns))
        job.note(f"One-hot labels: columns {hot.number(columns[0])} to {hot.number(columns[-1])}.")
    elif known is None or len(np.unique(known)) == 1:
        repeated = {n: v for n, v in unknown.items() if is_whole(v).all() and 2 * len(np.unique(v)) <= len(v)}
        likely = [number for number, values in repeated.items() if _counts_classes(values)]
        if len(unknown) == len(repeated) == 1 and not likely:
            distinct = np.unique(next(iter(repeated.values())))
            likely = list(repeated) if len(distinct) <= 32 and set(np.diff(distinct, 2)) != {0} else []
        if not job.training and not varying and len(odd) == 1:  # a test file of one class
            likely = list(odd)
        if len(likely) == 1:
            found = odd.pop(likely[0])
            job.note(f"Labels: column {likely[0]}.")
    if found is not None:
        known = as_text(np.asarray(found))
        for part, labels in zip(parts, np.split(known, ends), strict=True):
            part.guesses["the label column"], part.one_hot = labels, hot is not None
    doubts = {n: v for n, v in unknown.items() if known is None or not same_partition(v, known)}
    if doubts and job.training:
        described = "; ".join(
            f"column {n} has {len(np.unique(v)):,} values from {v.min():g} to {v.max():g}"
            for n, v in list(doubts.items())[:4]
        )
        raise ZooError(
            f"{job.full(parts[0].name.file)} has columns unlike range cells: {described}. "
            + settle(f"--angle-column {next(iter(doubts))}", "--label-column N", "--cell-columns FIRST:LAST")
        )


def _is_index(values: Array, ends: Array) -> bool:
    if not is_whole(values).all():
        return False
    distinct = len(np.unique(values))
    counting = np.diff(values) == 1
    counting[ends - 1] = len(ends) < len(values) / 2  # each file may count its own rows
    if distinct == len(values):
        return bool(values.max() > 360 or np.ptp(values) + 1 == distinct or counting.mean() > 0.5)
    return bool(counting.all() or (distinct > 64 and counting.mean() > 0.9))
