"""Recurrent baselines: Elman 1990, LSTM (Hochreiter and Schmidhuber 1997) and GRU (Cho et al. 2014).

Chosen here: a step reads a window of at least 32 cells through a batch-normalised linear layer, and the
classifier pools all states. A last state would have to outlive the empty cells behind the target.

Elman, "Finding Structure in Time", Cognitive Science 14(2), 1990.
Hochreiter and Schmidhuber, "Long Short-Term Memory", Neural Computation 9(8), 1997.
Cho, van Merriënboer, Gulcehre, Bahdanau, Bougares, Schwenk and Bengio, "Learning Phrase Representations using
    RNN Encoder-Decoder for Statistical Machine Translation", EMNLP 2014.
"""

from pydantic import PositiveInt
from torch import Tensor, nn

from zoo import ops
from zoo.layers import SharedMLP
from zoo.layers.readout import Readout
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
        self.windows = Windows(length, steps, min_size=32)
        self.embed = SharedMLP(channels * self.windows.size, hidden)
        self.recurrence = self.cell(hidden, hidden, layers, batch_first=True, bidirectional=bidirectional)
        self.out_dim = 2 * hidden if bidirectional else hidden

    def forward(self, x: Tensor) -> Tensor:
        return ops.recurrence(self.embed(self.windows(x).flatten(2)), self.recurrence)

    def head(self, num_classes: int) -> nn.Module:
        return Readout(self.out_dim, num_classes)


class Rnn(Recurrent):
    cell = nn.RNN


class Lstm(Recurrent):
    cell = nn.LSTM


class Gru(Recurrent):
    cell = nn.GRU
