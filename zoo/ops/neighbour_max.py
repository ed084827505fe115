"""The first layer after a grouping, pooled over each group, with no edge tensor.

Batch norm and LeakyReLU are monotone in each channel, so the max moves inside them: it is a min where
the norm's weight is negative. The norm's statistics are still those of all edges.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from zoo.ops.batch_norm import fusable
from zoo.ops.dispatch import WIDEST_VECTOR, cuda_kernel, use_numba, without_autocast
from zoo.ops.linear import linear
from zoo.ops.neighbours import fit_together, gather, row_numbers
from zoo.ops.norm_statistics import statistics


def neighbour_max(
    source: Tensor, centre: Tensor, index: Tensor, norm: nn.BatchNorm1d, slope: float
) -> Tensor:
    """The max over k of LeakyReLU(norm(source[index] + centre)), for an affine norm and slope ≥ 0.

    `source` is (B, N, C), `centre` (B, M, C) and `index` (B, M, k); the result is (B, M, C).
    """
    precise = torch.promote_types(source.dtype, torch.float32)  # statistics need it under mixed precision
    with without_autocast(source):
        return _neighbour_max(source.to(precise), centre.to(precise), index, norm, slope)


def _neighbour_max(
    source: Tensor, centre: Tensor, index: Tensor, norm: nn.BatchNorm1d, slope: float
) -> Tensor:
    if (
        fusable(norm, centre)
        and norm.num_features % WIDEST_VECTOR == 0
        and fit_together(source, centre, index)
        and use_numba("neighbour_max", centre)
    ):
        from zoo.ops.cpu.neighbour_max import NeighbourMax

        return NeighbourMax.apply(source, centre, norm.weight, norm.bias, index, norm, slope)
    if norm.training:
        origin = source.detach().mean(1, keepdim=True)  # so that a large mean does not swamp the variance
        source, centre = source - origin, centre + origin
    sign = torch.where(norm.weight < 0, -1, 1).to(source.dtype)
    largest, *moments = _pools(source * sign, index, norm.training)

    def of_edges() -> tuple[Tensor, Tensor]:
        group_mean, group_square = moments
        between, mean = torch.var_mean(group_mean * sign + centre, (0, 1), correction=0)
        return mean, (group_square - group_mean.square()).mean((0, 1)) + between

    mean, variance = statistics(norm, of_edges, index.numel())
    scale = norm.weight * (variance + norm.eps).rsqrt()
    extreme = torch.addcmul(centre, largest, sign)
    return F.leaky_relu(torch.addcmul(norm.bias, extreme - mean, scale), slope).to(norm.weight.dtype)


def linear_max(groups: Tensor, layer: nn.Linear, norm: nn.BatchNorm1d, slope: float) -> Tensor:
    """The max over k of LeakyReLU(norm(layer(groups))), for a layer with a bias: (G, k, C) -> (G, out)."""
    offset = layer.bias.expand(groups.shape[0], 1, -1)
    if (
        fusable(norm, offset)
        and layer.in_features % WIDEST_VECTOR == layer.out_features % WIDEST_VECTOR == 0
        and use_numba("linear_max", groups)
    ):
        from zoo.ops.cpu.neighbour_max import LinearMax

        return LinearMax.apply(groups, layer.weight, layer.bias, norm.weight, norm.bias, norm, slope)
    # Each group as a cloud with one centre, so that only its maxima are normalised and kept.
    members = linear(groups, layer.weight)
    everyone = torch.arange(members.shape[1], device=members.device).expand(members.shape[0], 1, -1)
    return neighbour_max(members, offset, everyone, norm, slope)[:, 0]


def _pools(values: Tensor, index: Tensor, moments: bool) -> tuple[Tensor, ...]:
    kernel = cuda_kernel("neighbour_max", "pooling", values, values.shape[2])
    if kernel and len(values) == len(index):  # in this order, since `len` would fix an export's batch size
        return kernel(values, index)
    return plain_pools(values, index, moments)


def plain_pools(values: Tensor, index: Tensor, moments: bool = True) -> tuple[Tensor, ...]:
    """The max of each group (B, M, C), and if `moments` its mean and mean square."""
    largest = _pool(values, index, "max")
    if not moments:
        return (largest,)
    return largest, _pool(values, index, "mean"), _pool(values.square(), index, "mean")


def _pool(values: Tensor, index: Tensor, mode: str) -> Tensor:
    if mode == "max" and torch.compiler.is_compiling():  # ONNX has no embedding bag, and compilers fuse this
        return gather(values, index).amax(2)
    groups = row_numbers(index, values.shape[1]).flatten(0, 1)
    return F.embedding_bag(groups, values.flatten(0, 1), mode=mode).view(*index.shape[:2], -1)
