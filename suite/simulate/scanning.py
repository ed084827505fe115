"""The LiDAR's beams against a mesh."""

import numpy as np
from numpy.typing import NDArray

from suite.simulate.lidar import scan
from suite.simulate.rays.surface import Floats, Integers
from suite.simulate.rays.tracer import Tracer


class MeshScanner:
    """The sensor is beside the radar, whose `axes` r, θ and φ give its own: z is r, and y is -θ."""

    def __init__(self, vertices: Floats, faces: Integers) -> None:
        self.vertices, self.faces, self.tracer = vertices, faces, Tracer(vertices, faces)
        self.distance = 2 * np.abs(vertices).max()

    def cast(self, axes: Floats, beams: Floats) -> tuple[Floats, NDArray[np.int32]]:
        """For beams (x, y): the z of the nearest surface or -inf, and its face or -1."""
        across = beams @ _frame(axes)[:2]
        face = self.tracer.first_face(across + self.distance * axes[0], -axes[0])
        hit, depth = face >= 0, np.full(len(beams), -np.inf)
        a, b, c = self.vertices[self.faces[face[hit]].T]
        normal = np.cross(b - a, c - a)
        with np.errstate(all="ignore"):  # a face that is edge on may give anything, so its corners bound it
            exact = np.nan_to_num(np.vecdot(a - across[hit], normal) / (normal @ axes[0]))
        corners = np.array([a, b, c]) @ axes[0]
        depth[hit] = exact.clip(corners.min(0), corners.max(0))
        return depth, face

    def scan(self, axes: Floats, points: int, rng: np.random.Generator) -> Floats:
        outline = self.vertices @ _frame(axes)[:2].T
        return scan(lambda beams: self.cast(axes, beams)[0], outline.min(0), outline.max(0), points, rng)


def _frame(axes: Floats) -> Floats:
    return np.array([axes[2], -axes[1], axes[0]])
