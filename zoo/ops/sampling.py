"""Choosing the centres of a cloud and the points around them. Neither depends on the points' order."""

import torch
from torch import Tensor

from zoo.errors import ZooError
from zoo.ops.arithmetic import accounted_for, declare_macs
from zoo.ops.dispatch import cuda_kernel, use_numba, without_autocast
from zoo.ops.neighbours import gather, knn


def farthest_points(points: Tensor, count: int) -> Tensor:
    """The indices (B, min(count, N)) of points (B, N, 3), each the farthest from those before it.

    The first is the farthest from the centroid, and any prefix is itself such a sample.
    It declares one distance to every point for each one chosen: B·count·N·3.
    """
    if points.shape[2:] != (3,):
        raise ZooError(f"farthest_points takes clouds of shape (B, N, 3), not {tuple(points.shape)}.")
    points = points.detach().to(torch.promote_types(points.dtype, torch.float32))
    count = min(count, int(points.shape[1]))
    declare_macs("fps", count * points.numel())
    first = _squared_distance(points, points.mean(1, keepdim=True)).argmax(1)
    with without_autocast(points):
        if use_numba("farthest_points", points):
            from zoo.ops.cpu.sampling import farthest

            return farthest(points, first, count)
        if kernel := cuda_kernel("farthest_points", "sampling", points, points.shape[1]):
            return kernel(points, first, count)
    return plain_farthest(points, first, count)


def plain_farthest(points: Tensor, first: Tensor, count: int) -> Tensor:
    slots = torch.arange(count, device=points.device)

    def choose_next(slot: Tensor, last: Tensor, gap: Tensor, chosen: Tensor) -> tuple[Tensor, ...]:
        newest = points.gather(1, last[:, None, None].expand(-1, 1, 3))
        gap = torch.minimum(gap, _squared_distance(points, newest))
        return slot + 1, gap.argmax(1), gap, torch.where(slots == slot, last[:, None], chosen)

    gap = points.new_full(points.shape[:2], torch.inf)
    state: tuple[Tensor, ...] = (first.new_zeros(()), first, gap, first.new_zeros(first.shape[0], count))
    if torch.compiler.is_compiling():  # one loop node in the graph, not `count` copies of its body
        return torch.while_loop(lambda slot, *_: slot < count, choose_next, state)[3]
    for _ in range(count):
        state = choose_next(*state)
    return state[3]


def ball_query(points: Tensor, radius: float, k: int, queries: Tensor) -> Tensor:
    """The indices (B, M, min(k, N)) of the points (B, N, 3) nearest each query (B, M, 3) within `radius`.

    They come in no set order. The nearest point fills the places left over, even if it lies outside.
    """
    nearby = knn(points, k, queries)
    with accounted_for():  # `knn` has counted these distances
        distance = _squared_distance(gather(points.detach(), nearby), queries.detach()[:, :, None])
    nearest = nearby.gather(2, distance.argmin(2, keepdim=True))
    return torch.where(distance <= radius**2, nearby, nearest)


def _squared_distance(a: Tensor, b: Tensor) -> Tensor:
    return (a - b).square().sum(-1)
