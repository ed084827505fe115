"""From a description of bodies to a dataset of paired profiles and clouds."""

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
from suite.simulate.jobs import Arrays, Pieces, joined, resumable
from suite.simulate.lidar import scan_body

_WORTH_PROCESSES = 3e6  # square wavelengths times views, which take some seconds


def simulate(source: str | PathLike[str] | Mapping[str, Any], threads: int | None = None) -> Dataset:
    """Solve and scan the bodies of a TOML file, or of a dictionary with the same keys."""
    description = read_description(source)
    name = "simulated" if isinstance(source, Mapping) else Path(source).stem
    return assemble(description, *observe(description, threads), name)


def observe(description: Description, threads: int | None = None) -> tuple[NDArray[np.complex64], Any]:
    """Amplitudes (bodies, views, vv and hh, frequencies) about each body's middle, and clouds
    (bodies, views, points, 3) or None. Each view has its own random beams."""
    # Scanning is quick and can refuse a body, so it comes first.
    clouds, found = [_scan_revolved(description, label) for label in range(len(description.body))], []
    with resumable() as pieces:
        for label, body in enumerate(description.body):
            solve = _solve_mesh if body.mesh else _solve_revolved
            found.append(clouds[label] | solve(description, label, pieces, threads))
    fields = np.array([each["fields"] for each in found])
    return fields, np.array([each["clouds"] for each in found]) if description.points else None


def _scan_revolved(description: Description, label: int) -> Arrays:
    body = description.body[label]
    if body.mesh or not description.points:
        return {}
    clouds = [
        scan_body(
            body.corners, aspect, description.points, np.random.default_rng([description.seed, label, view])
        )
        for view, aspect in enumerate(description.aspects.values.tolist())
    ]
    return {"clouds": np.array(clouds, np.float32)}


def _solve_revolved(description: Description, label: int, pieces: Pieces, threads: int | None) -> Arrays:
    from suite.simulate.mom.solve import scattering  # imports Numba, which solved data does not need

    body, frequencies = description.body[label], description.band.values
    problem = (body.corners, frequencies, description.aspects.values)
    with progress(f"Solving {body.name}", len(frequencies)) as advance:
        return pieces.kept(
            problem, lambda: {"fields": scattering(*problem, threads=threads, advance=advance)}
        )


def _solve_mesh(description: Description, label: int, pieces: Pieces, threads: int | None) -> Arrays:
    from suite.simulate.meshes import mesh_jobs

    body, views, found = description.body[label], len(description.views[0]), []
    work = views * body.surface.areas.sum() * (description.band.values.max() / LIGHT_SPEED) ** 2
    with progress(f"Solving {body.name}", views) as advance:
        for arrays in pieces.done(mesh_jobs(description, label), threads if work > _WORTH_PROCESSES else 1):
            found.append(arrays)
            advance(len(arrays["fields"]))
    return joined(found)


def assemble(
    description: Description, fields: NDArray[np.complex64], clouds: NDArray[Any] | None, name: str
) -> Dataset:
    """One sample for each body and view."""
    (bodies, views), (aspect, elevation) = fields.shape[:2], description.views
    sweeps = fields[:, :, [CHANNELS.index(channel) for channel in description.channels]]
    sweeps = sweeps.reshape(-1, *sweeps.shape[2:])
    hrrp = np.empty((*sweeps.shape[:2], description.cells), np.float32)
    for start in range(0, len(hrrp), 256):
        hrrp[start : start + 256] = _rounded(range_profiles(sweeps[start : start + 256], description.cells))
    return Dataset(
        hrrp,
        None if clouds is None else clouds.reshape(-1, *clouds.shape[2:]),
        label=np.repeat(np.arange(bodies), views),
        classes=[body.name for body in description.body],
        aspect_deg=np.tile(aspect, bodies),
        group=np.arange(bodies * views),
        symmetric=not any(body.mesh for body in description.body),
        meta={"elevation_deg": np.tile(elevation, bodies)} if elevation.any() else None,
        channels=[channel.upper() for channel in description.channels],
        cell_size=LIGHT_SPEED / (2 * description.band.step_hz * description.cells),
        name=name,
    )


def _rounded(profiles: NDArray[np.float64]) -> NDArray[np.float64]:
    """Keep 20 bits below each peak, so that an FFT's last bits never reach the data's hash."""
    shift = 20 - np.frexp(profiles.max(-1, keepdims=True))[1]
    return np.ldexp(np.rint(np.ldexp(profiles, shift)), -shift)
