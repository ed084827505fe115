"""Torch's own matrix products, into `memory.empty` tensors."""

from typing import Any

import torch
from torch import Tensor

from zoo.ops.cpu.memory import empty


class Product(torch.autograd.Function):
    """`F.linear` on rows."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(x, weight)
        out = torch.mm(x, weight.T, out=empty(len(x), len(weight)))
        return out if bias is None else out.add_(bias)

    @staticmethod
    def backward(ctx: Any, d_out: Tensor) -> tuple[Tensor | None, ...]:
        (x, weight), needed = ctx.saved_tensors, ctx.needs_input_grad
        return (
            Product.apply(d_out, weight.T, None) if needed[0] else None,
            d_out.T @ x if needed[1] else None,
            d_out.sum(0) if needed[2] else None,
        )
