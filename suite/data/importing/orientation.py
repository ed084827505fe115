"""Whether a matrix holds a profile in each row or in each column.

Several kinds of evidence vote, positive for rows. Rows are the convention, so they need only go
unopposed; columns need two kinds of evidence, or one that is decisive. Anything else is put to the user.
"""

import math

import numpy as np

from suite.data.importing.arrays import Array, is_ramp, is_whole, magnitudes, thinned
from suite.data.importing.options import Job, settle
from suite.data.importing.part import Part
from zoo.errors import ZooError

_SAMPLED_FILES = 12
_WHOLE_TURNS = {91, 180, 181, 360, 361, 720, 721}  # counts of aspects, not of cells
_FEW = 4  # so few rows in every file may be channels


def orient(parts: list[Part], job: Job) -> None:
    """Bring every part's profiles to (rows, channels, cells)."""
    for part in parts:
        if (
            not part.oriented
            and part.hrrp.shape[2] <= 2 * _FEW < len(part.hrrp)
            and is_ramp(part.hrrp[:, 0, 0])
        ):
            job.note("Set aside a first column of ranges or cell numbers.")
            part.set_profiles(part.hrrp[:, :, 1:].T)
            part.lines, part.only_cells = None, True
            part.oriented = part.rows == 1
    unsettled = [part for part in parts if not part.oriented]
    if not unsettled:
        return
    if job.options.axis:
        turns = [job.options.axis == "columns" and not part.only_cells for part in unsettled]
    else:
        turns = _align([part.hrrp[:, 0] for part in unsettled])
        matrices = [
            (part.hrrp.T if turn else part.hrrp)[:, 0] for part, turn in zip(unsettled, turns, strict=True)
        ]
        settled = {part.hrrp.shape[2] for part in parts if part.oriented}
        votes = _votes(matrices, job.model_cells or (settled.pop() if len(settled) == 1 else None))
        turned = sum(votes) <= -3
        if not turned and sum(votes) < 2 and min(votes) < 0:
            rows, _, columns = unsettled[0].hrrp.shape
            raise ZooError(
                f"{job.full(unsettled[0].name.file)} holds either {rows:,} profiles of {columns:,} cells or "
                f"{columns:,} of {rows:,}. {settle('--axis rows', '--axis columns')}"
            )
        turns = [turn != turned for turn in turns]
    for part, turn in zip(unsettled, turns, strict=True):
        part.set_profiles(part.hrrp.T if turn else part.hrrp)
        job.note(f"Each {'column' if turn else 'row'} of a matrix is one profile (see --axis).")
        part.lines = None if turn else part.lines
        _drop_range_axis(part, job)
    _few_rows_as_channels(unsettled, job)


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
    sampled = matrices[:: -(-len(matrices) // _SAMPLED_FILES)]
    votes = [
        0 if len(widths) == len(heights) else 2 * (len(widths) == 1) - (len(heights) == 1),
        4 * ((widths == {cells}) - (heights == {cells})),
        0 if cells else all(map(_is_power_of_two, widths)) - all(map(_is_power_of_two, heights)),
        2 * ((heights <= _WHOLE_TURNS) - (widths <= _WHOLE_TURNS)),
        4 * ((min(widths) >= 8 > max(heights)) - (min(heights) >= 8 > max(widths))),
        6 * (all(map(_has_label_column, sampled)) - all(_has_label_column(m.T) for m in sampled)),
    ]
    cores = [magnitudes(_core(matrix)) for matrix in sampled if min(matrix.shape) >= 4]
    if cores:
        votes.append(4 * (all(map(_is_normalised, cores)) - all(_is_normalised(core.T) for core in cores)))
        votes += _envelope_votes(cores)
    return votes


def _is_power_of_two(length: int) -> bool:
    return length >= 32 and length & (length - 1) == 0


def _has_label_column(matrix: Array) -> bool:
    """Whether the first or last column holds repeated whole numbers, unlike the middle of the matrix."""
    rows = thinned(matrix, 512)
    if len(rows) < 4 or is_whole(thinned(rows.T, 16)).mean() > 0.9:
        return False
    edges = (matrix[:, 0], matrix[:, -1])
    return any(is_whole(edge).all() and 1 < len(np.unique(edge)) <= len(edge) / 2 for edge in edges)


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
    smooth, total, noise = np.transpose(
        [np.mean([_variation(m) for m in way], 0) for way in (scaled, [m.T for m in scaled])]
    )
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


def _drop_range_axis(part: Part, job: Job) -> None:
    if part.rows > 1 and part.hrrp.shape[2] > 5 and is_ramp(part.hrrp[0, 0]) and not is_ramp(part.hrrp[1, 0]):
        job.note("Set aside a first row of ranges or cell numbers.")
        part.set_profiles(part.hrrp[1:])
        part.lines = None if part.lines is None else part.lines[1:]


def _few_rows_as_channels(parts: list[Part], job: Job) -> None:
    shapes = {part.hrrp.shape[:2] for part in parts}
    rows, channels = shapes.pop()
    if shapes or channels > 1 or rows == 1 or any(part.name.channel for part in parts):
        return
    if rows == job.channels:
        for part in parts:
            part.set_profiles(part.hrrp.transpose(1, 0, 2))
        job.note(f"The {rows} profiles of each file are its channels.")
    elif rows <= _FEW < len(parts) and not job.channels:
        raise ZooError(
            f"{job.full(parts[0].name.file)} and the others each hold {rows} profiles: channels of one "
            f"sample, or {rows} samples? {settle(f'--channels {rows}', '--channels 1')}"
        )
