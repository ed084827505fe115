"""The point encoders as their papers state them, on the weights of ours and with none of our ops.

Every group is gathered, concatenated and multiplied in full. Each function maps (encoder, points) to tokens.
"""

import torch
import torch.nn.functional as F
from torch import nn

from tests.reference.scan import stepwise_scan
from zoo.layers import BatchNormAct, PooledLayer


def take(values, index):
    return values[torch.arange(len(values)).view(-1, *[1] * (index.dim() - 1)), index]


def distances(queries, points):
    return torch.cdist(queries, points, compute_mode="donot_use_mm_for_euclid_dist")


def farthest_points(points, count):
    chosen = [distances(points.mean(1, keepdim=True), points)[:, 0].argmax(1)]
    gap = torch.tensor(torch.inf)
    while len(chosen) < min(count, points.shape[1]):
        gap = torch.minimum(gap, distances(take(points, chosen[-1][:, None]), points)[:, 0])
        chosen.append(gap.argmax(1))
    return torch.stack(chosen, 1)


def nearest(points, k, queries, radius=torch.inf):
    distance, index = distances(queries, points).topk(min(k, points.shape[1]), largest=False)
    return torch.where(distance <= radius, index, index[:, :, :1])


def norm(layer, x):
    return nn.BatchNorm1d.forward(layer, x.flatten(0, -2)).view(x.shape)


def run(layer, x):
    """A stack of our point-wise layers, in torch's own functions."""
    if isinstance(layer, nn.Sequential):
        for part in layer:
            x = run(part, x)
        return x
    if isinstance(layer, nn.Linear):
        return F.linear(x, layer.weight, layer.bias)
    if isinstance(layer, BatchNormAct):
        return norm(layer, x) if layer.slope == 1 else norm(layer, x).relu()
    if isinstance(layer, PooledLayer):
        return norm(layer.norm, run(layer.linear, x)).relu().max(-2).values
    return layer(x)


def pointnet(net, points):
    def transformed(t_net, x):
        matrix = run(t_net.matrix, run(t_net.features, x)).view(len(x), x.shape[2], -1)
        return x @ (matrix + torch.eye(x.shape[2], device=x.device))

    x = run(net.mlp1, transformed(net.input_transform, points))
    return run(net.mlp2, transformed(net.feature_transform, x))


def pointnet2(net, points):
    features = points[:, :, :0]
    size = points.shape[1]
    for level, count, radius, k in [(net.level1, size // 2, 0.2, 32), (net.level2, size // 8, 0.4, 64)]:
        centres = take(points, farthest_points(points, count))
        ball = nearest(points, k, centres, radius)
        groups = torch.cat([take(points, ball) - centres[:, :, None], take(features, ball)], 3)
        points, features = centres, run(level.rest, run(level.first, groups))
    return run(net.global_level, torch.cat([points, features], 2))


def pointmlp(net, points):
    def residual(branch, x):
        first, (linear, last_norm) = branch
        return (x + norm(last_norm, run(linear, run(first, x)))).relu()

    x = run(net.embed, points)
    for stage in net.stages:
        anchors, transfer = farthest_points(points, points.shape[1] // 2), stage.transfer
        centres, anchor = take(points, anchors), take(x, anchors)[:, :, None]
        offsets = take(x, nearest(points, 24, centres)) - anchor
        offsets = transfer.alpha * offsets / (offsets.std((1, 2, 3), keepdim=True) + 1e-5) + transfer.beta
        x = run(transfer.norm, run(transfer.linear, torch.cat([offsets, anchor.expand_as(offsets)], 3)))
        for branch in [*(block.branch for block in stage.before_max), stage.last_branch]:
            x = residual(branch, x)
        points, x = centres, x.max(2).values
        for block in stage.after_max:
            x = residual(block.branch, x)
    return x


def point_transformer(net, points, stride=2):
    def block(layers, points, x, k):
        near, attention, y = nearest(points, k, points), layers.attention, run(layers.before, x)
        query, key, value = (run(layer, y) for layer in (attention.query, attention.key, attention.value))
        delta = run(attention.position, take(points, near) - points[:, :, None])
        weights = run(attention.score, take(key, near) - query[:, :, None] + delta).softmax(2)
        y = ((take(value, near) + delta).unflatten(3, (8, -1)) * weights[:, :, :, None]).sum(2).flatten(2)
        return (x + run(layers.after, y)).relu()

    x = block(net.first_block, points, run(net.embed, points), 8)
    for down, layers in zip(net.downs, net.blocks, strict=True):
        centres = take(points, farthest_points(points, points.shape[1] // stride))
        near = nearest(points, 16, centres)
        groups = torch.cat([take(points, near) - centres[:, :, None], take(x, near)], 3)
        points, x = centres, norm(down.norm, run(down.linear, groups)).relu().max(2).values
        x = block(layers, points, x, 16)
    return x


def mamba(block, tokens):
    x, gate = run(block.in_proj, tokens).chunk(2, 2)
    x = F.silu(block.conv1d(F.pad(x.mT, (3, 0))).mT)
    step, B, C = run(block.x_proj, x).split(block.splits, 2)
    y = stepwise_scan(x, run(block.dt_proj, step), -block.A_log.exp(), B, C, block.D, gate)
    return run(block.out_proj, y)


def pointmamba(net, points):
    centres = take(points, farthest_points(points, net.centres))
    x = run(net.embed.first, take(points, nearest(points, net.k, centres)) - centres[:, :, None])
    x = torch.cat([x.max(2, keepdim=True).values.expand_as(x), x], 3)
    tokens = run(net.embed.second, run(net.embed.joint, x)).max(2).values
    cells = ((centres + 0.5) * 32).floor().clamp(0, 31).long()
    positions, halves = run(net.position, centres), []
    for axes, scale, shift in zip([[0, 1, 2], [1, 0, 2]], net.scale, net.shift, strict=True):
        order = net.curve[cells[:, :, axes].unbind(2)].argsort(dim=1, stable=True)
        halves.append(take(tokens, order) * scale + shift + take(positions, order))
    x = torch.cat(halves, 1)
    for layer_norm, block in net.blocks:
        x = x + mamba(block, layer_norm(x))
    return net.norm(x)


TEXTBOOK = {
    "pointnet": pointnet,
    "pointnet2": pointnet2,
    "pointmlp": pointmlp,
    "point-transformer": point_transformer,
    "pointmamba": pointmamba,
}
