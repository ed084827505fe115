"""Convolution along range cells. Unlike the token layers, it keeps channels first: (B, C, L)."""

from torch import Tensor, nn

from zoo import ops


class Conv1d(nn.Conv1d):
    """`nn.Conv1d` on the fastest convolution that the device has."""

    def forward(self, input: Tensor) -> Tensor:
        if self.padding_mode != "zeros" or isinstance(self.padding, str):
            return super().forward(input)
        geometry = (self.stride[0], self.padding[0], self.dilation[0], self.groups)
        return ops.conv1d(input, self.weight, self.bias, *geometry)


class ConvNorm(nn.Sequential):
    """A bias-free convolution of odd `kernel`, then batch norm: (B, C, L) -> (B, out, ceil(L / stride))."""

    def __init__(self, width: int, out: int, kernel: int, stride: int = 1) -> None:
        super().__init__(Conv1d(width, out, kernel, stride, kernel // 2, bias=False), nn.BatchNorm1d(out))


class ConvStage(nn.Sequential):
    """Convolution, batch norm, ReLU and max pooling by two: (B, C, L) -> (B, out, ceil(L / 2))."""

    def __init__(self, width: int, out: int, kernel: int) -> None:
        # ReLU commutes with the max, and has half as much to do after it.
        super().__init__(ConvNorm(width, out, kernel), nn.MaxPool1d(2, ceil_mode=True), nn.ReLU())
