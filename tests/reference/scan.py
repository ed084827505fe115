"""The selective scan one step at a time, as Algorithm 2 of Gu and Dao 2023 states it."""

import torch
import torch.nn.functional as F


def stepwise_scan(x, step, A, B, C, D, gate):
    state = x.new_zeros(len(x), *A.shape)
    outputs = []
    for t in range(x.shape[1]):
        delta = F.softplus(step[:, t, :, None])
        state = torch.exp(delta * A) * state + delta * B[:, t, None] * x[:, t, :, None]
        outputs.append((state * C[:, t, None]).sum(2) + D * x[:, t])
    return torch.stack(outputs, 1) * F.silu(gate)
