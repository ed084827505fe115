"""Convex solids, and the scatterers on them. In metres, x points forward, y to port and z up from the sea."""

import zlib
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
AREA_PER_FITTING = 10.0  # m² of plating for each rail, ladder, vent or winch
STAND_OFF = 0.1  # keeps a scatterer out of its own plating's shadow


@dataclass(frozen=True)
class Solid:
    """The frustum between two similar convex polygons (corners, 3), anticlockwise from above.

    `clutter` scales the echoes of its fittings: bare plating is quieter than a deckhouse.
    """

    bottom: Floats
    top: Floats
    clutter: float

    @property
    def faces(self) -> list[Floats]:
        """Corners of the floor, the roof and each wall, anticlockwise from outside."""
        walls = [self.bottom, np.roll(self.bottom, -1, 0), np.roll(self.top, -1, 0), self.top]
        return [self.bottom[::-1], self.top, *np.stack(walls, axis=1)]

    def planes(self) -> Floats:
        """Rows (n, d) such that n·p ≤ d inside."""
        return np.array([[*_normal(face), (_normal(face) * face[0]).sum()] for face in self.faces])

    def scatterers(self) -> Floats:
        """Rows (position, boresight, amplitude): the roof's corners, and fittings on the roof and walls.

        They depend on the shape alone, so two ships that share a part share its echoes.
        """
        rng = np.random.default_rng(zlib.crc32(np.rint(1e3 * self.top).astype("<i8").tobytes()))
        outward = (self.top - self.top.mean(0)) / np.ptp(self.top, axis=0).clip(1) + [0, 0, 0.25]
        places, normals = [self.top], [outward / np.linalg.norm(outward, axis=1, keepdims=True)]
        for face in self.faces[1:]:
            first, second = face[1:-1] - face[0], face[2:] - face[0]
            areas = np.linalg.norm(np.cross(first, second), axis=1) / 2
            triangle = np.repeat(np.arange(len(areas)), rng.poisson(areas / AREA_PER_FITTING))
            u, v = np.sort(rng.random((2, len(triangle), 1)), axis=0)
            places.append(face[0] + u * first[triangle] + (v - u) * second[triangle])
            normals.append(np.tile(_normal(face), (len(triangle), 1)))
        place, normal = np.concatenate(places), np.concatenate(normals)
        boresight = normal + rng.normal(size=normal.shape) * [1, 1, 0.2]
        boresight /= np.linalg.norm(boresight, axis=1, keepdims=True)
        amplitude = self.clutter * rng.lognormal(0, 0.3, len(place))
        return np.c_[place + STAND_OFF * normal, boresight, amplitude].round(3)


def prism(plan: ArrayLike, floor: float, roof: float, taper: float = 1, clutter: float = 1) -> Solid:
    """`plan` is the roof's outline, and the floor is `taper` times as large."""
    outline = np.array(plan, np.float64).round(3)
    below = outline.mean(0) + taper * (outline - outline.mean(0))
    level = np.ones(len(outline))
    return Solid(np.c_[below, floor * level], np.c_[outline, roof * level], clutter)


def hull(length: float, beam: float, deck: float, bow: float) -> Solid:
    """From the stern at x = 0. The last `bow` metres narrow to the stem, and it flares from the keel."""
    half = beam / 2
    side = [(0, 0.7 * half), (0.08 * length, half), (length - bow, half), (length - 0.4 * bow, 0.65 * half)]
    plan = [*((x, -y) for x, y in side), (length, 0), *side[::-1]]
    return prism(plan, -0.05 * length, deck, taper=0.9, clutter=0.3)


def box(aft: float, fore: float, width: float, floor: float, roof: float, clutter: float = 1) -> Solid:
    half = width / 2
    return prism([(aft, -half), (fore, -half), (fore, half), (aft, half)], floor, roof, clutter=clutter)


def tower(x: float, radius: float, floor: float, roof: float, taper: float = 1, clutter: float = 1) -> Solid:
    """An eight-sided funnel, mast or slice of a tank."""
    angle = (np.arange(8) + 0.5) * np.pi / 4
    return prism(np.c_[x + radius * np.cos(angle), radius * np.sin(angle)], floor, roof, taper, clutter)


def _normal(face: Floats) -> Floats:
    normal = np.cross(face[1] - face[0], face[2] - face[0])
    return normal / np.sqrt((normal**2).sum())
