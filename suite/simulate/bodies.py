"""From a description of bodies of revolution to a dataset of paired profiles and clouds."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suite.data.dataset import Dataset
from suite.data.range_profile import LIGHT_SPEED, range_profiles
from suite.runtime.progress import progress
from suite.simulate.description import CHANNELS, Description, read_description
from suite.simulate.lidar import scan_body


def simulate(source: str | PathLike[str] | Mapping[str, Any], threads: int | None = None) -> Dataset:
    """Solve and scan the bodies of a TOML file, or of a dictionary with the same keys."""
    description = read_description(source)
    clouds = scan_clouds(description) if description.points else None
    name = "simulated" if isinstance(source, Mapping) else Path(source).stem
    return assemble(description, solve_fields(description, threads), clouds, name)


def solve_fields(description: Description, threads: int | None = None) -> NDArray[np.complex64]:
    """Scattering amplitudes (bodies, aspects, vv and hh, frequencies), about each body's mid-length."""
    from suite.simulate.mom.solve import scattering  # imports Numba, which solved data does not need

    frequencies, aspects = description.band.values, description.aspects.values
    fields = []
    with progress("Solving", len(description.body) * len(frequencies)) as advance:
        for body in description.body:
            advance(0, body.name)
            fields.append(scattering(body.corners, frequencies, aspects, threads=threads, advance=advance))
    return np.array(fields)


def scan_clouds(description: Description) -> NDArray[np.float32]:
    """Clouds (bodies, aspects, points, 3). Each view has its own random beams."""
    aspects = description.aspects.values.tolist()
    clouds = np.empty((len(description.body), len(aspects), description.points, 3), np.float32)
    with progress("Scanning", len(clouds) * len(aspects)) as advance:
        for label, view in np.ndindex(clouds.shape[:2]):
            rng = np.random.default_rng([description.seed, label, view])
            clouds[label, view] = scan_body(
                description.body[label].corners, aspects[view], description.points, rng
            )
            advance()
    return clouds


def assemble(
    description: Description, fields: NDArray[np.complex64], clouds: NDArray[Any] | None, name: str
) -> Dataset:
    """One sample for each body and aspect."""
    bodies, aspects = fields.shape[:2]
    sweeps = fields[:, :, [CHANNELS.index(channel) for channel in description.channels]]
    sweeps = sweeps.reshape(-1, *sweeps.shape[2:])
    hrrp = np.empty((*sweeps.shape[:2], description.cells), np.float32)
    for start in range(0, len(hrrp), 256):
        hrrp[start : start + 256] = _rounded(range_profiles(sweeps[start : start + 256], description.cells))
    return Dataset(
        hrrp,
        None if clouds is None else clouds.reshape(-1, *clouds.shape[2:]),
        label=np.repeat(np.arange(bodies), aspects),
        classes=[body.name for body in description.body],
        aspect_deg=np.tile(description.aspects.values, bodies),
        group=np.arange(bodies * aspects),
        symmetric=True,
        channels=[channel.upper() for channel in description.channels],
        cell_size=LIGHT_SPEED / (2 * description.band.step_hz * description.cells),
        name=name,
    )


def _rounded(profiles: NDArray[np.float64]) -> NDArray[np.float64]:
    """Keep 20 bits below each peak, so that an FFT's last bits never reach the data's hash."""
    shift = 20 - np.frexp(profiles.max(-1, keepdims=True))[1]
    return np.ldexp(np.rint(np.ldexp(profiles, shift)), -shift)
