import torch
from torch import Tensor


def knn(points: Tensor, k: int, queries: Tensor | None = None) -> Tensor:
    """The indices (B, M, min(k, N)) of the points (B, N, C) nearest each query (B, M, C), in no set order."""
    queries = points if queries is None else queries
    return torch.cdist(queries.detach(), points.detach()).topk(min(k, points.shape[1]), largest=False).indices


def gather(values: Tensor, index: Tensor) -> Tensor:
    """Rows of `values` (B, N, C) at `index` (B, ...) -> (B, ..., C)."""
    first_row = torch.arange(index.shape[0], device=index.device) * values.shape[1]
    rows = (index.flatten(1) + first_row[:, None]).flatten()
    return values.flatten(0, 1).index_select(0, rows).view(*index.shape, values.shape[2])
