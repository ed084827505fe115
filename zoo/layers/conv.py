"""Convolution along range cells. Channels come first, as (B, C, L), unless a layer says otherwise."""

from torch import Tensor, nn

from zoo import ops
from zoo.layers.chain import Chain


class Conv1d(nn.Conv1d):
    """`nn.Conv1d` on the fastest convolution that the device has."""

    def forward(self, input: Tensor) -> Tensor:
        if self.padding_mode != "zeros" or isinstance(self.padding, str):
            return super().forward(input)
        geometry = (self.stride[0], self.padding[0], self.dilation[0], self.groups)
        return ops.conv1d(input, self.weight, self.bias, *geometry)


class Depthwise(nn.Conv1d):
    """A bias-free depthwise convolution of odd `kernel` along (B, T, dim) tokens."""

    def __init__(self, dim: int, kernel: int) -> None:
        super().__init__(dim, dim, kernel, groups=dim, bias=False)

    def forward(self, input: Tensor) -> Tensor:
        return ops.depthwise(input, self.weight)


class ConvNorm(Chain):
    """A bias-free convolution of odd `kernel`, then batch norm: (B, C, L) -> (B, out, ceil(L / stride))."""

    def __init__(self, width: int, out: int, kernel: int, stride: int = 1) -> None:
        super().__init__(Conv1d(width, out, kernel, stride, kernel // 2, bias=False), nn.BatchNorm1d(out))

    def then_relu(self, x: Tensor, skip: Tensor | None = None, pool: int = 1) -> Tensor:
        """With a residual sum and max pooling before the ReLU."""
        conv, norm = self
        return ops.cell_norm(conv(x), norm, 0.0, skip, pool)  # type: ignore[arg-type]


class ConvStage(Chain):
    """Convolution, batch norm, ReLU and max pooling by two: (B, C, L) -> (B, out, ceil(L / 2))."""

    def __init__(self, width: int, out: int, kernel: int) -> None:
        # ReLU commutes with the max, and has half as much to do after it.
        super().__init__(ConvNorm(width, out, kernel), nn.MaxPool1d(2, ceil_mode=True), nn.ReLU())
