"""Whether a matrix holds a profile in each row or in each column.

Several kinds of evidence vote, positive for rows. Rows are the convention, so they need only go
unopposed; columns need two kinds of evidence, or one that is decisive. Anything else is put to the user.
"""

import math

import numpy as np

from suite.data.importing.arrays import Array, distinct, is_ramp, is_whole, magnitudes, thinned
from suite.data.importing.detect.channels import hertz
from suite.data.importing.detect.drafts import Draft, Job

_SAMPLED_FILES = 12
_WHOLE_TURNS = {91, 180, 181, 360, 361, 720, 721}  # counts of aspects, not of cells
_POWERS_OF_TWO = {2**exponent for exponent in range(5, 32)}
_FEW = 4  # so few rows in every file may be channels


def orient(job: Job, drafts: list[Draft]) -> None:
    matrices = [draft for draft in drafts if not draft.oriented]
    for draft in matrices:
        rows, _, columns = (hrrp := draft.first.hrrp).shape
        if columns <= 2 * _FEW < rows and is_ramp(hrrp[:, 0, 0]):
            _take_first_column(draft, hrrp[:, 0])
    unsettled = [draft for draft in matrices if not draft.oriented]
    settled = {len(draft.first.cells) for draft in drafts if draft.oriented}
    cells = job.model_cells or (settled.pop() if len(settled) == 1 else None)
    stated = [job.options.axis == "columns"] * len(unsettled)
    turns = _turns(unsettled, cells) if unsettled and not job.options.axis else stated
    for draft, turn in zip(unsettled, turns, strict=True):
        if turn:
            draft.turn()
        job.note(f"Each {'column' if turn else 'row'} of a matrix is one profile (see --axis).")
        hrrp = draft.first.hrrp[:, 0]
        if len(hrrp) > 1 and hrrp.shape[1] > 5 and is_ramp(hrrp[0]) and not is_ramp(hrrp[1]):
            draft.reading.range_axis = True
            job.found_ranges(hrrp[0])
    _few_rows_as_channels(job, [draft for draft in matrices if len(draft.reading.axes) == 2])


def _take_first_column(draft: Draft, matrix: Array) -> None:
    """A first column that rises evenly holds ranges, cell numbers or frequencies."""
    reading, options, axis = draft.reading, draft.job.options, matrix[:, 0].real
    draft.oriented = draft.only_cells = True
    sweep = options.domain == "frequency" or options.parts or (not options.domain and axis.min() > 1e7)
    if sweep and reading.profiles == ["*"]:
        reading.frequency, reading.hertz = "1", hertz(axis)
    if reading.frequency == "1" and matrix.dtype.kind != "c" and matrix.shape[1] % 2:
        if not options.parts:
            ways = ("--parts re,im", "--parts db,deg", "--parts mag,deg")
            raise draft.stop("has frequencies and pairs of columns without headings. What are they?", *ways)
        reading.profiles = [str(column + 1) for column in range(1, matrix.shape[1])]
        reading.axes, reading.parts = ["cell"], options.parts
    else:
        draft.turn()
        reading.range_axis = True
        draft.job.found_ranges(axis)


def _turns(drafts: list[Draft], cells: int | None) -> list[bool]:
    turns = _align([draft.first.hrrp[:, 0] for draft in drafts])
    some = [[part.hrrp[:, 0] for part in draft.parts(_SAMPLED_FILES)] for draft in drafts]
    votes = _votes([m.T if turn else m for own, turn in zip(some, turns, strict=True) for m in own], cells)
    if -3 < sum(votes) < 2 and min(votes) < 0:
        rows, columns = some[0][0].shape
        problem = f"holds either {rows:,} profiles of {columns:,} cells or {columns:,} of {rows:,}."
        raise drafts[0].stop(problem, "--axis rows", "--axis columns")
    return [turn != (sum(votes) <= -3) for turn in turns]


def _align(matrices: list[Array]) -> list[bool]:
    """Which to transpose, where some were saved one way and some the other."""
    shapes = [matrix.shape for matrix in matrices]
    shared = set(shapes[0]).intersection(*shapes)
    if not shared or any(len(set(lengths)) == 1 for lengths in zip(*shapes, strict=True)):
        return [False] * len(shapes)
    length = shapes[0][1] if shapes[0][1] in shared else shapes[0][0]
    turns = [columns != length for _, columns in shapes]
    kinds = ([m for m, turn in zip(matrices, turns, strict=True) if turn == kind] for kind in (False, True))
    # The shared length is a coincidence if both kinds look right, or both wrong, as they are.
    return [False] * len(shapes) if math.prod(sum(_votes(kind, None)) for kind in kinds) > 0 else turns


