"""The selective scan of Mamba (Gu and Dao 2023), with channels last."""

import torch
import torch.nn.functional as F
from torch import Tensor

from zoo.ops.arithmetic import declare_macs


def selective_scan(
    x: Tensor, step: Tensor, A: Tensor, B: Tensor, C: Tensor, D: Tensor, gate: Tensor
) -> Tensor:
    """With Δ = softplus(step): hₜ = exp(Δₜ·A)·hₜ₋₁ + Δₜ·xₜ·Bₜ, and the result is (Cₜ·hₜ + D·xₜ)·SiLU(gateₜ).

    `x`, `step`, `gate` and the result are (batch, L, E); A is (E, N), B and C (batch, L, N), D (E).
    It declares the products of that recurrence, batch·L·E·(4N + 3), whichever form runs.
    """
    declare_macs("scan", x.numel() * (4 * A.shape[1] + 3))
    return plain_scan(x, step, A, B, C, D, gate)


def plain_scan(x: Tensor, step: Tensor, A: Tensor, B: Tensor, C: Tensor, D: Tensor, gate: Tensor) -> Tensor:
    """The scan in log₂ L rounds (Hillis and Steele 1986), so that a traced graph stays small."""
    delta = F.softplus(step)
    decay = torch.exp(delta[..., None] * A)  # (batch, L, E, N)
    state = (delta * x)[..., None] * B[:, :, None]
    for level in range((int(x.shape[1]) - 1).bit_length()):
        later = (0, 0, 0, 0, 2**level, -(2**level))
        state = state + decay * F.pad(state, later)
        decay = decay * F.pad(decay, later)
    return ((state * C[:, :, None]).sum(3) + D * x) * F.silu(gate)
