"""A plain one-dimensional CNN, after LeCun et al. 1998.

Chosen here: five stages of convolution, batch norm, ReLU and max pooling, in which a token sees 218 cells,
and a classifier on the pooled tokens.

LeCun, Bottou, Bengio and Haffner, "Gradient-Based Learning Applied to Document Recognition", Proceedings of
    the IEEE 86(11), 1998.
"""

from itertools import pairwise

from pydantic import PositiveInt
from torch import Tensor, nn

from zoo.errors import require
from zoo.layers.conv import ConvStage
from zoo.layers.readout import Readout


class Cnn(nn.Module):
    """Each of `depth` stages halves the cells and doubles the width, up to four times `width`."""

    def __init__(
        self, channels: int, width: PositiveInt = 16, depth: PositiveInt = 5, kernel: PositiveInt = 7
    ) -> None:
        super().__init__()
        require(kernel % 2, f"kernel must be odd, not {kernel}.")
        widths = [channels, *(width * min(2**stage, 4) for stage in range(depth))]
        self.stages = nn.Sequential(*(ConvStage(before, after, kernel) for before, after in pairwise(widths)))
        self.out_dim = widths[-1]

    def forward(self, x: Tensor) -> Tensor:
        return self.stages(x).transpose(1, 2)

    def head(self, num_classes: int) -> nn.Module:
        return Readout(self.out_dim, num_classes)
