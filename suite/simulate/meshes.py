"""Both sensors' views of a mesh in a description."""

from itertools import batched
from typing import Any

import numpy as np

from suite.simulate.description import Body, Description
from suite.simulate.jobs import Arrays, Job
from suite.simulate.rays.solve import Target, radar_axes
from suite.simulate.rays.surface import Floats, Surface
from suite.simulate.scanning import MeshScanner

VIEWS_A_JOB = 64


def view_axes(body: Body, description: Description) -> Floats:
    """The radar's axes (views, 3, 3) in the mesh's frame: each aspect at each elevation."""
    nose, up = body.frame
    aspect, elevation = description.views
    axes = radar_axes(90 - elevation, aspect) @ np.array([nose, np.cross(up, nose), up])
    # With no way up, V lies in the plane of aspect, as it does for a body of revolution.
    return axes if body.up else np.stack([axes[:, 0], axes[:, 2], -axes[:, 1]], 1)


def mesh_jobs(description: Description, label: int) -> list[Job]:
    body = description.body[label]
    axes, mesh = view_axes(body, description), (body.surface.vertices, body.surface.faces)
    sensors = (description.band.values, description.points, (description.seed, label))
    return [
        (_observe, mesh, axes[list(some)], some, *sensors) for some in batched(range(len(axes)), VIEWS_A_JOB)
    ]


def _observe(
    mesh: Any, axes: Floats, views: tuple[int, ...], frequencies: Floats, points: int, seed: tuple[int, int]
) -> Arrays:
    target, scanner = Target(Surface(mesh[0], mesh[1], np.zeros(3)), frequencies), MeshScanner(*mesh)
    seen: Arrays = {"fields": np.array([target.echo(each) for each in axes], np.complex64)}
    if points:
        streams = (np.random.default_rng([*seed, view]) for view in views)
        clouds = [scanner.scan(each, points, rng) for each, rng in zip(axes, streams, strict=True)]
        seen["clouds"] = np.array(clouds, np.float32)
    return seen
