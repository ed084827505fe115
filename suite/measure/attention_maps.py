"""Where a cross-attention fuser looks."""

from typing import Any

import torch
from torch import Tensor

from suite.data.augment import Batch
from zoo.layers import MultiHeadAttention
from zoo.model import Classifier


def attention_received(model: Classifier, sample: Batch) -> dict[str, Tensor]:
    """The weight on each token of "hrrp" and of "points" from the other modality, for a batch of one.

    It is the mean over layers, heads and queries, and sums to 1.
    """
    received: dict[str, list[Tensor]] = {"hrrp": [], "points": []}
    hooks = [
        block.attention.register_forward_pre_hook(
            lambda *call, key=key: received[key].append(_weights(*call))
        )
        for key, blocks in (("hrrp", model.fuser.point_blocks), ("points", model.fuser.hrrp_blocks))
        for block in blocks
    ]
    try:
        with torch.no_grad():
            model(**sample)
    finally:
        for hook in hooks:
            hook.remove()
    return {key: torch.stack(layers).mean(0) for key, layers in received.items()}


def _weights(attention: MultiHeadAttention, inputs: Any) -> Tensor:
    """Any kernel's output is its weights times the values, so the weights are a gradient: none is stored."""
    q, k, v = attention.project(*inputs)
    with torch.enable_grad():
        (gradient,) = torch.autograd.grad(attention.kernel(q, k, v.requires_grad_())[..., 0].mean(), v)
    return gradient[0, :, :, 0].sum(1)
