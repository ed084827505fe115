"""The temporal convolutional network of Bai, Kolter and Koltun 2018: dilated causal residual blocks.

Chosen here: steps are windows of cells, as for the recurrent baselines; there are just enough levels for the
last step to see the first; batch norm stands in for weight norm and dropout; the classifier pools all steps.

Bai, Kolter and Koltun, "An Empirical Evaluation of Generic Convolutional and Recurrent Networks for Sequence
    Modeling", arXiv:1803.01271, 2018.
"""

from typing import Annotated, Any

from pydantic import Field, PositiveInt
from torch import Tensor, nn

from zoo import ops
from zoo.layers import SharedMLP
from zoo.layers.readout import Readout
from zoo.layers.windows import Windows


class Tcn(nn.Module):
    """One token for each of at most `steps` windows."""

    def __init__(
        self,
        channels: int,
        length: int,
        width: PositiveInt = 48,
        kernel: Annotated[int, Field(ge=2)] = 3,
        steps: PositiveInt = 60,
    ) -> None:
        super().__init__()
        self.windows = Windows(length, steps)
        self.embed = SharedMLP(channels * self.windows.size, width)
        self.levels = nn.Sequential(Level(width, kernel, dilation=1))
        while 1 + 2 * (kernel - 1) * (2 ** len(self.levels) - 1) < min(steps, length):
            self.levels.append(Level(width, kernel, dilation=2 ** len(self.levels)))
        self.out_dim = width

    def forward(self, x: Tensor) -> Tensor:
        return self.levels(self.embed(self.windows(x).flatten(2)).mT.contiguous()).mT

    def head(self, num_classes: int) -> nn.Module:
        return Readout(self.out_dim, num_classes)


class Level(nn.Module):
    """A residual block of two causal convolutions on (B, width, T). Each keeps its weights tap by tap."""

    def __init__(self, width: int, kernel: int, dilation: int) -> None:
        super().__init__()
        self.kernel, self.dilation = kernel, dilation
        self.convs: Any = nn.ModuleList(
            nn.Sequential(nn.Linear(kernel * width, width, bias=False), nn.BatchNorm1d(width))
            for _ in range(2)
        )

    def forward(self, steps: Tensor) -> Tensor:
        x = steps
        for taps, norm in self.convs:
            weight = taps.weight.unflatten(1, (self.kernel, -1)).mT
            x = ops.conv1d(x, weight, None, 1, (self.kernel - 1) * self.dilation, self.dilation, causal=True)
            x = ops.cell_norm(x, norm, 0.0)
        return steps + x  # both are past a ReLU, so the paper's last one would change nothing
