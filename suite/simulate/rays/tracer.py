"""Rays against triangles, with Embree."""

import numpy as np
from embreex.mesh_construction import TriangleMesh
from embreex.rtcore_scene import EmbreeScene
from numpy.typing import NDArray

from suite.simulate.rays.surface import Floats, Integers


class Tracer:
    def __init__(self, vertices: Floats, faces: Integers) -> None:
        self._scene = EmbreeScene(robust=True)  # so that no ray slips between two faces
        TriangleMesh(self._scene, vertices.astype(np.float32), faces.astype(np.int32))

    def first_face(self, origins: Floats, directions: Floats, reach: float = np.inf) -> NDArray[np.int32]:
        """That which each ray meets, or -1. Directions are unit vectors: one, or one for each ray."""
        return self._run("INTERSECT", origins, directions, reach)

    def is_clear(self, origins: Floats, directions: Floats, reach: float = np.inf) -> NDArray[np.bool_]:
        return self._run("OCCLUDED", origins, directions, reach) < 0

    def _run(self, query: str, origins: Floats, directions: Floats, reach: float) -> NDArray[np.int32]:
        if not len(origins):
            return np.empty(0, np.int32)
        rays = (
            np.ascontiguousarray(np.broadcast_to(x, origins.shape), np.float32) for x in (origins, directions)
        )
        limits = None if reach == np.inf else np.full(len(origins), reach, np.float32)
        return self._scene.run(*rays, dists=limits, query=query)
