"""A mesh as people export it, made into clean triangles in metres. Winding is never relied on."""

import io
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from suite.data.off import parse_off
from suite.runtime.files import Location
from suite.simulate.rays.polygons import untangled
from zoo.errors import ZooError, first_line, require

SUFFIXES = (".stl", ".obj", ".ply", ".off", ".gltf", ".glb")
MAX_FACES, MAX_FILE_BYTES = 4_000_000, 2**30
CONTACT = 5e-5  # of the mesh's diagonal: what is nearer than this touches

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]


class Sides(NamedTuple):
    """The three sides of every face, with those of one edge together."""

    edge: Integers
    face: Integers
    start: Floats
    step: Floats  # to the edge's other end
    inward: Floats  # the unit vector into the face


@dataclass(frozen=True)
class Surface:
    """`vertices` are measured from `centre`, so that single precision holds them wherever it lies."""

    vertices: Floats
    faces: Integers  # each with its corners in rising order
    centre: Floats

    @cached_property
    def radius(self) -> float:
        return float(np.linalg.norm(self.vertices, axis=1).max())

    @cached_property
    def diagonal(self) -> float:
        return float(np.linalg.norm(np.ptp(self.vertices, axis=0)))

    @property
    def contact(self) -> float:
        return CONTACT * self.diagonal

    def reach(self, directions: Floats) -> float:
        """How far it extends from its centre, to either side, along any of some unit vectors."""
        if len(self.vertices) * len(directions) > 2**30:
            return self.radius
        blocks = np.array_split(directions, 1 + len(self.vertices) * len(directions) // 2**22)
        return float(max(np.abs(self.vertices @ block.T).max(initial=0) for block in blocks))

    @cached_property
    def areas(self) -> Floats:
        return np.linalg.norm(self._doubled_areas, axis=1) / 2

    @cached_property
    def normals(self) -> Floats:
        """Each points to either side of its face."""
        return self._doubled_areas / (2 * self.areas[:, None])

    @cached_property
    def sides(self) -> Sides:
        corners = self.faces[:, [[0, 0, 1], [1, 2, 2], [2, 1, 0]]].swapaxes(0, 1).reshape(3, -1)
        order = np.argsort(keys := corners[0] * len(self.vertices) + corners[1], kind="stable")
        start, end, opposite = self.vertices[corners[:, order]]
        inward = np.cross(np.cross(end - start, opposite - start), end - start)
        inward /= np.linalg.norm(inward, axis=1, keepdims=True)
        edge = np.r_[0, np.cumsum(np.diff(keys[order]) > 0)]
        return Sides(edge, order // 3, start, end - start, inward)

    @cached_property
    def sheets(self) -> Integers:
        """Numbers the faces, alike for those that go on from one another in one plane."""
        sides = self.sides
        pairs = np.flatnonzero(sides.edge[1:] == sides.edge[:-1])
        flat = pairs[np.vecdot(sides.inward[pairs], sides.inward[pairs + 1]) < -0.9999]
        flat = flat[np.bincount(sides.edge)[sides.edge[flat]] == 2]
        return linked(len(self.faces), np.c_[sides.face[flat], sides.face[flat + 1]])

    @cached_property
    def _doubled_areas(self) -> Floats:
        a, b, c = self.vertices[self.faces.T]
        return np.cross(b - a, c - a)


def read_surface(file: Location, scale: float = 1.0) -> Surface:
    """Every part of a mesh file, in place. `scale` is the metres in one of its units."""
    import trimesh

    path = Path(file).expanduser()
    kind = path.suffix.lower()
    require(path.is_file(), f"There is no mesh file {file}.")
    require(kind in SUFFIXES, f"{file} is not a mesh that can be read. Export it as {', '.join(SUFFIXES)}.")
    size = path.stat().st_size
    require(size <= MAX_FILE_BYTES, f"{file} is past the limit of {MAX_FILE_BYTES >> 30} GiB.")
    require(size, f"{file} is empty.")
    try:
        if kind == ".off":
            corners, polygons = parse_off(path.read_bytes())
            faces = trimesh.geometry.triangulate_quads(polygons)
            scene = trimesh.Scene(trimesh.Trimesh(corners, faces, process=False))
        else:
            content, beside = io.BytesIO(path.read_bytes()), trimesh.resolvers.FilePathResolver(str(path))
            scene = trimesh.load_scene(content, kind[1:], beside, process=False, skip_materials=True)
        placed = [scene.graph[node] for node in scene.graph.nodes_geometry]
    except Exception as error:  # each parser fails in its own way
        raise ZooError(f"{file} cannot be read as {kind[1:].upper()}. {first_line(error)}") from None
    parts = [
        (move, part) for move, name in placed if isinstance(part := scene.geometry[name], trimesh.Trimesh)
    ]
    try:
        _check_count(sum(len(part.faces) for _, part in parts))
        return surface_of(
            [(part.vertices @ move[:3, :3].T + move[:3, 3], part.faces) for move, part in parts], scale
        )
    except ZooError as error:
        raise ZooError(f"{file}: {error}") from None


def surface_of(parts: list[tuple[ArrayLike, ArrayLike]], scale: float = 1.0) -> Surface:
    """From the vertices and triangles of each part. Corners that touch are merged, and empty faces go."""
    require(np.isfinite(scale) and scale > 0, f"The scale must be above 0, not {scale}.")
    vertices, faces, count = [np.empty((0, 3))], [np.empty((0, 3), np.int64)], 0
    for corners, triangles in parts:
        corners, triangles = np.asarray(corners, np.float64), np.asarray(triangles, np.int64)
        if triangles.size:
            fits = corners.shape[1:] == triangles.shape[1:] == (3,)
            require(fits and 0 <= triangles.min() <= triangles.max() < len(corners), "A face has no corners.")
            vertices.append(corners)
            faces.append(triangles + count)
            count += len(corners)
    used, numbers = np.unique(np.concatenate(faces), return_inverse=True)
    _check_count(numbers.size // 3)
    points = np.concatenate(vertices)[used]
    require(np.isfinite(points).all(), "Some corners of the mesh are NaN or infinite.")
    require(np.abs(points).max() < 1e12 / scale, "Some corners of the mesh lie past 1e12 m.")
    centre = (points.min(0) + points.max(0)) * (scale / 2)
    points = points * scale - centre
    whole = _merged(Surface(points, untangled(points, numbers.reshape(-1, 3)), centre))
    sound = whole.areas > 1e-6 * whole.contact**2
    require(sound.any(), "The mesh has no area: its faces are points or lines.")
    return Surface(whole.vertices, whole.faces[sound], centre)


def linked(count: int, pairs: NDArray[Any]) -> Integers:
    """For each of `count` things, the number of the group that `pairs` (N, 2) join it into."""
    graph = coo_array((np.ones(len(pairs), bool), tuple(pairs.T)), (count, count))
    return connected_components(graph, directed=False)[1].astype(np.int64)


def _merged(surface: Surface) -> Surface:
    # Equal corners first, which leaves the tree few pairs to list.
    cells = np.rint(surface.vertices / (surface.contact / 4 or 1)).astype(np.int64) + 2**19
    _, first, cell = np.unique(cells @ [2**40, 2**20, 1], return_index=True, return_inverse=True)
    near = KDTree(surface.vertices[first]).query_pairs(surface.contact, output_type="ndarray")
    _, kept, group = np.unique(linked(len(first), near), return_index=True, return_inverse=True)
    faces = np.sort(group[cell][surface.faces], 1)
    faces = faces[np.lexsort(faces.T)]
    fresh = np.r_[True, (faces[1:] != faces[:-1]).any(1)]
    return Surface(surface.vertices[first[kept]], faces[fresh], surface.centre)


def _check_count(faces: int) -> None:
    require(faces, "The mesh has no faces. A cloud of points is not a surface.")
    require(faces <= MAX_FACES, f"{faces:,} faces are past the limit of {MAX_FACES:,}. Simplify the mesh.")
