"""Spacecraft parts as triangles. Each is made about the origin along +z, and then turned and put in place."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from suite.simulate.rays.surface import Floats, Integers

X, Y, Z = np.eye(3)


@dataclass(frozen=True)
class Part:
    vertices: Floats
    faces: Integers
    dark: bool = False  # solar cells, which return little of a laser's light

    def at(self, place: Floats) -> "Part":
        return replace(self, vertices=self.vertices + place)

    def turned(self, axis: Floats, degrees: float) -> "Part":
        return replace(self, vertices=self.vertices @ rotation(axis, degrees).T)

    def along(self, direction: Floats) -> "Part":
        """With its +z turned to `direction`."""
        axis = np.cross(Z, direction)
        angle = np.degrees(np.arctan2(np.linalg.norm(axis), direction[2]))
        return self.turned(axis if axis.any() else X, angle)


def rotation(axis: Floats, degrees: float) -> Floats:
    cross, angle = np.cross(np.eye(3), axis / np.linalg.norm(axis)), np.radians(degrees)
    return np.eye(3) + np.sin(angle) * cross + (1 - np.cos(angle)) * cross @ cross


def lathe(outline: Sequence[tuple[float, float]], sides: int | None = None) -> Part:
    """(radius, z) corners swept about z. Without `sides`, it has enough to be smooth at 12 GHz."""
    radius, z = np.array(outline, np.float64).T[:, :, None]
    sides = sides or 4 * int(np.clip(np.ceil(14 * np.sqrt(radius.max())), 3, 14))
    turn = (np.arange(sides) + 0.5) * 2 * np.pi / sides
    vertices = np.stack([radius * np.cos(turn), radius * np.sin(turn), z + 0 * turn], 2)
    here = np.arange(len(outline) * sides).reshape(-1, sides)
    a, b, c, d = here[:-1], np.roll(here, -1, 1)[:-1], np.roll(here, -1, 1)[1:], here[1:]
    return Part(vertices.reshape(-1, 3), np.stack([a, b, c, a, c, d], 2).reshape(-1, 3))


def drum(radius: float, length: float, sides: int | None = None) -> Part:
    return lathe([(0, -length / 2), (radius, -length / 2), (radius, length / 2), (0, length / 2)], sides)


def box(x: float, y: float, z: float) -> Part:
    corners = np.array(np.meshgrid([-0.5, 0.5], [-0.5, 0.5], [-0.5, 0.5], indexing="ij")).reshape(3, 8).T
    quads = np.array([[0, 1, 3, 2], [4, 6, 7, 5], [0, 4, 5, 1], [2, 3, 7, 6], [0, 2, 6, 4], [1, 5, 7, 3]])
    return Part(corners * [x, y, z], quads[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3))


def plate(width: float, start: float, end: float, dark: bool = False) -> Part:
    """A sheet in the x-z plane."""
    corners = [[-width / 2, 0, start], [width / 2, 0, start], [width / 2, 0, end], [-width / 2, 0, end]]
    return Part(np.array(corners), np.array([[0, 1, 2], [0, 2, 3]]), dark)


def boom(length: float, radius: float = 0.02) -> Part:
    return lathe([(radius, 0), (radius, length), (0, length)], 12)


def nozzle(radius: float, length: float) -> Part:
    """An open bell, or a horn."""
    return lathe([(0, 0), (0.25 * radius, 0), (0.7 * radius, 0.45 * length), (radius, length)])


def dish(radius: float) -> list[Part]:
    """A paraboloid with a focal length of 0.4 diameters, and its feed."""
    focus = 0.8 * radius
    bowl = lathe([(r, r * r / (4 * focus)) for r in np.linspace(0, radius, 6)])
    return [bowl, boom(focus, 0.03 * radius), drum(0.12 * radius, 0.1 * radius, 12).at(focus * Z)]


def wing(width: float, length: float, panels: int, yoke: float, degrees: float) -> list[Part]:
    """Hinged solar panels at the end of a yoke, turned about their length."""
    hinges = yoke + np.linspace(0, length, panels + 1)
    sheets = [plate(width, hinges[n], hinges[n + 1] - 0.03, dark=True) for n in range(panels)]
    return [boom(yoke), *(sheet.turned(Z, degrees) for sheet in sheets)]
