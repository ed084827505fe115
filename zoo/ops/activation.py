"""Activations. Torch's smooth ones spend most of their time on an exactness that float32 cannot hold."""

from typing import Literal

import torch.nn.functional as F
from torch import Tensor

from zoo.ops.dispatch import tunable, use_numba

Activation = (
    Literal["silu", "gelu"] | float
)  # a number is the slope of a leaky ReLU: 0 is ReLU, and 1 is none
_SMALL = 2**16


def activate(x: Tensor, activation: Activation) -> Tensor:
    if not isinstance(activation, str):
        return x if activation == 1 else F.leaky_relu(x, activation) if activation else F.relu(x)
    if tunable(x) and x.numel() >= _SMALL and x.is_contiguous() and use_numba("activate", x):
        from zoo.ops.cpu.activations import Activation as Kernel

        return Kernel.apply(x, code_of(activation))
    return F.silu(x) if activation == "silu" else F.gelu(x)


def code_of(activation: Activation) -> float:
    """As the CPU's kernels take it."""
    from zoo.ops.cpu.activations import GELU, SILU

    return {"silu": SILU, "gelu": GELU}[activation] if isinstance(activation, str) else float(activation)
