"""Farthest-point sampling on CUDA, where the plain form costs several launches a point."""

from functools import cache

import torch
from torch import Tensor

from zoo.ops.cuda.selection import Choice, Kernel, first_that_passes
from zoo.ops.sampling import plain_farthest

LARGEST_CLOUD = 16_384  # that fits in a program's registers


def triton_farthest(points: Tensor, first: Tensor, count: int) -> Tensor:
    from zoo.ops.cuda.triton_sampling import farthest

    return farthest(points, first, count)


@cache
def choose(device: torch.device, size: int) -> Choice:
    """The kernel for clouds of `size` points on a device."""
    if size > LARGEST_CLOUD:
        return Choice("plain", f"the Triton kernel takes up to {LARGEST_CLOUD} points")
    return first_that_passes({"triton": triton_farthest}, lambda kernel: _check(kernel, device, size))


def _check(kernel: Kernel, device: torch.device, size: int) -> None:
    # Whole coordinates make distances exact, so even the ties must fall alike.
    generator = torch.Generator().manual_seed(0)
    points = torch.randint(32, (2, size, 3), generator=generator, device="cpu").float()
    first, count = torch.tensor([0, size - 1], device="cpu"), min(size, 24)
    got = kernel(points.to(device), first.to(device), count)
    if not torch.equal(got.cpu(), plain_farthest(points, first, count)):
        raise ArithmeticError("its points differ from the plain form's")
