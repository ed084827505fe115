"""The first layer after a grouping, pooled over each group, with no edge tensor.

Batch norm and LeakyReLU are monotone in each channel, so the max moves inside them: it is a min where
the norm's weight is negative. The norm's statistics are still those of all edges.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from zoo.ops.batch_norm import fusable, statistics
from zoo.ops.dispatch import use_numba
from zoo.ops.neighbours import gather, row_numbers

_WIDEST_VECTOR = 16


def neighbour_max(
    source: Tensor, centre: Tensor, index: Tensor, norm: nn.BatchNorm1d, slope: float
) -> Tensor:
    """The max over k of LeakyReLU(norm(source[index] + centre)), for an affine norm and slope ≥ 0.

    `source` is (B, N, C), `centre` (B, M, C) and `index` (B, M, k); the result is (B, M, C).
    """
    if (
        fusable(norm, centre)
        and norm.num_features % _WIDEST_VECTOR == 0
        and (source.shape[::2], source.dtype) == (centre.shape[::2], centre.dtype)
        and index.shape[:2] == centre.shape[:2]
        and use_numba("neighbour_max", centre)
    ):
        from zoo.ops.cpu.neighbour_max import NeighbourMax

        return NeighbourMax.apply(source, centre, norm.weight, norm.bias, index, norm, slope)
    sign = torch.where(norm.weight < 0, -1, 1)
    extreme = _pool(source * sign, index, "max") * sign + centre
    mean, variance = statistics(norm, lambda: _edge_moments(source, centre, index), index.numel())
    return F.leaky_relu((extreme - mean) * (norm.weight * (variance + norm.eps).rsqrt()) + norm.bias, slope)


def _edge_moments(source: Tensor, centre: Tensor, index: Tensor) -> tuple[Tensor, Tensor]:
    """The mean and variance of source[index] + centre over all edges, from each group's means."""
    origin = source.detach().mean(1, keepdim=True)  # so that a large mean does not swamp the variance
    source, centre = source - origin, centre + origin
    group_mean = _pool(source, index, "mean")
    within = (_pool(source.square(), index, "mean") - group_mean.square()).mean((0, 1))
    between, mean = torch.var_mean(group_mean + centre, (0, 1), correction=0)
    return mean, within + between


def _pool(values: Tensor, index: Tensor, mode: str) -> Tensor:
    if mode == "max" and torch.compiler.is_exporting():  # ONNX has no embedding bag
        return gather(values, index).amax(2)
    groups = row_numbers(index, values.shape[1]).flatten(0, 1)
    return F.embedding_bag(groups, values.flatten(0, 1), mode=mode).view(*index.shape[:2], -1)
