"""cnn-transformer + dgcnn + bica as the papers write them, from torch's own layers and with edge tensors.

Each part takes its weights from the tuned part that it is built from.
"""

import copy
import math

import torch
import torch.nn.functional as F
from torch import nn


def nearest(x, k):  # (B, C, N)
    squares = x.square().sum(1, keepdim=True)
    return (2 * x.transpose(1, 2) @ x - squares - squares.transpose(1, 2)).topk(min(k, x.shape[2])).indices


class EdgeConv(nn.Module):
    def __init__(self, tuned):
        super().__init__()
        out, doubled = tuned.edge.weight.shape
        self.conv, self.norm = nn.Conv2d(doubled, out, 1, bias=False), nn.BatchNorm2d(out)
        self.conv.weight.data.copy_(tuned.edge.weight[:, :, None, None])
        self.norm.load_state_dict(tuned.norm.state_dict())

    def forward(self, x, index):  # (B, C, N), (B, N, k)
        rows = x.transpose(1, 2).contiguous()
        neighbours = rows[torch.arange(len(x))[:, None, None], index]
        centres = rows[:, :, None].expand_as(neighbours)
        edges = torch.cat([neighbours - centres, centres], 3).permute(0, 3, 1, 2)  # (B, 2C, N, k)
        return F.leaky_relu(self.norm(self.conv(edges)), 0.2).max(3).values


class DGCNN(nn.Module):
    def __init__(self, tuned):
        super().__init__()
        self.k, self.edge_convs = tuned.k, nn.ModuleList(map(EdgeConv, tuned.edge_convs))
        self.conv, self.norm = nn.Conv1d(512, 1024, 1, bias=False), nn.BatchNorm1d(1024)
        self.conv.weight.data.copy_(tuned.embed[0].weight[:, :, None])
        self.norm.load_state_dict(tuned.embed[1].state_dict())

    def forward(self, points):
        x, levels = points.transpose(1, 2), []
        for edge_conv in self.edge_convs:
            x = edge_conv(x, nearest(x.detach(), self.k))
            levels.append(x)
        return F.leaky_relu(self.norm(self.conv(torch.cat(levels, 1))), 0.2).transpose(1, 2)


def attention(tuned):
    plain = nn.MultiheadAttention(tuned.out.in_features, tuned.heads, batch_first=True)
    plain.in_proj_weight.data.copy_(torch.cat([tuned.query.weight, tuned.key.weight, tuned.value.weight]))
    plain.in_proj_bias.data.copy_(torch.cat([tuned.query.bias, tuned.key.bias, tuned.value.bias]))
    plain.out_proj.load_state_dict(tuned.out.state_dict())
    return plain


def linear(tuned):
    plain = nn.Linear(tuned.in_features, tuned.out_features)
    plain.load_state_dict(tuned.state_dict())
    return plain


def transformer_layer(tuned):
    dim = tuned.norm1.normalized_shape[0]
    plain = nn.TransformerEncoderLayer(dim, tuned.attention.heads, 4 * dim, tuned.dropout.p, batch_first=True)
    plain.self_attn, plain.dropout = attention(tuned.attention), nn.Identity()
    plain.linear1, plain.linear2 = linear(tuned.feed_forward[0]), linear(tuned.feed_forward[2])
    plain.norm1, plain.norm2 = copy.deepcopy(tuned.norm1), copy.deepcopy(tuned.norm2)
    return plain


def positions(length, dim):
    angle = torch.arange(length)[:, None] * torch.exp(torch.arange(0, dim, 2) * (-math.log(10_000) / dim))
    return torch.stack([angle.sin(), angle.cos()], 2).flatten(1)


def torchs_own(layer):
    if not isinstance(layer, nn.Conv1d):
        return copy.deepcopy(layer)
    plain = nn.Conv1d(layer.in_channels, layer.out_channels, 3, padding=1)
    plain.load_state_dict(layer.state_dict())
    return plain


class Stream(nn.Module):
    def __init__(self, tuned):
        super().__init__()
        self.cnn, self.project = nn.Sequential(*map(torchs_own, tuned.cnn)), linear(tuned.project)
        self.layers = nn.Sequential(*map(transformer_layer, list(tuned.transformer)[1:]))
        self.register_buffer("positions", positions(2048, tuned.project.in_features))

    def forward(self, x):
        tokens = self.cnn(x).transpose(1, 2)
        return self.project(self.layers(tokens + self.positions[: tokens.shape[1]]))


class CrossBlock(nn.Module):
    def __init__(self, tuned):
        super().__init__()
        self.attention, self.norm = attention(tuned.attention), copy.deepcopy(tuned.norm)

    def forward(self, x, context):
        return self.norm(x + self.attention(x, context, context, need_weights=False)[0])


class Flagship(nn.Module):
    def __init__(self, tuned):
        super().__init__()
        self.time, self.spectrum, self.dgcnn = (
            Stream(tuned.hrrp.time),
            Stream(tuned.hrrp.spectrum),
            DGCNN(tuned.pc),
        )
        self.hrrp_projection, self.pc_projection = linear(tuned.hrrp_projection), linear(tuned.pc_projection)
        self.hrrp_blocks = nn.ModuleList(map(CrossBlock, tuned.fuser.hrrp_blocks))
        self.point_blocks = nn.ModuleList(map(CrossBlock, tuned.fuser.point_blocks))
        self.head = copy.deepcopy(tuned.head)

    def forward(self, hrrp, points):
        low, high = hrrp.amin((1, 2), keepdim=True), hrrp.amax((1, 2), keepdim=True)
        hrrp = (hrrp - low) / (high - low)
        low, high = points.amin(1, keepdim=True), points.amax(1, keepdim=True)
        points = (points - (low + high) / 2) / (high - low).amax(2, keepdim=True)
        spectrum = torch.fft.fft(hrrp).abs() / math.sqrt(hrrp.shape[2])
        h = self.hrrp_projection(torch.cat([self.time(hrrp), self.spectrum(spectrum)], 1))
        p = self.pc_projection(self.dgcnn(points))
        for hrrp_block, point_block in zip(self.hrrp_blocks, self.point_blocks, strict=True):
            h, p = hrrp_block(h, p), point_block(p, h)
        return self.head(torch.cat([h.mean(1), p.mean(1)], 1))
