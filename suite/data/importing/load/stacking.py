"""All the profiles in one array of one length, and all the clouds in one of one size."""

from pathlib import Path
from typing import Any

import numpy as np

from suite.data.evening import (
    DEFAULT_POINTS,
    MAX_KEPT_POINTS,
    floor,
    pad_together,
    resampled,
    stack_clouds,
    usual_size,
)
from suite.data.importing.arrays import Array
from suite.data.importing.files import Files
from suite.data.importing.load.extract import Part, gather
from suite.data.limits import MAX_CELLS
from suite.data.memory import release
from zoo.errors import ZooError


def keep_returns(files: Files, part: Part, cloud: Array) -> tuple[int, Array]:
    """How many of a cloud's beams have a return, and those points, cut down at once if they are many."""
    path, finite, zero = files.full(part.name.file), np.isfinite(cloud), ~cloud.any(1)
    if not finite.all() or zero.any():
        empty = ~finite.any(1)
        if (damaged := ~finite.all(1) & ~empty).any():
            raise ZooError(
                f"{path}: point {damaged.argmax() + 1} is NaN, infinite or empty. Repair or remove it."
            )
        rest = cloud[~empty & ~zero]
        # One point at the origin, within the cloud, is a point like any other.
        if len(rest) and (zero.sum() > 1 or (rest.min(0) > 0).any() or (rest.max(0) < 0).any()):
            empty |= zero
        files.note(
            "Left out the points with no return, being NaN or 0, 0, 0", [Path(path).name] * bool(empty.any())
        )
        cloud = cloud[~empty]
    if not len(cloud):
        raise ZooError(f"{path} holds no points.")
    size = files.recipe.points
    return len(cloud), resampled(cloud, size or DEFAULT_POINTS) if len(cloud) > (
        size or MAX_KEPT_POINTS
    ) else cloud


def stack_modalities(files: Files, parts: list[Part], source: Array) -> tuple[dict[str, Any], Array | None]:
    """The keywords of `Samples`, and each profile's own length. The parts give up their profiles."""
    recipe, lengths = files.recipe, None
    stacked: dict[str, Any] = {"recipe": recipe, "scale": recipe.scale, "cell_size": recipe.cell_size}
    if parts[0].hrrp is not None:
        hrrp, lengths = _stack_profiles(files, parts, source)
        stacked |= {
            "hrrp": hrrp,
            "channels": recipe.channels if len(recipe.channels) == hrrp.shape[1] else None,
        }
    if parts[0].clouds is not None:
        sizes, clouds = zip(*(cloud for part in parts for cloud in part.clouds), strict=True)
        size = recipe.points or usual_size(sizes)
        if set(sizes) != {size}:
            files.note(f"Clouds of {_span(sizes)} points were resampled to {size:,} (see --points).")
        files.note("Each cloud was centred on its mean.")
        stacked["points"] = stack_clouds(files.path, clouds, size)
    return stacked, lengths


def _stack_profiles(files: Files, parts: list[Part], source: Array) -> tuple[Array, Array]:
    recipe, blocks = files.recipe, [part.hrrp for part in parts]
    lengths = gather(parts, [block.shape[2] for block in blocks])
    cells, channels = recipe.cells or int(lengths.max()), recipe.channel_count or blocks[0].shape[1]
    for part in parts:
        _, has, length = part.hrrp.shape
        part.hrrp, path = None, part.name.file
        if length > cells or length > MAX_CELLS:
            raise ZooError(
                f"{files.full(path)} has profiles of {length:,} cells, but {min(cells, MAX_CELLS):,} is the "
                "most that --cells or the limit allows. Choose the cells to keep with --cell-columns FIRST:LAST."
            )
        if has != channels:
            raise ZooError(
                f"{files.full(path)} has {has} channel(s), but the import has {channels}: see --channels."
            )
    if len({block.dtype.kind == "c" for block in blocks}) > 1:
        files.note("Some files are complex and some real: check that they have the same scale.")
    hrrp = pad_together(files.path, blocks, cells, release)
    for start in range(0, len(hrrp), 1024):
        if not np.isfinite(piece := hrrp[start : start + 1024]).all():
            _fill_gaps(files, piece, lengths[start : start + 1024], source[start:])
    recipe.shortest = int(lengths.min()) if lengths.min() < cells else None
    if recipe.shortest:
        files.note(
            f"Profiles of {_span(lengths)} cells were padded at the far end, each with its lowest value."
        )
    return hrrp, lengths


def _fill_gaps(files: Files, hrrp: Array, lengths: Array, source: Array) -> None:
    """NaN at the end marks a shorter profile, and -inf dB an exact zero. It changes its arguments."""
    padding = np.arange(hrrp.shape[2]) >= lengths[:, None, None]
    ended = np.logical_and.accumulate((np.isnan(hrrp) | padding).all(1)[:, ::-1], 1)[:, ::-1]
    lengths[:] = hrrp.shape[2] - ended.sum(1)
    if (damaged := (np.isnan(hrrp).any(1) & ~ended).any(1) | (lengths < 2)).any():
        raise ZooError(
            f"{files.full(source[damaged.argmax()])} has an empty cell or NaN. Repair or remove it."
        )
    if (zero := hrrp == -np.inf).any():
        files.note("Values of -inf dB (an exact zero) became their profile's lowest value.")
    np.copyto(hrrp, floor(hrrp), where=zero | ended[:, None])


def _span(sizes: Any) -> str:
    return " to ".join(f"{size:,}" for size in sorted({np.min(sizes), np.max(sizes)}))
