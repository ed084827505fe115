"""The selective scan, with its softplus and gate fused in, vectorised along the channels.

A job is `_CHANNELS` channels of one sample and shares no output with another, so results do not depend
on the threads. Only the state at every `_STEPS`-th step is kept: the backward pass recomputes the rest.
"""

from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from numba import prange
from torch import Tensor

from zoo.ops.cpu.memory import empty
from zoo.ops.cpu.runtime import Array, kernel, launch, serial
from zoo.ops.cpu.vector_math import LANES, exp, lane_sum, load, maximum, minimum, splat, store

_CHANNELS, _STEPS = 64, 16


def scan(x: Tensor, step: Tensor, A: Tensor, B: Tensor, C: Tensor, D: Tensor, gate: Tensor) -> Tensor:
    width, A = x.shape[2], A.T  # channels last here too
    if width % LANES:
        x, step, A, D, gate = (F.pad(t, (0, -width % LANES)) for t in (x, step, A, D, gate))
    out = _Scan.apply(*(t.contiguous() for t in (x, step, A, B, C, D, gate)))
    return out[..., :width] if width % LANES else out


class _Scan(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, *inputs: Tensor) -> Tensor:
        x, _, A = inputs[:3]
        starts, out = x.new_empty(len(x), -(-x.shape[1] // _STEPS), *A.shape), empty(*x.shape)
        launch(_forward, *inputs, starts, out)
        ctx.save_for_backward(*inputs, starts)
        return out

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, d_out: Tensor) -> tuple[Tensor, ...]:
        saved = ctx.saved_tensors
        x, _, A, B, _, D = saved[:6]
        d_x, d_step, d_gate = (empty(*x.shape) for _ in range(3))
        d_A, d_D = x.new_zeros(len(x), *A.shape), x.new_zeros(len(x), *D.shape)
        d_B, d_C = (x.new_empty(-(-x.shape[2] // _CHANNELS), *B.shape) for _ in range(2))
        launch(_backward, *saved, d_out, d_x, d_step, d_A, d_B, d_C, d_D, d_gate)
        # NumPy adds the jobs' shares in one order, whatever the threads.
        d_A, d_B, d_C, d_D = (torch.from_numpy(t.numpy().sum(0)) for t in (d_A, d_B, d_C, d_D))
        return d_x, d_step, d_A, d_B, d_C, d_D, d_gate


@serial
def _sigmoid(x: Any) -> Any:
    return 1 / (1 + exp(0 - x))


@serial
def _softplus(x: Any) -> Any:
    # log(1 + u) = 2·atanh(u / (2 + u)), whose series is short for u ≤ 1 and keeps a tiny u's digits.
    u = exp(minimum(x, 0 - x))
    z = u / (2 + u)
    s = z * z
    series = 2 + s * (2 / 3 + s * (2 / 5 + s * (2 / 7 + s * (2 / 9 + s * (2 / 11 + s * (2 / 13))))))
    return maximum(x, 0) + z * series


@kernel
def _forward(
    x: Array, step: Array, A: Array, B: Array, C: Array, D: Array, gate: Array, starts: Array, out: Array
) -> None:
    batch, length, width = x.shape
    tiles = -(-width // _CHANNELS)
    for job in prange(batch * tiles):
        b, low = np.int64(job) // tiles, np.int64(job) % tiles * _CHANNELS
        states = np.empty((len(A), _CHANNELS), np.float32)
        for t in range(length):
            for e in range(low, min(low + _CHANNELS, width), LANES):
                if t % _STEPS == 0:
                    for n in range(len(A)):
                        if t == 0:
                            store(states, (n, e - low), splat(0))
                        store(starts, (b, t // _STEPS, n, e), load(states, (n, e - low)))
                at = (b, t, e)
                delta = _softplus(load(step, at))
                drive, y = delta * load(x, at), load(D, (e,)) * load(x, at)
                for n in range(len(A)):
                    state = exp(delta * load(A, (n, e))) * load(states, (n, e - low)) + drive * B[b, t, n]
                    store(states, (n, e - low), state)
                    y += state * C[b, t, n]
                store(out, at, y * load(gate, at) * _sigmoid(load(gate, at)))


@kernel
def _backward(
    x: Array, step: Array, A: Array, B: Array, C: Array, D: Array, gate: Array, starts: Array, d_out: Array,
    d_x: Array, d_step: Array, d_A: Array, d_B: Array, d_C: Array, d_D: Array, d_gate: Array,
) -> None:  # fmt: skip
    tiles = len(d_B)
    for job in prange(len(x) * tiles):
        b, tile = np.int64(job) // tiles, np.int64(job) % tiles
        _backward_job(
            x[b], step[b], A, B[b], C[b], D, gate[b], starts[b], d_out[b],
            d_x[b], d_step[b], d_A[b], d_B[tile, b], d_C[tile, b], d_D[b], d_gate[b], tile * _CHANNELS,
        )  # fmt: skip


@serial
def _backward_job(
    x: Array, step: Array, A: Array, B: Array, C: Array, D: Array, gate: Array, starts: Array, d_out: Array,
    d_x: Array, d_step: Array, d_A: Array, d_B: Array, d_C: Array, d_D: Array, d_gate: Array, low: int,
) -> None:  # fmt: skip
    length, width = x.shape
    size = len(A)
    d_states = np.zeros((size, _CHANNELS), np.float32)  # what later steps send back
    states = np.empty((_STEPS + 1, size, LANES), np.float32)  # before each step
    decays = np.empty((_STEPS, size, LANES), np.float32)
    deltas, d_ys = np.empty((_STEPS, LANES), np.float32), np.empty((_STEPS, LANES), np.float32)
    d_BC = np.zeros((_STEPS, size, 2, LANES), np.float32)  # summed over lanes once, after the last vector
    for first in range((length - 1) // _STEPS * _STEPS, -1, -_STEPS):
        count = min(_STEPS, length - first)
        for e in range(low, min(low + _CHANNELS, width), LANES):
            for n in range(size):
                store(states, (0, n, 0), load(starts, (first // _STEPS, n, e)))
            for i in range(count):  # the forward pass again
                t, at = first + i, (first + i, e)
                delta, z = _softplus(load(step, at)), load(gate, at)
                opened = _sigmoid(z)
                d_y = load(d_out, at) * z * opened
                drive, y = delta * load(x, at), load(D, (e,)) * load(x, at)
                for n in range(size):
                    decay = exp(delta * load(A, (n, e)))
                    state = decay * load(states, (i, n, 0)) + drive * B[t, n]
                    store(decays, (i, n, 0), decay)
                    store(states, (i + 1, n, 0), state)
                    store(d_BC, (i, n, 1, 0), load(d_BC, (i, n, 1, 0)) + d_y * state)
                    y += state * C[t, n]
                store(d_gate, at, load(d_out, at) * y * opened * (1 + z * (1 - opened)))
                store(d_D, (e,), load(d_D, (e,)) + d_y * load(x, at))
                store(deltas, (i, 0), delta)
                store(d_ys, (i, 0), d_y)
            for i in range(count - 1, -1, -1):
                t, at = first + i, (first + i, e)
                delta, d_y = load(deltas, (i, 0)), load(d_ys, (i, 0))
                drive, d_drive, d_delta = delta * load(x, at), splat(0), splat(0)
                for n in range(size):
                    d_state = load(d_states, (n, e - low)) + d_y * C[t, n]
                    d_before = d_state * load(decays, (i, n, 0))
                    d_exponent = d_before * load(states, (i, n, 0))
                    d_drive += d_state * B[t, n]
                    d_delta += d_exponent * load(A, (n, e))
                    store(d_states, (n, e - low), d_before)
                    store(d_A, (n, e), load(d_A, (n, e)) + d_exponent * delta)
                    store(d_BC, (i, n, 0, 0), load(d_BC, (i, n, 0, 0)) + d_state * drive)
                store(d_x, at, d_drive * delta + d_y * load(D, (e,)))
                store(d_step, at, (d_delta + d_drive * load(x, at)) * _sigmoid(load(step, at)))
        for i in range(count):
            for n in range(size):
                d_B[first + i, n] = lane_sum(load(d_BC, (i, n, 0, 0)))
                d_C[first + i, n] = lane_sum(load(d_BC, (i, n, 1, 0)))
        d_BC.fill(0)
