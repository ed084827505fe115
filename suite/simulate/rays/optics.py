"""Shooting and bouncing rays (Ling, Chou and Lee 1989), with physical optics at each bounce.

A tube of rays starts on each patch that the radar sees, so the first bounce is integrated over the true
faces. Wherever a tube lands in sight of the radar, the current 2·n×H on its footprint radiates.
"""

from typing import Any

import numpy as np

from suite.simulate.rays.patches import AT_ONCE, Patches
from suite.simulate.rays.spectrum import Spectrum, add_triangle
from suite.simulate.rays.surface import Floats, Surface
from suite.simulate.rays.tracer import Tracer
from suite.simulate.rays.vectors import at, compiled, cross, dot, moved, put, times

BOUNCES = 5
_GRAZING = 0.02  # the cosine below which a footprint would reach far past the face that it is on
# The rows of a tube: where it is and its corners from there; where it goes; its two fields; the normal where
# it is, towards it; and its path so far with its cross-section.
_PLACE, _FIRST, _SECOND, _HEADING, _VV, _HH, _NORMAL, _PATH = range(8)


def add_surfaces(
    surface: Surface, patches: Patches, tracer: Tracer, axes: Floats, spectrum: Spectrum, histogram: Floats
) -> None:
    """`axes` are the unit vectors r, θ and φ at the radar."""
    normals, lift = surface.normals, surface.contact
    for start in range(0, len(patches.face), AT_ONCE):
        shapes, faces = (array[start : start + AT_ONCE] for array in patches)
        lit = np.flatnonzero(tracer.is_clear(_lifted(shapes, faces, normals, axes, lift), axes[0]))
        tubes = _launch(shapes, faces, lit, normals, axes)
        seen = np.ones(len(tubes), bool)
        for left in reversed(range(BOUNCES)):
            rays = _radiate_and_reflect(tubes, seen, axes, lift, spectrum.start, spectrum.bin, histogram)
            if not left or not len(tubes):
                break
            met = tracer.first_face(*rays)
            tubes, lookouts, seen = _land(tubes, met, surface.vertices, surface.faces, normals, axes, lift)
            seen[seen] = tracer.is_clear(lookouts[seen], axes[0])


@compiled
def _lifted(shapes: Any, faces: Any, normals: Any, axes: Any, lift: float) -> Any:
    """Just off each patch, on the radar's side."""
    origins, radar = np.empty((len(faces), 3), np.float32), at(axes, 0)
    for patch in range(len(faces)):
        normal = at(normals, faces[patch])
        put(origins, patch, moved(at(shapes[patch], 0), lift if dot(normal, radar) > 0 else -lift, normal))
    return origins


@compiled
def _launch(shapes: Any, faces: Any, lit: Any, normals: Any, axes: Any) -> Any:
    tubes, radar, count = np.empty((len(lit), 8, 3)), at(axes, 0), 0
    for patch in lit:
        shape, tube, normal = shapes[patch], tubes[count], at(normals, faces[patch])
        facing = dot(normal, radar)
        if abs(facing) < 1e-7:  # edge on: it carries nothing, and has no lit side
            continue
        place, first, second = at(shape, 0), at(shape, 1), at(shape, 2)
        put(tube, _PLACE, place)
        put(tube, _FIRST, first)
        put(tube, _SECOND, second)
        put(tube, _HEADING, times(-1.0, radar))
        put(tube, _VV, at(axes, 1))
        put(tube, _HH, at(axes, 2))
        put(tube, _NORMAL, times(np.sign(facing), normal))
        put(tube, _PATH, (-dot(radar, place), 1.5 * abs(dot(cross(first, second), radar)), 0.0))
        count += 1
    return tubes[:count]


@compiled
def _radiate_and_reflect(
    tubes: Any, seen: Any, axes: Any, lift: float, start: float, bin_length: float, histogram: Any
) -> Any:
    """Gives the origins and directions of the reflected rays."""
    rays, radar, scale = np.empty((2, len(tubes), 3), np.float32), at(axes, 0), 1 / bin_length
    for number in range(len(tubes)):
        tube = tubes[number]
        place, heading, normal = at(tube, _PLACE), at(tube, _HEADING), at(tube, _NORMAL)
        vv, hh, slant = at(tube, _VV), at(tube, _HH), -dot(normal, heading)
        if seen[number]:
            area, slope = tube[_PATH, 1] / slant, times(scale, moved(heading, -1.0, radar))
            middle = (tube[_PATH, 0] - dot(radar, place) - start) * scale
            first, second = dot(slope, at(tube, _FIRST)), dot(slope, at(tube, _SECOND))
            add_triangle(
                histogram, middle + first, middle + second, middle - first - second,
                area * dot(cross(normal, cross(heading, vv)), at(axes, 1)),
                area * dot(cross(normal, cross(heading, hh)), at(axes, 2)),
            )  # fmt: skip
        heading = moved(heading, 2 * slant, normal)
        put(tube, _HEADING, heading)
        put(tube, _VV, moved(times(-1.0, vv), 2 * dot(normal, vv), normal))
        put(tube, _HH, moved(times(-1.0, hh), 2 * dot(normal, hh), normal))
        put(rays[0], number, moved(place, lift, normal))
        put(rays[1], number, heading)
    return rays


@compiled
def _land(tubes: Any, met: Any, vertices: Any, faces: Any, normals: Any, axes: Any, lift: float) -> Any:
    """The tubes that meet a face, moved onto it; a point just off each; and whether it faces the radar."""
    lookouts, facing, count = np.empty((len(tubes), 3), np.float32), np.empty(len(tubes), np.bool_), 0
    for number in range(len(tubes)):
        if met[number] < 0:
            continue
        old, new = tubes[number], tubes[count]
        place, heading, normal = at(old, _PLACE), at(old, _HEADING), at(normals, met[number])
        normal = times(-np.sign(dot(normal, heading)), normal)
        slant = -dot(normal, heading)
        if slant < _GRAZING:
            continue
        way = dot(normal, moved(place, -1.0, at(vertices, faces[met[number], 0]))) / slant
        place = moved(place, way, heading)
        put(new, _PLACE, place)
        for row in (_FIRST, _SECOND):
            put(new, row, moved(at(old, row), dot(normal, at(old, row)) / slant, heading))
        for row in (_HEADING, _VV, _HH):
            put(new, row, at(old, row))
        put(new, _NORMAL, normal)
        put(new, _PATH, (old[_PATH, 0] + way, old[_PATH, 1], 0.0))
        put(lookouts, count, moved(place, lift, normal))
        facing[count] = dot(normal, at(axes, 0)) > 1e-7
        count += 1
    return tubes[:count], lookouts[:count], facing[:count]
