"""Cuts faces into patches, each small enough to be wholly lit or wholly shadowed."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from suite.simulate.rays.surface import Floats, Surface
from suite.simulate.rays.tracer import Tracer
from suite.simulate.rays.vectors import Vector, at, between, compiled, dot, inlined, moved, put, times
from zoo.errors import require

MAX_PATCHES = 12_000_000
AT_ONCE = 2**16


class Patches(NamedTuple):
    """Rows of a triangle's middle, and of its first two corners as seen from there."""

    shapes: NDArray[np.float32]  # (P, 3, 3)
    face: NDArray[np.int32]


def cut(surface: Surface, size: float) -> Patches:
    """Into triangles about `size` across. Where faces overlap in one plane, only one keeps its patches."""
    corners = surface.vertices[surface.faces]
    count = _cut(corners, size, np.empty((0, 3, 3), np.float32), np.empty(0, np.int32))
    require(count <= MAX_PATCHES, f"The mesh needs {count:,} patches, past the limit of {MAX_PATCHES:,}.")
    patches = Patches(np.empty((count, 3, 3), np.float32), np.empty(count, np.int32))
    _cut(corners, size, *patches)
    alone = _on_top(surface, patches)
    return patches if alone.all() else Patches(patches.shapes[alone], patches.face[alone])


def _on_top(surface: Surface, patches: Patches) -> NDArray[np.bool_]:
    """Each flat sheet is lifted by an amount of its own, and a short ray then finds the highest."""
    normals, reach = surface.normals, surface.contact
    up = normals * np.where(normals @ [0.61, 0.37, 0.7] < 0, -1, 1)[:, None]  # alike for either winding
    sheet = surface.sheets
    lift = np.random.RandomState(0).uniform(0, reach / 3, sheet.max() + 1)[sheet, None] * up
    lifted = (surface.vertices[surface.faces] + lift[:, None]).reshape(-1, 3)
    tracer, kept = Tracer(lifted, np.arange(len(lifted)).reshape(-1, 3)), []
    for start in range(0, len(patches.face), AT_ONCE):
        shapes, own = patches.shapes[start : start + AT_ONCE], patches.face[start : start + AT_ONCE]
        met = tracer.first_face(shapes[:, 0] + reach * up[own], -up[own], 2 * reach)
        covered = (met >= 0) & (sheet[met] != sheet[own])
        covered[covered] = np.vecdot(up[met[covered]], up[own[covered]]) > 0.9999
        kept.append(~covered)
    return np.concatenate(kept)


@compiled
def _cut(faces: Floats, size: float, shapes: Any, owner: Any) -> int:
    """Strips across each face's longest side, so that slivers stay cheap. With no room, it only counts."""
    count = 0
    for face in range(len(faces)):
        a, b, c = at(faces[face], 0), at(faces[face], 1), at(faces[face], 2)
        for _ in range(2):
            if _distance(a, b) < max(_distance(b, c), _distance(c, a)):
                a, b, c = b, c, a
        if _distance(a, b) <= 1.5 * size:
            count = _add(shapes, owner, count, face, a, b, c)
            continue
        foot = between(a, b, dot(moved(c, -1.0, a), moved(b, -1.0, a)) / _distance(a, b) ** 2)
        for tip in (a, b):  # of two right triangles
            strips = math.ceil(_distance(tip, foot) / size - 1e-6)
            for strip in range(strips):
                near, far = strip / strips, (strip + 1) / strips
                p, q = between(tip, foot, near), between(tip, c, near)
                r, s = between(tip, foot, far), between(tip, c, far)
                cells = max(1, math.ceil(_distance(r, s) / size - 1e-6))
                if not len(owner):
                    count += cells * (2 if strip else 1)
                    continue
                for cell in range(cells):
                    low, high = cell / cells, (cell + 1) / cells
                    first, last = between(p, q, low), between(r, s, high)
                    count = _add(shapes, owner, count, face, first, between(r, s, low), last)
                    if strip:
                        count = _add(shapes, owner, count, face, first, between(p, q, high), last)
    return count


@inlined
def _add(shapes: Any, owner: Any, count: int, face: int, a: Vector, b: Vector, c: Vector) -> int:
    if len(owner):
        middle, owner[count] = times(1 / 3, moved(moved(a, 1.0, b), 1.0, c)), face
        put(shapes[count], 0, middle)
        put(shapes[count], 1, moved(a, -1.0, middle))
        put(shapes[count], 2, moved(b, -1.0, middle))
    return count + 1


@inlined
def _distance(a: Vector, b: Vector) -> float:
    step = moved(a, -1.0, b)
    return math.sqrt(dot(step, step))
