"""All the profiles in one array of one length, and all the clouds in one of one size."""

from pathlib import Path
from typing import Any

import numpy as np

from suite.data import evening
from suite.data.importing.arrays import Array, is_ramp
from suite.data.importing.files import Files
from suite.data.importing.load.extract import Part, gather
from suite.data.importing.notes import stop
from suite.data.limits import MAX_CELLS, check_size
from suite.data.memory import release
from suite.data.range_profile import LIGHT_SPEED, range_profiles
from zoo.errors import require

_SWEEP_CELLS = 512
_ROWS = 1024  # at a time


def keep_returns(files: Files, path: str, cloud: Array) -> tuple[int, Array]:
    """How many of a cloud's beams have a return, and those points, cut down at once if they are many."""
    finite, zero, size = np.isfinite(cloud), ~cloud.any(1), files.recipe.points
    if not finite.all() or zero.any():
        empty = ~finite.any(1)
        for point in np.flatnonzero(~finite.all(1) & ~empty)[:1]:
            raise stop(f"{path}: point {point + 1} is NaN, infinite or empty. Repair or remove it.")
        # One point at the origin, within the cloud, is a point like any other.
        if len(rest := cloud[~empty & ~zero]):
            empty |= zero & (zero.sum() > 1 or (rest.min(0) > 0).any() or (rest.max(0) < 0).any())
        files.note("Left out points with no return (NaN or 0, 0, 0)", [Path(path).name] * bool(empty.any()))
        cloud = cloud[~empty]
    require(len(cloud), f"{path} holds no points.")
    many = len(cloud) > (size or evening.MAX_KEPT_POINTS)
    return len(cloud), evening.resampled(cloud, size or evening.DEFAULT_POINTS) if many else cloud


def transform_sweeps(files: Files, parts: list[Part]) -> None:
    recipe, first = files.recipe, None
    recipe.frequencies = most = max(part.hrrp.shape[2] for part in parts)
    recipe.cells = cells = recipe.cells or min(MAX_CELLS, max(_SWEEP_CELLS, 1 << (most - 1).bit_length()))
    check_size(files.path, sum(part.hrrp[..., 0].size for part in parts) * cells * 4)
    for part in parts:
        path, sweeps, count = files.full(part.name.file), part.hrrp, part.hrrp.shape[2]
        require(3 <= count <= cells, f"{path} has {count:,} frequencies, but needs 3 to {cells:,} (--cells).")
        if (band := part.columns.pop("frequency", None)) is not None:
            require(len(band) == count, f"{path} has {len(band)} frequencies, but sweeps of {count} values.")
            require(is_ramp(band), f"{path}: the frequencies are not evenly spaced, as an FFT needs.")
            sweeps = sweeps[..., ::-1] if band[0].real > band[-1].real else sweeps
            band = np.sort(band.real) * part.reading.hertz
            told = f"{path} has {count} frequencies from {band[0] / 1e9:g} to {band[-1] / 1e9:g} GHz"
            first, step = first or (band, told), np.ptp(band) / (count - 1)
            same = len(first[0]) == count and np.allclose(band, first[0], 0, step / 2)
            require(same, f"{told}, but {first[1]}. One is cut short, or their range cells would differ.")
            recipe.cell_size = recipe.cell_size or float(f"{LIGHT_SPEED / (2 * step * cells):.6g}")
        part.hrrp = np.empty((*sweeps.shape[:2], cells), np.float32)
        for start in range(0, len(sweeps), _ROWS):
            part.hrrp[start : start + _ROWS] = range_profiles(sweeps[start : start + _ROWS], cells)
    files.note(f"Sweeps became magnitudes in {cells} cells, by a Hamming window and the inverse FFT.")


def stack_modalities(files: Files, parts: list[Part], source: Array) -> tuple[dict[str, Any], Array | None]:
    """The keywords of `Samples`, and each profile's own length. The parts give up their profiles."""
    recipe, lengths = files.recipe, None
    stacked: dict[str, Any] = {"recipe": recipe, "scale": recipe.scale, "cell_size": recipe.cell_size}
    if parts[0].hrrp is not None:
        stacked["hrrp"], lengths = _stack_profiles(files, parts, source)
        stacked["channels"] = recipe.channels if len(recipe.channels) == stacked["hrrp"].shape[1] else None
    if parts[0].clouds is not None:
        sizes, clouds = zip(*(cloud for part in parts for cloud in part.clouds), strict=True)
        if set(sizes) != {size := recipe.points or evening.usual_size(sizes)}:
            files.note(f"Clouds of {_span(sizes)} points were resampled to {size:,} (see --points).")
        files.note("Each cloud was centred on its mean.")
        stacked["points"] = evening.stack_clouds(files.path, clouds, size)
    return stacked | {"name": files.path, "source": source}, lengths


def _stack_profiles(files: Files, parts: list[Part], source: Array) -> tuple[Array, Array]:
    recipe, blocks = files.recipe, [part.hrrp for part in parts]
    lengths = gather(parts, [block.shape[2] for block in blocks])
    cells, channels = (
        min(recipe.cells or lengths.max(), MAX_CELLS),
        recipe.channel_count or blocks[0].shape[1],
    )
    for part in parts:
        (_, has, length), part.hrrp = part.hrrp.shape, None
        if length > cells:
            problem = f"has profiles of {length:,} cells, but --cells or the limit allows {cells:,}"
            raise stop(f"{files.full(part.name.file)} {problem}.", "--cell-columns FIRST:LAST")
        if has != channels:
            raise stop(f"{files.full(part.name.file)} has {has} channel(s), not {channels}: see --channels.")
    if len({block.dtype.kind == "c" for block in blocks}) > 1:
        files.note("Some files are complex and some real: check that they have the same scale.")
    hrrp = evening.pad_together(files.path, blocks, int(cells), release)
    for start in range(0, len(hrrp), _ROWS):
        if not np.isfinite(piece := hrrp[start : start + _ROWS]).all():
            _fill_gaps(files, piece, lengths[start : start + _ROWS], source[start:])
    recipe.shortest = int(lengths.min()) if lengths.min() < cells else None
    if recipe.shortest:
        files.note(f"Profiles of {_span(lengths)} cells were padded at the far end with their lowest value.")
    return hrrp, lengths


def _fill_gaps(files: Files, hrrp: Array, lengths: Array, source: Array) -> None:
    """NaN at the end marks a shorter profile, and -inf dB an exact zero. It changes its arguments."""
    padding = np.arange(hrrp.shape[2]) >= lengths[:, None, None]
    ended = np.logical_and.accumulate((np.isnan(hrrp) | padding).all(1)[:, ::-1], 1)[:, ::-1]
    lengths[:] = hrrp.shape[2] - ended.sum(1)
    for row in np.flatnonzero((np.isnan(hrrp).any(1) & ~ended).any(1) | (lengths < 2))[:1]:
        raise stop(f"{files.full(source[row])} has an empty cell or NaN. Repair or remove it.")
    if (zero := hrrp == -np.inf).any():
        files.note("Values of -inf dB (an exact zero) became their profile's lowest value.")
    np.copyto(hrrp, evening.floor(hrrp), where=zero | ended[:, None])


def _span(sizes: Any) -> str:
    return " to ".join(f"{size:,}" for size in sorted({np.min(sizes), np.max(sizes)}))
