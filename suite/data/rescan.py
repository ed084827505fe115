"""A scanned cloud as a LiDAR would see it from another side, from the cloud alone.

Each point stands for a patch of surface. The side that was not seen is closed by the cloud's convex hull,
the least that can be there. The sensor is taken to be at +z, in the cloud given and in the one returned.
"""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from scipy.spatial import ConvexHull
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from suite.data.draws import Draws
from zoo import ops
from zoo.layers.surface import patches

FEWEST_POINTS = 4
_HULL_POINTS = 256  # of a larger cloud, which keeps the work linear in its size
_SLIDE = 0.5  # σ of a return's place on its patch, as a share of the patch's radius
_LARGEST_PATCH = 8  # times the mean, or a stray point would become a wall
_LEAST_SEEN = 0.04  # a new view shows at least this share of the scanned surface, if any on offer does
_DIRECTIONS = 8
_RIM = 0.1  # a point this near a closing face is on its edge, not behind it


class Faces(NamedTuple):
    """The triangles of each cloud's hull, padded with empty ones."""

    corners: Tensor  # (B, F, 3, 3)
    normals: Tensor  # (B, F, 3), outward
    areas: Tensor  # (B, F)


def rescan(points: Tensor, draws: Draws) -> Tensor:
    """(B, N, 3) in a unit cube -> (B, N, 3)."""
    count, hull = points.shape[1], _hull(points)
    across, spread, _ = patches(points, points)
    normals = F.normalize(across[:, :, 2], dim=2)  # of a normal's two senses, the one towards the sensor
    spread = spread.minimum(_LARGEST_PATCH * spread.mean(1, keepdim=True))
    closing = hull.normals[..., 2] < 0
    front = (hull.areas * ~closing).sum(1, keepdim=True)
    areas = spread / (spread.sum(1, keepdim=True) + 1e-12) * front

    offered = F.normalize(draws.normal("directions", _DIRECTIONS, 3), dim=2)
    seen, guessed = _shown(offered, normals, areas), _shown(offered, hull.normals, hull.areas * closing)
    # The smallest outline on offer: where a target hides most of itself, a scan from elsewhere says least.
    cost = seen.sum(2) + guessed.sum(2) + 1e3 * (seen.sum(2) < _LEAST_SEEN * front)
    sight, seen, guessed = (ops.gather(x, cost.argmin(1, keepdim=True)) for x in (offered, seen, guessed))
    seen = seen * ~_behind_closing_faces(points, sight, hull, closing)[:, None]

    shown = (torch.cat([seen, guessed], 2)[:, 0] + 1e-12).cumsum(1)
    hits = torch.searchsorted(shown, draws.uniform("beams", count).abs() * shown[:, -1:])
    patch, face = hits.clamp_max(count - 1), (hits - count).clamp(0, closing.shape[1] - 1)
    centre, normal, size = (ops.gather(x, patch) for x in (points, normals, spread[..., None]))
    slide = _SLIDE * size.sqrt() * draws.normal("slide", count, 3)
    on_patch = centre + slide - normal * (slide * normal).sum(2, keepdim=True)
    shares = F.normalize(-draws.uniform("corner", count, 3).abs().clamp(1e-6, 1 - 1e-6).log(), p=1, dim=2)
    on_face = (shares[:, :, None] @ ops.gather(hull.corners.flatten(2), face).unflatten(2, (3, 3)))[:, :, 0]

    up = F.normalize(torch.linalg.cross(sight, draws.normal("up", 1, 3)), dim=2)
    frame = torch.cat([torch.linalg.cross(up, sight), up, sight], 1)
    return torch.where(hits[..., None] < count, on_patch, on_face) @ frame.mT


def _hull(points: Tensor) -> Faces:
    if points.shape[1] > _HULL_POINTS:
        points = ops.gather(points, ops.farthest_points(points, _HULL_POINTS))
    # QJ shakes the points by a rounding error, so that a flat cloud has a hull too.
    hulls = [ConvexHull(cloud, qhull_options="QJ") for cloud in points.cpu().numpy()]
    index = pad_sequence([torch.from_numpy(hull.simplices) for hull in hulls], batch_first=True)
    normals = pad_sequence([torch.from_numpy(hull.equations[:, :3]) for hull in hulls], batch_first=True)
    corners = ops.gather(points, index.to(points.device, torch.int64))
    a, b, c = corners.unbind(2)
    return Faces(corners, normals.to(points), torch.linalg.cross(b - a, c - a).norm(dim=2) / 2)


def _shown(directions: Tensor, normals: Tensor, areas: Tensor) -> Tensor:
    """The area that each piece of surface shows in each direction: (B, directions, pieces)."""
    return (directions @ normals.mT).clamp_min(0) * areas[:, None]


def _behind_closing_faces(points: Tensor, sight: Tensor, hull: Faces, closing: Tensor) -> Tensor:
    """Whether the way from each point to the sensor leaves the hull through its unseen side."""
    rate = sight @ hull.normals.mT
    scaled = hull.normals * ((rate > 1e-3) / rate.clamp_min(1e-3)).mT
    reach = (scaled * hull.corners[:, :, 0]).sum(2)[:, None] + 1e6 * (rate <= 1e-3)
    way, way_out = torch.baddbmm(reach, points, scaled.mT, alpha=-1).min(2)
    return closing.gather(1, way_out) & (way > _RIM)
