# mypy: allow-untyped-defs
"""The max, mean and mean square of each group of neighbours in one Triton kernel each way."""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

from zoo.ops.cuda.selection import launch

GROUPS, CHANNELS = tl.constexpr(8), tl.constexpr(64)


@triton.jit
def _tile(groups, width):
    group = tl.program_id(0).to(tl.int64) * GROUPS + tl.arange(0, GROUPS)[:, None]
    channel = tl.program_id(1) * CHANNELS + tl.arange(0, CHANNELS)[None, :]
    return group, channel, (group < groups) & (channel < width)


@triton.jit
def _member(index_at, group, channel, inside, n, groups, centres, count, k, width):
    """Where the nth member of each group is, and whether that is within its cloud."""
    point = tl.load(index_at + group * k + n, group < groups, 0)
    return (group // centres * count + point) * width + channel, inside & (point >= 0) & (point < count)


@triton.jit(do_not_specialize=["groups", "centres", "count", "k"])
def forward_kernel(
    values_at, index_at, largest_at, mean_at, square_at, winner_at, groups, centres, count, k, width
):
    group, channel, inside = _tile(groups, width)
    best = tl.full((GROUPS, CHANNELS), float("-inf"), tl.float32)
    total, squares = tl.zeros_like(best), tl.zeros_like(best)
    winner = tl.zeros((GROUPS, CHANNELS), tl.int32)
    for n in range(k):
        place, valid = _member(index_at, group, channel, inside, n, groups, centres, count, k, width)
        value = tl.load(values_at + place, valid, float("nan"))
        wins = (value > best) | (value != value)
        best, winner = tl.where(wins, value, best), tl.where(wins, n, winner)
        total += value
        squares += value * value
    own = group * width + channel
    tl.store(largest_at + own, best, inside)
    tl.store(mean_at + own, total / k, inside)
    tl.store(square_at + own, squares / k, inside)
    tl.store(winner_at + own, winner, inside)


@triton.jit(do_not_specialize=["groups", "centres", "count", "k"])
def backward_kernel(
    values_at, index_at, d_largest_at, d_mean_at, d_square_at, winner_at, d_values_at,
    groups, centres, count, k, width,
):  # fmt: skip
    group, channel, inside = _tile(groups, width)
    own = group * width + channel
    d_largest, winner = tl.load(d_largest_at + own, inside, 0.0), tl.load(winner_at + own, inside, 0)
    d_mean, d_square = tl.load(d_mean_at + own, inside, 0.0) / k, tl.load(d_square_at + own, inside, 0.0) / k
    for n in range(k):
        place, valid = _member(index_at, group, channel, inside, n, groups, centres, count, k, width)
        grad = d_mean + 2 * d_square * tl.load(values_at + place, valid, 0.0)
        tl.atomic_add(d_values_at + place, grad + tl.where(winner == n, d_largest, 0.0), valid, sem="relaxed")


def _launch(kernel: Any, values: Tensor, index: Tensor, *rest: Tensor) -> None:
    (batch, centres, k), (_, count, width) = index.shape, values.shape
    grid = (triton.cdiv(batch * centres, GROUPS.value), triton.cdiv(width, CHANNELS.value))
    launch(kernel[grid], values, index, *rest, batch * centres, centres, count, k, width)


class Pools(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, values: Tensor, index: Tensor) -> tuple[Tensor, ...]:
        values, index = values.contiguous(), index.contiguous()
        pools = tuple(values.new_empty(*index.shape[:2], values.shape[2]) for _ in range(3))
        winner = torch.empty_like(pools[0], dtype=torch.int32)
        _launch(forward_kernel, values, index, *pools, winner)
        ctx.save_for_backward(values, index, winner)
        return pools

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, *d_pools: Tensor) -> tuple[Tensor, None]:
        values, index, winner = ctx.saved_tensors
        d_values = torch.zeros_like(values)
        _launch(backward_kernel, values, index, *(grad.contiguous() for grad in d_pools), winner, d_values)
        return d_values, None
