"""Recurrent baselines: Elman 1990, LSTM (Hochreiter and Schmidhuber 1997) and GRU (Cho et al. 2014).

Chosen here: a step reads a half-overlapping window of cells through a batch-normalised linear layer, and the
classifier reads the mean state. A last state would have to outlive the empty cells behind the target.
"""

from pydantic import PositiveInt
from torch import Tensor, nn

from zoo.layers import SharedMLP
from zoo.layers.windows import Windows


class Recurrent(nn.Module):
    """One token for each of at most `steps` windows. Subclasses name the `cell`."""

    cell: type[nn.RNN | nn.LSTM | nn.GRU]

    def __init__(
        self,
        channels: int,
        length: int,
        hidden: PositiveInt = 128,
        layers: PositiveInt = 1,
        steps: PositiveInt = 32,
        bidirectional: bool = False,
    ) -> None:
        super().__init__()
        self.windows = Windows(length, steps)
        self.embed = SharedMLP(channels * self.windows.size, hidden)
        self.recurrence = self.cell(hidden, hidden, layers, batch_first=True, bidirectional=bidirectional)
        self.out_dim = 2 * hidden if bidirectional else hidden

    def forward(self, x: Tensor) -> Tensor:
        return self.recurrence(self.embed(self.windows(x).flatten(2)))[0]


class Rnn(Recurrent):
    cell = nn.RNN


class Lstm(Recurrent):
    cell = nn.LSTM


class Gru(Recurrent):
    cell = nn.GRU
