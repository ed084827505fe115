"""The classifier that most point networks end in."""

from itertools import pairwise

from torch import nn

from zoo.layers.pointwise import Dropout, SharedMLP


class MLPHead(nn.Sequential):
    """`pool`, then Linear, batch norm, ReLU and dropout for each hidden width, then a Linear to the last."""

    def __init__(self, pool: nn.Module, *widths: int, dropout: float = 0.5) -> None:
        super().__init__(pool)
        for before, after in pairwise(widths[:-1]):
            self.extend([SharedMLP(before, after, bias=True), Dropout(dropout)])
        self.append(nn.Linear(widths[-2], widths[-1]))
