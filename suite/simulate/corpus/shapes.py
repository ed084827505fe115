"""Families of random conducting shapes, and their echoes by the mesh solver. Lengths are in wavelengths."""

from typing import Any

import numpy as np
import trimesh
from scipy.spatial.transform import Rotation

from suite.data.range_profile import LIGHT_SPEED
from suite.simulate.jobs import Arrays
from suite.simulate.rays.solve import Target, radar_axes
from suite.simulate.rays.surface import surface_of

MEMBERS, PAIRS, FREQUENCIES = 16, 12, 128
_KINDS = ("box", "sheet", "prism", "rod", "turned", "shell")


def solve_family(seed: int, number: int) -> Arrays:
    """Sweeps (1, members, pairs, 2 views, vv and hh, frequencies) of shapes alike in kind and size.

    The two views of a pair are about a resolution cell's turn apart.
    """
    random = np.random.RandomState([seed, number])
    size, share = random.uniform(16, 48), random.uniform(0.2, 0.8)  # of the range window
    band = min(0.6, FREQUENCIES * share / (2 * size))  # of the highest frequency
    frequencies = LIGHT_SPEED * np.linspace(1 - band, 1, FREQUENCIES)
    revolved, mix = random.uniform() < 0.2, random.dirichlet(np.full(len(_KINDS), 2.0))
    theta = (0, 180) if revolved or random.uniform() < 0.6 else random.uniform(45, 85) + np.array([-3, 3])
    sweeps = np.empty((MEMBERS, PAIRS, 2, 2, FREQUENCIES), np.complex64)
    for member in range(MEMBERS):
        parts = [_turned(random, random.randint(4, 8))] if revolved else _assembly(random, mix)
        extent = np.ptp(np.concatenate([part.vertices for part in parts]), axis=0).max()
        scale = size * random.uniform(0.85, 1) / extent
        target = Target(surface_of([(part.vertices, part.faces) for part in parts], scale), frequencies)
        top, bottom = np.cos(np.radians(theta))
        polar = np.degrees(np.arccos(random.uniform(top, bottom, (PAIRS, 1))))
        turns = random.normal(0, np.degrees(0.7 / (size * band)), (2, PAIRS, 2))
        axes = radar_axes(polar + turns[0], random.uniform(0, 360, (PAIRS, 1)) + turns[1])
        for view in np.ndindex(PAIRS, 2):
            sweeps[member, *view] = target.echo(axes[view])
    return {"sweeps": sweeps[None]}


def _assembly(random: np.random.RandomState, mix: Any) -> list[trimesh.Trimesh]:
    """Parts that each touch an earlier one. Made things are mostly square to their axes, and repeat parts."""
    parts, squared = [_part(random, random.choice(["box", "prism", "turned"]))], Rotation.create_group("O")
    for _ in range(random.randint(1, 6)):
        part = _part(random, random.choice(_KINDS, p=mix)).apply_scale(random.uniform(0.25, 1.2))
        askew = Rotation.from_rotvec(random.normal(size=3) * (random.uniform() < 0.3))
        part.vertices = (squared[random.randint(len(squared))] * askew).apply(part.vertices)
        host = parts[random.randint(len(parts)) * (random.uniform() < 0.3)]
        face = random.choice(len(host.faces), p=host.area_faces / host.area)
        outward, spot = host.face_normals[face], random.dirichlet([1, 1, 1]) @ host.triangles[face]
        part.apply_translation(spot - outward * 0.95 * (part.vertices @ outward).min())
        parts.append(part)
        if random.uniform() < 0.4:
            parts.append(part.copy().apply_scale(np.roll([-1, 1, 1], np.abs(spot).argmax())))
    return parts


def _part(random: np.random.RandomState, kind: str) -> trimesh.Trimesh:
    x, y = random.uniform(0.2, 1, 2)
    match kind:
        case "box":
            return trimesh.creation.box([x, y, 1])
        case "sheet":
            corners = np.array([[-x, 0, -1], [x, 0, -1], [y, 0, 1], [-y, 0, 1]]) * [0.4, 1, 0.7]
            return trimesh.Trimesh(corners, [[0, 1, 2], [0, 2, 3]])
        case "prism":
            return trimesh.creation.cylinder(x / 2, 1, sections=random.choice([3, 5, 6, 8, 24]))
        case "rod":
            return trimesh.creation.cylinder(0.04 * x, 1.5, sections=8)
    return _turned(random, random.randint(2, 5), closed=kind == "turned")


def _turned(random: np.random.RandomState, corners: int, closed: bool = True) -> trimesh.Trimesh:
    """A body of revolution, or an open shell of one."""
    radii = random.uniform(0.15, 1, corners) * random.uniform(0.15, 0.5)
    heights = np.r_[0, np.cumsum(random.dirichlet(np.full(corners - 1, 2.0)))] - 0.5
    nose = [[0, 0.5 + random.choice([0, 0.1, 0.4])]] if closed else np.empty((0, 2))
    outline = np.r_[[[0, -0.5]], np.c_[radii if closed else np.sort(radii), heights], nose]
    return trimesh.creation.revolve(outline, sections=28)
