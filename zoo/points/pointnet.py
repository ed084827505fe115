"""PointNet: an MLP on each point, and the maximum over them.

Both transform nets start as the identity. The tokens are the points' features before the max, which
the head takes. The regulariser is averaged over the batch, and dropout is 0.3 on both hidden layers.

Qi, Su, Mo and Guibas, "PointNet: Deep Learning on Point Sets for 3D Classification and Segmentation", CVPR
    2017.
"""

from typing import Any

import torch
from pydantic import NonNegativeFloat
from torch import Tensor, nn

from zoo.layers import MaxPool, MLPHead, PooledLayer, SharedMLP


class PointNet(nn.Module):
    out_dim = 1024

    def __init__(self, regulariser: NonNegativeFloat = 0.001) -> None:
        super().__init__()
        self.regulariser = regulariser
        self.input_transform = TransformNet(3)
        self.mlp1 = SharedMLP(3, 64, 64, bias=True)
        self.feature_transform = TransformNet(64)
        self.mlp2 = SharedMLP(64, 64, 128, self.out_dim, bias=True)
        self._transform: Tensor | None = None

    def forward(self, points: Tensor) -> Tensor:  # (B, N, 3)
        x = self.mlp1(points @ self.input_transform(points))
        transform = self.feature_transform(x)  # (B, 64, 64)
        if self.training:
            self._transform = transform
        return self.mlp2(x @ transform)  # (B, N, 1024)

    def aux_loss(self) -> Tensor | float:
        """Equation 2, weighted: how far the last training pass's feature transform is from orthogonal."""
        if self._transform is None or not self.training:
            return 0.0
        excess = self._transform @ self._transform.mT - self.feature_transform.identity
        return self.regulariser * excess.square().sum((1, 2)).mean()

    def head(self, num_classes: int) -> nn.Module:
        return MLPHead(MaxPool(), self.out_dim, 512, 256, num_classes, dropout=0.3)

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_transform": None}  # a tensor inside a graph cannot be copied


class TransformNet(nn.Module):
    """Predicts one matrix a cloud: (B, N, width) -> (B, width, width)."""

    identity: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.features = nn.Sequential(
            SharedMLP(width, 64, 128, bias=True),
            PooledLayer(128, 1024),
            SharedMLP(1024, 512, 256, bias=True),
        )
        self.matrix = nn.Linear(256, width * width)
        nn.init.zeros_(self.matrix.weight)
        nn.init.zeros_(self.matrix.bias)
        self.register_buffer("identity", torch.eye(width), persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        return self.matrix(self.features(x)).unflatten(1, self.identity.shape) + self.identity
