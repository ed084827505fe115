"""Gated recurrent units (Cho et al. 2014) over the frames. The last state stands for the window.

Cho, van Merriënboer, Gulcehre, Bahdanau, Bougares, Schwenk and Bengio, "Learning Phrase Representations using
    RNN Encoder-Decoder for Statistical Machine Translation", EMNLP 2014.
"""

from pydantic import PositiveInt
from torch import Tensor, nn

from zoo import ops


class Gru(nn.Module):
    def __init__(self, dim: int, hidden: PositiveInt = 64, layers: PositiveInt = 1) -> None:
        super().__init__()
        self.out_dim, self.gru = hidden, nn.GRU(dim, hidden, layers, batch_first=True)

    def forward(self, frames: Tensor) -> Tensor:
        return ops.recurrence(frames, self.gru)[:, -1]
