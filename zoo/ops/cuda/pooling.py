"""The pools behind `neighbour_max` on CUDA, where the plain form sorts the edges twice on its way back."""

from functools import cache

import torch
from torch import Tensor

from zoo.ops.cuda.selection import Choice, Kernel, first_that_passes, require_close
from zoo.ops.neighbour_max import plain_pools


def triton_pools(values: Tensor, index: Tensor) -> tuple[Tensor, ...]:
    from zoo.ops.cuda.triton_pooling import Pools

    return Pools.apply(values, index)


@cache
def choose(device: torch.device, width: int) -> Choice:
    """The kernel for `width` channels on a device."""
    return first_that_passes({"triton": triton_pools}, lambda kernel: _check(kernel, device, width))


def _check(kernel: Kernel, device: torch.device, width: int) -> None:
    generator = torch.Generator().manual_seed(0)  # a run's own random stream must not move
    values, upstream = (
        torch.randn(s, generator=generator, device="cpu") for s in ((2, 13, width), (3, 2, 7, width))
    )
    index = torch.randint(13, (2, 7, 5), generator=generator, device="cpu")

    def results(form: Kernel, to: torch.device | torch.dtype) -> list[Tensor]:
        leaf = values.to(to).detach().requires_grad_()
        pools = torch.stack(form(leaf, index.to(leaf.device)))
        return [pools, *torch.autograd.grad(pools, leaf, upstream.to(to))]

    require_close(["value", "gradient"], results(kernel, device), results(plain_pools, torch.float64))
