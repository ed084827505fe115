"""The per-token matrix product."""

import torch
import torch.nn.functional as F
from torch import Tensor

from zoo.ops.cpu.linear import Product
from zoo.ops.cpu.memory import LARGE
from zoo.ops.dispatch import is_recording, tunable

# MKL, behind `F.linear`, leaves AVX-512 unused on AMD processors. oneDNN, behind convolutions, uses it.
_cpu = torch.cpu.get_capabilities()
PREFER_CONVOLUTION = bool(_cpu.get("avx512_f")) and "AMD" in _cpu.get("cpu_name", "")
_SMALL = 2**24  # multiply-accumulates below which oneDNN's set-up costs more than it saves


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`F.linear`, by the fastest route on this device."""
    if PREFER_CONVOLUTION and x.is_cpu and tunable(x) and x.numel() * len(weight) >= _SMALL:
        image = x.reshape(1, -1, 1, x.shape[-1]).permute(0, 3, 1, 2)  # channels last, so nothing is copied
        # Dilation leaves a 1×1 kernel as it is. Without it, torch on one thread goes back to MKL.
        product = F.conv2d(image, weight[:, :, None, None], bias, dilation=2)
        return product.permute(0, 2, 3, 1).reshape(*x.shape[:-1], -1)
    if (
        x.is_cpu
        and tunable(x)
        and not is_recording()
        and 4 * (x.numel() // x.shape[-1]) * max(weight.shape) >= LARGE
    ):
        return Product.apply(x.reshape(-1, x.shape[-1]), weight, bias).view(*x.shape[:-1], -1)
    return F.linear(x, weight, bias)
