"""New samples brought to what a run was trained on. A conversion is made only where it is certain."""

from collections.abc import Container
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suite.data.evening import pad_together, stack_clouds
from suite.data.range_profile import range_profiles
from suite.data.recipe import Levels, Recipe
from suite.data.samples import Samples
from suite.data.scale import levels_of, lies_within, to_scale
from suite.runtime.progress import console
from zoo.errors import require

_POLARISATIONS = {"hh": "hh", "hv": "hv", "vh": "vh", "vv": "vv", "etheta": "vv", "ephi": "hh"}


def conform[New: Samples](
    samples: New, trained: Recipe, levels: Levels | None, stated: Container[str]
) -> New:
    """`stated` names the options that the user gave, who then vouches for them."""
    changes: dict[str, Any] = {}
    if trained.points and samples.points is not None and samples.points.shape[1] != trained.points:
        changes["points"] = stack_clouds(samples.name, list(samples.points), trained.points)
    if trained.cells and samples.hrrp is not None:
        own = samples.described()
        hrrp, channels = _channels(samples.name, samples.hrrp, own, trained, stated)
        hrrp = _in_range(samples.name, hrrp, own, trained, stated)
        _check_lengths(samples.name, hrrp.shape[2], own, trained, stated)
        hrrp = _scaled(samples.name, hrrp, own, trained, levels, samples.states_scale)
        scale = "linear" if hrrp.dtype.kind == "c" else trained.scale or own.scale
        if hrrp is not samples.hrrp or hrrp.shape[2] != trained.cells or scale != samples.scale:
            hrrp = pad_together(samples.name, [hrrp], trained.cells)
            changes |= {"hrrp": hrrp, "channels": channels or None, "scale": scale}
    return samples.changed(**changes)


def _channels(
    name: str, hrrp: NDArray[Any], own: Recipe, trained: Recipe, stated: Container[str]
) -> tuple[NDArray[Any], list[str]]:
    has, wanted = ([_POLARISATIONS.get(c.lower(), c.lower()) for c in r.channels] for r in (own, trained))
    if wanted and set(wanted) <= set(has):
        return (hrrp if has == wanted else hrrp[:, [has.index(c) for c in wanted]]), trained.channels
    # A port's name says nothing about a polarisation.
    comparable = has and wanted and (has[0] in _POLARISATIONS) == (wanted[0] in _POLARISATIONS)
    require(
        hrrp.shape[1] == trained.channel_count and ("channels" in stated or not comparable),
        f"{name} has the channels {', '.join(own.channels) or hrrp.shape[1]}, but the run was trained on "
        f"{', '.join(trained.channels) or trained.channel_count}. Name those to use with --channels.",
    )
    if hrrp.shape[1] > 1 and (has or wanted) and "channels" not in stated:
        console.print(
            f"The channels of {name} ({', '.join(own.channels) or 'unnamed'}) are taken to be in the order "
            f"of the run's ({', '.join(trained.channels) or 'unnamed'}). --channels names or orders them.",
            soft_wrap=True,
        )
    return hrrp, own.channels


def _in_range(
    name: str, hrrp: NDArray[Any], own: Recipe, trained: Recipe, stated: Container[str]
) -> NDArray[Any]:
    """Values shaped as the run's sweeps were are sweeps."""
    swept = hrrp.shape[2] == trained.frequencies and (
        hrrp.dtype.kind == "c" or hrrp.shape[2] != trained.cells
    )
    if swept and own.domain == "range" and "domain" not in stated:
        assert trained.cells
        require(
            hrrp.dtype.kind == "c",
            f"{name} has {hrrp.shape[2]} real values a sample, as many as the run's sweeps had frequencies. "
            "Give the sweeps with their phase or, if they are real signals, pass --domain frequency.",
        )
        blocks = [range_profiles(hrrp[row : row + 1024], trained.cells) for row in range(0, len(hrrp), 1024)]
        own.scale = "linear"
        return np.concatenate(blocks, dtype=np.float32)
    require(
        not (own.frequencies and trained.frequencies) or own.frequencies == trained.frequencies,
        f"{name} has sweeps of {own.frequencies} frequencies, but the run's had {trained.frequencies}, so "
        "their resolution or window differs. Keep the same frequencies, with --cell-columns FIRST:LAST.",
    )
    return hrrp


def _check_lengths(name: str, cells: int, own: Recipe, trained: Recipe, stated: Container[str]) -> None:
    assert trained.cells
    shortest, least = own.shortest or cells, trained.shortest or trained.cells
    span = " to ".join(f"{length:,}" for length in sorted({least, trained.cells}))
    require(
        cells <= trained.cells,
        f"{name} has profiles of {cells:,} cells, but the run was trained on {span}. If the cells are of the "
        "same size, choose those to keep with --cell-columns FIRST:LAST.",
    )
    require(
        shortest >= least or "cells" in stated,
        f"{name} has profiles of {shortest:,} cells, but the run was trained on {span}. If the cells are of "
        f"the same size and only the far end is missing, --cells {trained.cells} pads them.",
    )
    if own.cell_size and trained.cell_size:
        require(
            abs(own.cell_size / trained.cell_size - 1) < 0.02,
            f"{name} has cells of {own.cell_size:g} m, but the run was trained on {trained.cell_size:g} m. "
            f"Resample the profiles or, if the first is wrong, pass --cell-size {trained.cell_size:g}.",
        )


def _scaled(
    name: str, hrrp: NDArray[Any], own: Recipe, trained: Recipe, levels: Levels | None, stated: bool
) -> NDArray[Any]:
    if own.scale == trained.scale != "unknown" or not trained.scale:
        return hrrp
    if "unknown" not in (own.scale, trained.scale):
        require(
            stated or not (levels and lies_within(hrrp, levels)),
            f"The values of {name} look {own.scale}, but lie where the run's did, which were "
            f"{trained.scale}. Say which they are with --scale linear or --scale db.",
        )
        console.print(f"{name} is on the scale {own.scale}, and was converted to the run's, {trained.scale}.")
        return to_scale(hrrp, trained.scale)
    fix = (
        "Say which it is with --scale linear or --scale db."
        if trained.scale != "unknown"
        else "Bring them to the same units, or import the training data with --scale and train again."
    )
    (low, high), was = levels_of(hrrp).median, levels.median if levels else (0, 0)
    require(
        not levels or lies_within(hrrp, levels),
        f"The scale of {name} is {own.scale} and the run's is {trained.scale}, and their values lie apart: "
        f"the profiles' medians run from {low:.3g} to {high:.3g}, against {was[0]:.3g} to {was[1]:.3g} in "
        f"training, or their peaks stand out far more or less. {fix}",
    )
    return hrrp