def _votes(matrices: list[Array], cells: int | None) -> list[int]:
    heights, widths = ({matrix.shape[axis] for matrix in matrices} for axis in (0, 1))
    sampled = thinned(matrices, _SAMPLED_FILES)
    votes = [
        0 if len(widths) == len(heights) else 2 * (len(widths) == 1) - (len(heights) == 1),
        4 * ((widths == {cells}) - (heights == {cells})),
        0 if cells else (widths <= _POWERS_OF_TWO) - (heights <= _POWERS_OF_TWO),
        2 * ((heights <= _WHOLE_TURNS) - (widths <= _WHOLE_TURNS)),
        4 * ((min(widths) >= 8 > max(heights)) - (min(heights) >= 8 > max(widths))),
        6 * (all(map(_has_label_column, sampled)) - all(_has_label_column(m.T) for m in sampled)),
    ]
    if cores := [magnitudes(_core(matrix)) for matrix in sampled if min(matrix.shape) >= 4]:
        votes.append(4 * (all(map(_is_normalised, cores)) - all(_is_normalised(core.T) for core in cores)))
        votes += _envelope_votes(cores)
    return votes


def _has_label_column(matrix: Array) -> bool:
    """Whether the first or last column holds repeated whole numbers, unlike the middle of the matrix."""
    repeated = any(is_whole(edge).all() and 1 < distinct(edge) <= len(edge) / 2 for edge in matrix.T[[0, -1]])
    return bool(repeated and is_whole(thinned(thinned(matrix, 512).T, 16)).mean() <= 0.9)


def _core(matrix: Array) -> Array:
    """A middle piece of bounded size, without edges of whole numbers, which may be labels."""
    for _ in range(2):
        spare = max(0, len(matrix) - max(2**18 // matrix.shape[1], min(matrix.shape[1], 2048)))
        matrix = matrix[spare // 2 : len(matrix) - spare // 2].T
    for _ in range(2):
        kept = np.flatnonzero(~is_whole(thinned(matrix[1:-1], 64)).all(0))
        matrix = (matrix[:, kept[0] : kept[-1] + 1] if len(kept) >= 4 else matrix).T
    return matrix


def _is_normalised(matrix: Array) -> bool:
    """Whether every row has been scaled to the same peak or energy."""
    measures = (matrix.max(1), np.square(matrix).sum(1))
    return len(matrix) >= 4 and any(np.isclose(m, np.median(m), 1e-5, 0).mean() > 0.9 for m in measures)


def _envelope_votes(cores: list[Array]) -> list[int]:
    """A target fills only some cells, so the mean changes far more along range than along samples."""
    scaled = [(core - core.mean()) / (core.std() or 1) for core in cores]
    smooth, total, noise = np.mean([[_variation(core), _variation(core.T)] for core in scaled], 0).T
    # What neighbours share is free of noise and of each profile's own gain, so it counts most.
    shared = np.maximum(smooth, 0) + 2 * noise.max() + 1e-9
    if vote := sum(int(shared[0] > k * shared[1]) - int(shared[1] > k * shared[0]) for k in (2, 4, 12)):
        return [vote]
    if smooth[1] > 6 * noise.max():  # either axis looks like range
        return [1, -1]
    return [int(total[0] > 4 * total[1]) - int(total[1] > 4 * total[0])]


def _variation(matrix: Array) -> tuple[float, float, float]:
    """Of the mean row: its neighbours' covariance, its variance over noise's, and the former's error."""
    means = matrix.mean(0) - matrix.mean()
    noise = matrix.var(0).mean() / len(matrix) + 1e-12
    covariance = float(means[1:] @ means[:-1]) / len(means)
    return covariance, max(means.var() / noise, 1), noise / np.sqrt(len(means))


def _few_rows_as_channels(job: Job, drafts: list[Draft]) -> None:
    shapes, names = {d.first.hrrp.shape[:2] for d in drafts}, [name for d in drafts for name in d.names]
    rows, channels = shapes.pop() if len(shapes) == 1 else (1, 1)
    if channels > 1 or rows == 1 or any(name.channel for name in names):
        return
    if rows == job.channels:
        for draft in drafts:
            draft.reading.axes = ["channel" if axis == "sample" else axis for axis in draft.reading.axes]
    elif rows <= _FEW < len(names) and not job.channels:
        problem = f"and the others each hold {rows} profiles: channels of one sample, or {rows} samples?"
        raise drafts[0].stop(problem, f"--channels {rows}", "--channels 1")
