"""Layers that act on each token or point alone, with channels last."""

from itertools import pairwise

from torch import Tensor, nn

from zoo import ops


class Linear(nn.Linear):
    """`nn.Linear` on the fastest product that the device has."""

    def forward(self, input: Tensor) -> Tensor:
        return ops.linear(input, self.weight, self.bias)


class Dropout(nn.Dropout):
    """`nn.Dropout`, with the same masks drawn faster."""

    def forward(self, input: Tensor) -> Tensor:
        return ops.dropout(input, self.p) if self.training and not self.inplace else super().forward(input)


class BatchNormAct(nn.BatchNorm1d):
    """Batch norm over the last axis of (..., C), then LeakyReLU: `slope` 0 is ReLU, 1 is none."""

    def __init__(self, width: int, slope: float = 0.0) -> None:
        super().__init__(width)
        self.slope = slope

    def forward(self, input: Tensor, skip: Tensor | None = None) -> Tensor:
        """A `skip` is added before the activation."""
        return ops.batch_norm_act(input, self, self.slope, skip)


class SharedMLP(nn.Sequential):
    """(Linear, batch norm, activation) for each step of `widths`: the 1×1 convolutions of point networks."""

    def __init__(self, *widths: int, bias: bool = False, slope: float = 0.0) -> None:
        super().__init__()
        for before, after in pairwise(widths):
            self.extend([Linear(before, after, bias=bias), BatchNormAct(after, slope)])

    def forward(self, input: Tensor, skip: Tensor | None = None) -> Tensor:
        """A `skip` is added before the last activation, which makes a residual block."""
        *layers, last = self
        for layer in layers:
            input = layer(input)
        return last(input) if skip is None else last(input, skip)
