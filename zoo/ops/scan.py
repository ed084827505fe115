"""The selective scan of Mamba (Gu and Dao 2023), with channels last."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

from zoo.errors import ZooError
from zoo.ops.arithmetic import accounted_for, declare_macs
from zoo.ops.dispatch import cuda_choice, cuda_kernel, tunable, use_numba, without_autocast


def selective_scan(
    x: Tensor, step: Tensor, A: Tensor, B: Tensor, C: Tensor, D: Tensor, gate: Tensor
) -> Tensor:
    """With Δ = softplus(step): hₜ = exp(Δₜ·A)·hₜ₋₁ + Δₜ·xₜ·Bₜ, and the result is (Cₜ·hₜ + D·xₜ)·SiLU(gateₜ).

    `x`, `step`, `gate` and the result are (batch, L, E); A is (E, N), B and C (batch, L, N), D (E).
    It declares the products of that recurrence, batch·L·E·(4N + 3), whichever form runs.
    """
    wide, narrow = x.shape, (*x.shape[:2], A.shape[-1])
    inputs = (x, step, A, B, C, D, gate)
    expected = (wide, wide, (wide[-1], narrow[-1]), narrow, narrow, wide[2:], wide)
    if any(t.shape != shape for t, shape in zip(inputs, expected, strict=True)):  # kernels check no bounds
        raise ZooError(
            "selective_scan takes x, step and gate (batch, L, E), A (E, N), B and C (batch, L, N) and D (E), "
            f"not {[tuple(t.shape) for t in inputs]}."
        )
    declare_macs("scan", x.numel() * (4 * A.shape[1] + 3))
    # A state sums thousands of small terms, so it stays in float32 under mixed precision.
    precise = [t.to(torch.promote_types(x.dtype, torch.float32)) for t in inputs]
    with without_autocast(x), accounted_for():
        return _form(precise[0], A.shape[1])(*precise).to(x.dtype)


def scan_backend(device: torch.device | str, d_state: int = 16) -> tuple[str, str]:
    """Which form of the scan a device gets ("numba", "mamba-ssm", "triton" or "plain"), and why."""
    probe = torch.empty(1, device=device)
    if not tunable(probe):
        return "plain", "tuned kernels are switched off"
    if probe.is_cuda:
        return cuda_choice("scan", probe.device, d_state)[:2]
    return ("numba", "the fused CPU kernel") if probe.is_cpu else ("plain", "no kernel for this device")


def _form(x: Tensor, states: int) -> Callable[..., Tensor]:
    if use_numba("selective_scan", x):
        from zoo.ops.cpu.scan import scan

        return scan
    return cuda_kernel("selective_scan", "scan", x, states) or plain_scan


def plain_scan(x: Tensor, step: Tensor, A: Tensor, B: Tensor, C: Tensor, D: Tensor, gate: Tensor) -> Tensor:
    """The scan in log₂ L rounds (Hillis and Steele 1986), so that a traced graph stays small."""
    delta = F.softplus(step)
    decay = torch.exp(delta[..., None] * A)  # (batch, L, E, N)
    state = (delta * x)[..., None] * B[:, :, None]
    for level in range(max(int(x.shape[1]) - 1, 1).bit_length()):  # one at least, so A has a gradient
        later = (0, 0, 0, 0, 2**level, -(2**level))
        state = state + decay * F.pad(state, later)
        decay = decay * F.pad(decay, later)
    return ((state * C[:, :, None]).sum(3) + D * x) * F.silu(gate)
