"""Layers that act on each token or point alone, with channels last."""

from itertools import pairwise

from torch import Tensor, nn

from zoo import ops


class Linear(nn.Linear):
    """`nn.Linear` on the fastest product that the device has."""

    def forward(self, input: Tensor) -> Tensor:
        return ops.linear(input, self.weight, self.bias)


class BatchNormAct(nn.BatchNorm1d):
    """Batch norm over the last axis of (..., C), then LeakyReLU: `slope` 0 is ReLU, 1 is none."""

    def __init__(self, width: int, slope: float = 0.0) -> None:
        super().__init__(width)
        self.slope = slope

    def forward(self, input: Tensor) -> Tensor:
        return ops.batch_norm_act(input, self, self.slope)


class SharedMLP(nn.Sequential):
    """(Linear, batch norm, activation) for each step of `widths`: the 1×1 convolutions of point networks."""

    def __init__(self, *widths: int, bias: bool = False, slope: float = 0.0) -> None:
        super().__init__()
        for before, after in pairwise(widths):
            self.extend([Linear(before, after, bias=bias), BatchNormAct(after, slope)])
