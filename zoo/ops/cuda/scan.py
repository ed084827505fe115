"""The selective scan on CUDA: mamba-ssm's kernel where it works, else a Triton one."""

from functools import cache

import torch
from torch import Tensor

from zoo.ops.cuda.selection import Choice, Kernel, first_that_passes, require_close
from zoo.ops.scan import plain_scan


def mamba_ssm_scan(
    x: Tensor, step: Tensor, A: Tensor, B: Tensor, C: Tensor, D: Tensor, gate: Tensor
) -> Tensor:
    from mamba_ssm.ops.selective_scan_interface import selective_scan_fn

    x, step, B, C, gate = (t.transpose(1, 2).contiguous() for t in (x, step, B, C, gate))  # it wants L last
    return selective_scan_fn(x, step, A, B, C, D, z=gate, delta_softplus=True).transpose(1, 2)


def triton_scan(*inputs: Tensor) -> Tensor:
    from zoo.ops.cuda.triton_scan import Scan

    return Scan.apply(*inputs)


@cache
def choose(device: torch.device, states: int) -> Choice:
    """The kernel for a device. Each number of states is compiled apart, so it is checked apart."""
    kernels: dict[str, Kernel] = {"mamba-ssm": mamba_ssm_scan, "triton": triton_scan}
    return first_that_passes(kernels, lambda kernel: _check(kernel, device, states))


def _check(kernel: Kernel, device: torch.device, states: int) -> None:
    generator = torch.Generator().manual_seed(0)  # a run's own random stream must not move
    wide, narrow = (2, 37, 11), (2, 37, states)  # several tiles along each axis, the last one partial
    shapes = (wide, wide, (11, states), narrow, narrow, (11,), wide, wide)
    x, step, A, B, C, D, gate, upstream = (torch.randn(s, generator=generator, device="cpu") for s in shapes)

    def results(form: Kernel, to: torch.device | torch.dtype) -> list[Tensor]:
        inputs = [t.to(to).detach().requires_grad_() for t in (x, 2 * step - 3, -A.exp(), B, C, D, gate)]
        y = form(*inputs)
        return [t.detach().cpu() for t in (y, *torch.autograd.grad(y, inputs, upstream.to(to)))]

    names = ["value", *(f"gradient of {name}" for name in ("x", "step", "A", "B", "C", "D", "gate"))]
    require_close(names, results(kernel, device), results(plain_scan, torch.float64))
