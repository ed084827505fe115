"""The loop over time of an RNN or GRU layer. Each thread takes a few samples through every step."""

from typing import Any

import numpy as np
import torch
from numba import prange
from torch import Tensor
from torch.autograd.function import once_differentiable

from zoo.ops.cpu.activations import sigmoid, tanh
from zoo.ops.cpu.memory import empty
from zoo.ops.cpu.runtime import Array, kernel, launch, serial
from zoo.ops.cpu.tiles import PANEL, TILE, TWO, accumulate
from zoo.ops.cpu.vector_math import LANES, load, registers, store

RNN, GRU = 1, 3  # their numbers of gates
_ONE = np.float32(1)


@serial
def _product(x: Array, weights: Array, in_order: Array, terms: Array, bias: Array, out: Array) -> None:
    """out = x·weights + bias. A last panel of columns overlaps the one before."""
    given, flat, last = x.reshape(-1), weights.reshape(-1), len(x) - 1
    for panel in range(0, len(bias), PANEL):
        column = min(panel, len(bias) - PANEL)
        for top in range(0, len(x), len(TILE) // 2):
            sums = registers(TILE)
            accumulate(sums, TWO, given, top, last, x.shape[1], in_order, flat, column, terms)
            for j in range(len(TILE)):
                place = column + j % 2 * LANES
                store(out, (min(top + j // 2, last), place), sums[j] + load(bias, (place,)))


@serial
def _squash(given: Array, own: Array, out: Array) -> None:
    for n in range(len(out)):
        out[n] = sigmoid(given[n] + own[n])


@serial
def _tanh_of_sum(given: Array, own: Array, out: Array) -> None:
    for n in range(len(out)):
        out[n] = tanh(given[n] + own[n])


@serial
def _step(given: Array, own: Array, state: Array, scratch: Array, kept: Array) -> None:
    """`given` and `own` are the input's and the state's shares of the gates. `kept` is for the way back."""
    size = len(state)
    if len(given) == RNN * size:
        _tanh_of_sum(given, own, state)
    else:
        _squash(given, own, kept[: 2 * size])
        reset, update, new, hidden = kept[:size], kept[size:], kept[2 * size : 3 * size], kept[3 * size :]
        last = own[2 * size :]
        for n in range(size):
            hidden[n] = last[n]
            scratch[n] = reset[n] * last[n]
        _tanh_of_sum(given[2 * size :], scratch, new)
        for n in range(size):
            state[n] = new[n] + update[n] * (state[n] - new[n])


@serial
def _step_back(
    grad: Array, state: Array, previous: Array, kept: Array, carried: Array, d_given: Array, d_own: Array
) -> None:
    """`carried` is the gradient that passes a GRU's weights by."""
    size = len(grad)
    if len(d_own) == RNN * size:
        for n in range(size):
            d_own[n] = grad[n] * (_ONE - state[n] * state[n])
    else:
        reset, update, new, hidden = kept[:size], kept[size:], kept[2 * size :], kept[3 * size :]
        d_update, d_hidden, d_new = d_own[size:], d_own[2 * size :], d_given[2 * size :]
        for n in range(size):
            carried[n] += grad[n]
        for n in range(size):
            d_new[n] = carried[n] * (_ONE - update[n]) * (_ONE - new[n] * new[n])
        for n in range(size):
            d_hidden[n] = d_new[n] * reset[n]
        for n in range(size):
            d_own[n] = d_hidden[n] * hidden[n] * (_ONE - reset[n])
        for n in range(size):
            d_update[n] = carried[n] * (previous[n] - new[n]) * update[n] * (_ONE - update[n])
        for n in range(size):
            carried[n] *= update[n]
        for n in range(2 * size):
            d_given[n] = d_own[n]


@serial
def _forward_some(
    given: Array, weights: Array, bias: Array, backwards: bool, states: Array, previous: Array, kept: Array
) -> None:
    batch, steps, size = states.shape
    state, scratch = np.zeros((batch, size), np.float32), np.zeros((batch, size), np.float32)
    own, in_order = np.empty((batch, len(bias)), np.float32), np.arange(size)
    terms = in_order * len(bias)
    for step in range(steps):
        t = steps - 1 - step if backwards else step
        _product(state, weights, in_order, terms, bias, own)
        for b in range(batch):
            now, before, after = state[b], previous[b, t], states[b, t]
            for n in range(size):
                before[n] = now[n]
            _step(given[b, t], own[b], now, scratch[b], kept[b, t])
            for n in range(size):
                after[n] = now[n]


@serial
def _backward_some(
    d_states: Array, states: Array, previous: Array, kept: Array, weights: Array, backwards: bool,
    d_given: Array, d_own: Array,
) -> None:  # fmt: skip
    (batch, steps, size), gates = states.shape, len(weights)
    grads, carried = np.zeros((batch, size), np.float32), np.zeros((batch, size), np.float32)
    latest, zeros, in_order = (
        np.empty((batch, gates), np.float32),
        np.zeros(size, np.float32),
        np.arange(gates),
    )
    terms = in_order * size
    for step in range(steps):
        t = step if backwards else steps - 1 - step
        for b in range(batch):
            grad, added, own, target = grads[b], d_states[b, t], latest[b], d_own[b, t]
            for n in range(size):
                grad[n] += added[n]
            _step_back(grad, states[b, t], previous[b, t], kept[b, t], carried[b], d_given[b, t], own)
            for n in range(gates):
                target[n] = own[n]
        _product(latest, weights, in_order, terms, zeros, grads)


@kernel
def _forward(
    given: Array,
    weights: Array,
    bias: Array,
    backwards: bool,
    threads: int,
    states: Array,
    previous: Array,
    kept: Array,
) -> None:
    for thread in prange(threads):
        a, b = np.int64(thread) * len(given) // threads, (np.int64(thread) + 1) * len(given) // threads
        _forward_some(given[a:b], weights, bias, backwards, states[a:b], previous[a:b], kept[a:b])


@kernel
def _backward(
    d_states: Array, states: Array, previous: Array, kept: Array, weights: Array, backwards: bool,
    threads: int, d_given: Array, d_own: Array,
) -> None:  # fmt: skip
    for thread in prange(threads):
        a, b = np.int64(thread) * len(states) // threads, (np.int64(thread) + 1) * len(states) // threads
        _backward_some(
            d_states[a:b], states[a:b], previous[a:b], kept[a:b], weights, backwards, d_given[a:b], d_own[a:b]
        )


class Recurrence(torch.autograd.Function):
    """From the input's share of the gates (B, T, gates·H), in torch's order, to the states (B, T, H)."""

    @staticmethod
    def forward(ctx: Any, given: Tensor, weight: Tensor, bias: Tensor, backwards: bool) -> Tensor:
        (batch, steps, gates), size = given.shape, weight.shape[1]
        states, previous = empty(batch, steps, size), empty(batch, steps, size)
        kept = empty(batch, steps, 4 * size if gates == GRU * size else 1)
        launch(
            _forward,
            given,
            weight.T,
            bias,
            backwards,
            min(batch, torch.get_num_threads()),
            states,
            previous,
            kept,
        )
        ctx.save_for_backward(states, previous, kept, weight)
        ctx.backwards = backwards
        return states

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_states: Tensor) -> tuple[Tensor | None, ...]:
        states, previous, kept, weight = ctx.saved_tensors
        (batch, steps, size), gates = states.shape, weight.shape[0]
        d_own = empty(batch, steps, gates)
        d_given = empty(batch, steps, gates) if gates == GRU * size else d_own
        threads = min(batch, torch.get_num_threads())
        launch(_backward, d_states, states, previous, kept, weight, ctx.backwards, threads, d_given, d_own)
        rows = d_own.view(-1, gates)
        return d_given, rows.T @ previous.view(-1, size), rows.sum(0), None
