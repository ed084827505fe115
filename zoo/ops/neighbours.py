"""Finding and fetching a point's neighbours."""

import torch
from torch import Tensor

from zoo.ops.dispatch import use_numba

_QUERIES_AT_ONCE = 1024  # keeps the plain form's memory linear in the cloud's size


def knn(points: Tensor, k: int, queries: Tensor | None = None) -> Tensor:
    """Indices (B, M, min(k, N)) of the `points` (B, N, C) nearest each query (B, M, C), in no set order.

    The queries default to the points, each of which is then among its own neighbours.
    """
    points = points.detach()
    queries = points if queries is None else queries.detach()
    k = min(k, points.shape[1])
    if k > 0 and queries.shape[::2] == points.shape[::2] and use_numba("knn", points):
        from zoo.ops.cpu.neighbours import nearest
        from zoo.ops.cpu.runtime import launch

        index = torch.empty(*queries.shape[:2], k, dtype=torch.int64)
        launch(nearest, points, queries, index)
        return index
    half_norms = points.square().sum(2)[:, None] / 2
    # |q - p|² ranks as |p|²/2 - q·p does.
    ranked = (half_norms - part @ points.transpose(1, 2) for part in queries.split(_QUERIES_AT_ONCE, 1))
    return torch.cat([distance.topk(k, largest=False).indices for distance in ranked], 1)


def gather(values: Tensor, index: Tensor) -> Tensor:
    """Rows of `values` (B, N, C) at `index` (B, ...) -> (B, ..., C)."""
    rows = row_numbers(index, values.shape[1]).flatten()
    return values.flatten(0, 1).index_select(0, rows).view(*index.shape, values.shape[2])


def row_numbers(index: Tensor, count: int) -> Tensor:
    """`index` (B, ...) into clouds of `count` points, as rows of the batch flattened to (B·count, C)."""
    first_row = torch.arange(index.shape[0], device=index.device) * count
    return index + first_row.view(-1, *[1] * (index.dim() - 1))
