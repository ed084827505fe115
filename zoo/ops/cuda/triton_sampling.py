# mypy: allow-untyped-defs
"""Farthest-point sampling in Triton: a program keeps one cloud in its registers."""

import triton
import triton.language as tl
from torch import Tensor

from zoo.ops.cuda.selection import launch


@triton.jit(do_not_specialize=["size", "count"])
def farthest_kernel(points_at, first_at, chosen_at, size, count, PADDED: tl.constexpr):
    sample = tl.program_id(0).to(tl.int64)
    cloud = points_at + sample * size * 3
    i = tl.arange(0, PADDED)
    x = tl.load(cloud + 3 * i, i < size, 0.0)
    y = tl.load(cloud + 3 * i + 1, i < size, 0.0)
    z = tl.load(cloud + 3 * i + 2, i < size, 0.0)
    gap = tl.where(i < size, float("inf"), -1.0)
    last = tl.load(first_at + sample).to(tl.int32)
    for slot in range(count):
        tl.store(chosen_at + sample * count + slot, last)
        at = cloud + 3 * last
        dx, dy, dz = x - tl.load(at), y - tl.load(at + 1), z - tl.load(at + 2)
        gap = tl.minimum(gap, dx * dx + dy * dy + dz * dz)
        last = tl.minimum(tl.argmax(gap, 0), size - 1)  # in bounds even if the cloud holds NaN


def farthest(points: Tensor, first: Tensor, count: int) -> Tensor:
    batch, size, _ = points.shape
    chosen = first.new_empty(batch, count)
    padded = triton.next_power_of_2(size)
    warps = min(max(padded // 256, 1), 16)
    launch(
        farthest_kernel[(batch,)], points.contiguous(), first, chosen, size, count, padded, num_warps=warps
    )
    return chosen
