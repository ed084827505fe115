"""The attention fusers from torch's own layers, on the weights of ours.

Each function maps (fuser, HRRP tokens, point tokens) to the fused features.
"""

from functools import partial

import torch
import torch.nn.functional as F


def linear_attention(q, k, v):  # each (B, H, T, d)
    q, k = F.elu(q) + 1, F.elu(k) + 1
    return q @ (k.mT @ v) / (q @ k.sum(2)[..., None] + 1e-6)


def efficient_attention(q, k, v):
    return q.softmax(3) @ (k.softmax(2).mT @ v)


def attend(kernel, block, tokens, context):
    layers = block.attention
    q, k, v = (
        F.linear(x, layer.weight, layer.bias).unflatten(2, (layers.heads, -1)).transpose(1, 2)
        for layer, x in ((layers.query, tokens), (layers.key, context), (layers.value, context))
    )
    mixed = kernel(q, k, v).transpose(1, 2).flatten(2)
    return block.norm(tokens + F.linear(mixed, layers.out.weight, layers.out.bias))


def both_ways(kernel, fuser, h, p):
    for hrrp_block, point_block in zip(fuser.hrrp_blocks, fuser.point_blocks, strict=True):
        h, p = attend(kernel, hrrp_block, h, p), attend(kernel, point_block, p, h)
    return torch.cat([h.mean(1), p.mean(1)], 1)


def self_attention(fuser, h, p):
    x = torch.cat([h, p], 1)
    for block in fuser.blocks:
        x = attend(F.scaled_dot_product_attention, block, x, x)
    return torch.cat([x[:, : h.shape[1]].mean(1), x[:, h.shape[1] :].mean(1)], 1)


TEXTBOOK = {
    "bica": partial(both_ways, F.scaled_dot_product_attention),
    "self-attention": self_attention,
    "linear-attention": partial(both_ways, linear_attention),
    "efficient-attention": partial(both_ways, efficient_attention),
}
