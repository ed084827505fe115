"""Pooling over tokens: (B, T, C) -> (B, C)."""

from torch import Tensor, nn

from zoo import ops


class MeanPool(nn.Module):
    def forward(self, tokens: Tensor) -> Tensor:
        return tokens.mean(1)


class MaxPool(nn.Module):
    def forward(self, tokens: Tensor) -> Tensor:
        return ops.group_max(tokens)
