"""The local shape of the surface that a cloud samples, with no eigensolver and no choice of sign."""

from typing import NamedTuple

import torch
from torch import Tensor

from zoo import ops

NEIGHBOURS = 10


class Patches(NamedTuple):
    across: Tensor  # (B, M, 3, 3): n·nᵀ for a flat patch with normal n. On an edge it blends both sides'
    area: Tensor  # (B, M): the mean squared distance of the patch's points from their mean
    roughness: Tensor  # (B, M): 0 for a flat patch, and at most 1


def patches(points: Tensor, centres: Tensor) -> Patches:
    """The patch of `points` (B, N, 3) around each of `centres` (B, M, 3)."""
    near = ops.gather(points, ops.knn(points, NEIGHBOURS, centres))
    near = near - near.mean(2, keepdim=True)
    scatter = (near[..., None] * near[..., None, :]).mean(2)
    area = near.square().sum(3).mean(2)
    scatter = scatter / (area[..., None, None] + 1e-12)
    # The cofactor matrix has the eigenvalues λ₂λ₃, λ₁λ₃ and λ₁λ₂, so the normal is its main direction.
    cofactors = torch.linalg.cross(scatter.roll(-1, 2), scatter.roll(-2, 2))
    squared = (cofactors[..., None] * cofactors[:, :, None]).sum(3)
    size = cofactors.square().sum((2, 3)) + 1e-8
    determinant = (scatter * cofactors).sum((2, 3)) / 3
    return Patches(squared / size[..., None, None], area, determinant * (3 * size.rsqrt()))
