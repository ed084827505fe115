"""All the profiles in one array of one length."""

import numpy as np

from suite.data.dataset import MAX_CELLS
from suite.data.importing.arrays import Array
from suite.data.importing.formats.contents import check_size
from suite.data.importing.options import Job
from suite.data.importing.part import Part, gather
from zoo.errors import ZooError

_ROWS = 256  # at a time, so that a transposed copy stays in the cache


def stack_profiles(parts: list[Part], job: Job) -> tuple[Array, Array]:
    """(N, C, L) in single precision, and each profile's own length. The parts give up their profiles."""
    longest = max(parts, key=lambda part: part.hrrp.shape[2])
    cells = job.cells or longest.hrrp.shape[2]
    if longest.hrrp.shape[2] > min(cells, MAX_CELLS):
        limit = "the model takes" if job.model_cells else "--cells is" if job.cells else "the limit is"
        raise ZooError(
            f"{job.full(longest.name.file)} has profiles of {longest.hrrp.shape[2]:,} cells, but {limit} "
            f"{min(cells, MAX_CELLS):,}. Choose the cells to keep with --cell-columns FIRST:LAST."
        )
    channels = job.channels or parts[0].hrrp.shape[1]
    if odd := next((part for part in parts if part.hrrp.shape[1] != channels), None):
        other = (
            "the model takes"
            if job.model_channels
            else "--channels gives"
            if job.channels
            else f"{parts[0].name.file} has"
        )
        raise ZooError(
            f"{job.full(odd.name.file)} has {odd.hrrp.shape[1]} channel(s), but {other} {channels}."
        )
    lengths = gather(parts, [part.hrrp.shape[2] if part.lengths is None else part.lengths for part in parts])
    if lengths.min() < cells:
        span = f"{lengths.min():,}" + f" to {lengths.max():,}" * bool(np.ptp(lengths))
        job.note(
            f"Profiles of {span} cells were padded at the far end to {cells:,}, each with its lowest value."
        )
    if len({part.hrrp.dtype.kind == "c" for part in parts}) > 1:
        job.note("Some files are complex and some real: check that they have the same scale.")
    blocks = [part.hrrp for part in parts]
    for part in parts:
        part.hrrp = None
    hrrp = pad_together(blocks, cells, job)
    _floor_minus_infinity(hrrp, job)
    return hrrp, lengths


def pad_together(blocks: list[Array], cells: int, job: Job) -> Array:
    """Blocks (n, C, l) as one array (N, C, cells). `blocks` is emptied on the way, to free their memory."""
    dtype = np.dtype(np.complex64 if any(block.dtype.kind == "c" for block in blocks) else np.float32)
    shape = (sum(map(len, blocks)), blocks[0].shape[1], cells)
    check_size(job.path, shape[0] * shape[1] * cells * dtype.itemsize)
    first = blocks[0]
    if first.shape == shape and first.dtype == dtype and first.flags.c_contiguous and first.flags.writeable:
        return first
    del first
    stack, row = np.empty(shape, dtype), 0
    blocks.reverse()
    with np.errstate(over="ignore"):  # reported later, as a value that is not finite
        while blocks:
            block = blocks.pop()
            for start in range(0, len(block), _ROWS):
                piece = block[start : start + _ROWS]
                rows, _, length = piece.shape
                stack[row : row + rows, :, :length] = piece
                if length < cells:
                    stack[row : row + rows, :, length:] = _floor(piece)
                row += rows
    return stack


def _floor(profiles: Array) -> Array:
    """Each profile's lowest finite value, or its weakest if it is complex."""
    level = (
        np.abs(profiles) if profiles.dtype.kind == "c" else np.where(np.isneginf(profiles), np.inf, profiles)
    )
    return np.take_along_axis(profiles, level.argmin(-1, keepdims=True), -1)


def _floor_minus_infinity(hrrp: Array, job: Job) -> None:
    if hrrp.dtype.kind == "c" or hrrp.min() > -np.inf:
        return
    for start in range(0, len(hrrp), _ROWS):
        piece = hrrp[start : start + _ROWS]
        np.copyto(piece, _floor(piece), where=np.isneginf(piece))
    job.note("Values of -inf dB (an exact zero) became their profile's lowest value.")


def warn_if_lengths_tell(lengths: Array, label: Array, job: Job) -> None:
    """Padding is visible to a model, so say so if a profile's length predicts its class."""
    if not np.ptp(lengths):
        return
    # Every second sample learns the usual class of each length, and the others are the test.
    bins = np.unique(
        np.searchsorted(np.quantile(lengths, np.linspace(0, 1, 33)), lengths), return_inverse=True
    )[1]
    table = np.zeros((bins.max() + 1, label.max() + 1))
    learns = np.zeros(len(label), bool)
    learns[np.argsort(label, kind="stable")[::2]] = True
    np.add.at(table, (bins[learns], label[learns]), 1)
    score = (table.argmax(1)[bins[~learns]] == label[~learns]).mean()
    chance = np.bincount(label).max() / len(label)
    if score > chance + max(0.05, 1 / np.sqrt((~learns).sum())):
        job.note(
            f"Warning: the lengths differ by class, and a model can see the padding. Length alone "
            f"classifies {score:.0%} of the samples, against {chance:.0%} by chance. To keep only the cells "
            f"that all have, pass --cell-columns 1:{lengths.min()}."
        )
