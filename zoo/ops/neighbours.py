"""Finding, fetching and pooling a point's neighbours."""

import math

import torch
from torch import Tensor

from zoo.ops.arithmetic import accounted_for, declare_macs
from zoo.ops.dispatch import WIDEST_VECTOR, tunable, use_numba, without_autocast

_QUERIES_AT_ONCE = 1024  # keeps the plain form's memory linear in the cloud's size
_SMALL = 2**15  # values in which torch's own max is over sooner than a kernel starts


def knn(points: Tensor, k: int, queries: Tensor | None = None) -> Tensor:
    """Indices (B, M, min(k, N)) of the `points` (B, N, C) nearest each query (B, M, C), in no set order.

    The queries default to the points, each of which is then among its own neighbours.
    """
    precise = torch.promote_types(points.dtype, torch.float32)  # half precision would tie most distances
    points = points.detach().to(precise)
    with without_autocast(points):
        return _knn(
            points, min(k, points.shape[1]), points if queries is None else queries.detach().to(precise)
        )


def _knn(points: Tensor, k: int, queries: Tensor) -> Tensor:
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


def edges(source: Tensor, centre: Tensor, index: Tensor) -> Tensor:
    """source[index] + centre: (B, N, C), (B, M, C) and (B, M, k) -> (B, M, k, C)."""
    if fit_together(source, centre, index) and use_numba("edges", source):
        from zoo.ops.cpu.groups import Edges

        return Edges.apply(source, centre, index)
    with accounted_for():
        return gather(source, index) + centre[:, :, None]


def fit_together(source: Tensor, centre: Tensor, index: Tensor) -> bool:
    """Whether these are as `edges` takes them, with nothing to broadcast or convert."""
    alike = (source.shape[::2], source.dtype) == (centre.shape[::2], centre.dtype)
    return alike and index.shape[:2] == centre.shape[:2] and index.numel() > 0


def group_max(groups: Tensor) -> Tensor:
    """The max over k of (..., k, C). Of values that tie, the first gets the gradient."""
    if tunable(groups) and groups.numel() > _SMALL and use_numba("group_max", groups):
        from zoo.ops.cpu.groups import GroupMax

        return GroupMax.apply(groups.reshape(-1, *groups.shape[-2:])).view(*groups.shape[:-2], -1)
    return groups.max(-2).values


def weighted_sum(source: Tensor, offsets: Tensor, weights: Tensor, index: Tensor) -> Tensor:
    """The sum over k of weights·(source[index] + offsets), with the weights repeated along the channels.

    `source` is (B, N, C), `offsets` (B, M, k, C), `weights` (B, M, k, a divisor of C) and `index` (B, M, k).
    """
    shared, width = weights.shape[3], source.shape[2]
    declare_macs("attention", offsets.numel())
    if (
        tunable(offsets)
        and fit_together(source, offsets[:, :, 0], index)
        and offsets.shape[:3] == weights.shape[:3] == index.shape
        and width % (whole := math.lcm(shared, WIDEST_VECTOR)) == 0
        and use_numba("weighted_sum", weights)
    ):
        from zoo.ops.cpu.groups import WeightedSum

        filled = weights if whole == shared else torch.cat([weights] * (whole // shared), 3)
        return WeightedSum.apply(source, offsets, filled, index)
    return ((gather(source, index) + offsets) * weights.repeat(1, 1, 1, width // shared)).sum(2)


def row_numbers(index: Tensor, count: int) -> Tensor:
    """`index` (B, ...) into clouds of `count` points, as rows of the batch flattened to (B·count, C)."""
    first_row = torch.arange(index.shape[0], device=index.device) * count
    return index + first_row.view(-1, *[1] * (index.dim() - 1))
