"""Recurrent layers."""

import torch
from torch import Tensor, nn

from zoo.ops.dispatch import WIDEST_VECTOR, tunable, use_numba
from zoo.ops.linear import linear

_MOST_WEIGHTS = 2**18  # beyond it they leave the cache, and each thread would fetch them all at every step


def recurrence(x: Tensor, layer: nn.RNN | nn.LSTM | nn.GRU) -> Tensor:
    """`layer(x)[0]`: the last layer's states for (B, T, C), from a state of zeros."""
    usual = layer.batch_first and layer.bias and not layer.dropout and not layer.proj_size
    if not (
        tunable(x)
        and usual
        and layer.mode in ("RNN_TANH", "GRU")  # torch runs an LSTM as one kernel already
        and x.dim() == 3
        and x.shape[2] == layer.input_size
        and layer.hidden_size >= 2 * WIDEST_VECTOR
        and (first := layer.all_weights[0][1]).numel() <= _MOST_WEIGHTS  # type: ignore[call-overload]
        and first.dtype == x.dtype
        and use_numba("recurrence", x)
    ):
        return layer(x)[0]
    from zoo.ops.cpu.recurrence import Recurrence

    weights = iter(layer.all_weights)
    for _ in range(layer.num_layers):
        ways = [
            Recurrence.apply(linear(x, w_input, b_input), w_state, b_state, backwards)
            for backwards, (w_input, w_state, b_input, b_state) in zip(
                (False, True)[: 1 + layer.bidirectional], weights, strict=False
            )
        ]
        x = ways[0] if len(ways) == 1 else torch.cat(ways, 2)
    return x
