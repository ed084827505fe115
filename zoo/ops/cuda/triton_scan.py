# mypy: allow-untyped-defs
"""The selective scan in Triton.

A program owns a few channels of one sample and walks along it a tile of steps at a time, scanning each
tile in parallel. Only the state at each tile's start is kept; the backward pass recomputes the rest.
"""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

from zoo.ops.cuda.selection import launch

STEPS, CHANNELS = tl.constexpr(16), tl.constexpr(8)  # of a tile, which is (steps, channels, states)
# One binary serves every size, so the one that passed the check is the one that runs.
_kernel = triton.jit(do_not_specialize=["length", "width"])


@triton.jit
def _compose(decay1, state1, decay2, state2):
    return decay1 * decay2, state1 * decay2 + state2


@triton.jit
def _delta(step, inside):
    """softplus(step), and 0 outside the sequence, where a step then changes nothing."""
    small = tl.exp(-tl.abs(step))
    # log(1 + small) alone would lose the digits of a tiny step.
    series = small * (1 - small * (1 / 2 - small * (1 / 3 - small / 4)))
    return tl.where(inside, tl.maximum(step, 0.0) + tl.where(small < 0.03, series, tl.log(1 + small)), 0.0)


@triton.jit
def _row(tile, index):
    return tl.sum(tl.where(tl.arange(0, STEPS)[:, None, None] == index, tile, 0.0), 0)


@triton.jit
def _block(rows, rows_inside, columns, count):
    """The offsets and the mask of rows × columns, in a matrix of `count` columns."""
    return rows[:, None] * count + columns[None, :], rows_inside[:, None] & (columns < count)[None, :]


@triton.jit
def _states(start, x, delta, A, B):
    """A tile's states, and what each step put into its own."""
    drive = (delta * x)[:, :, None] * B[:, None, :]
    decay, state = tl.associative_scan((tl.exp(delta[:, :, None] * A[None]), drive), 0, _compose)
    return state + decay * start[None], drive


@_kernel
def forward_kernel(
    x_at, step_at, A_at, B_at, C_at, D_at, gate_at, starts_at, out_at,
    length, width, N: tl.constexpr, PADDED_N: tl.constexpr,
):  # fmt: skip
    sample = tl.program_id(0).to(tl.int64)
    e, n = tl.program_id(1) * CHANNELS + tl.arange(0, CHANNELS), tl.arange(0, PADDED_N)
    en, en_inside = _block(e, e < width, n, N)
    A, D = tl.load(A_at + en, en_inside, 0.0), tl.load(D_at + e, e < width, 0.0)
    start = tl.zeros((CHANNELS, PADDED_N), tl.float32)
    tiles = tl.cdiv(length, STEPS)
    for tile in range(tiles):
        tl.store(starts_at + (sample * tiles + tile) * width * N + en, start, en_inside)
        t = tile * STEPS + tl.arange(0, STEPS)
        te, te_inside = _block(sample * length + t, t < length, e, width)
        tn, tn_inside = _block(sample * length + t, t < length, n, N)
        x, gate = tl.load(x_at + te, te_inside, 0.0), tl.load(gate_at + te, te_inside, 0.0)
        B, C = tl.load(B_at + tn, tn_inside, 0.0), tl.load(C_at + tn, tn_inside, 0.0)
        state, _ = _states(start, x, _delta(tl.load(step_at + te, te_inside, 0.0), te_inside), A, B)
        y = tl.sum(state * C[:, None, :], 2) + D[None, :] * x
        tl.store(out_at + te, y * gate * tl.sigmoid(gate), te_inside)
        start = _row(state, STEPS - 1)


@_kernel
def backward_kernel(
    x_at, step_at, A_at, B_at, C_at, D_at, gate_at, starts_at, d_out_at,
    d_x_at, d_step_at, d_A_at, d_B_at, d_C_at, d_D_at, d_gate_at,
    length, width, N: tl.constexpr, PADDED_N: tl.constexpr,
):  # fmt: skip
    sample = tl.program_id(0).to(tl.int64)
    e, n = tl.program_id(1) * CHANNELS + tl.arange(0, CHANNELS), tl.arange(0, PADDED_N)
    share = tl.program_id(1).to(tl.int64) * tl.num_programs(0) * length * N  # its own part of d_B and d_C
    en, en_inside = _block(e, e < width, n, N)
    A, D = tl.load(A_at + en, en_inside, 0.0), tl.load(D_at + e, e < width, 0.0)
    d_next = tl.zeros((CHANNELS, PADDED_N), tl.float32)  # of the first state of the tile after this one
    d_A = tl.zeros((CHANNELS, PADDED_N), tl.float32)
    d_D = tl.zeros((CHANNELS,), tl.float32)
    tiles = tl.cdiv(length, STEPS)
    for done in range(tiles):
        tile = tiles - 1 - done
        start = tl.load(starts_at + (sample * tiles + tile) * width * N + en, en_inside, 0.0)
        t = tile * STEPS + tl.arange(0, STEPS)
        te, te_inside = _block(sample * length + t, t < length, e, width)
        tn, tn_inside = _block(sample * length + t, t < length, n, N)
        x, gate = tl.load(x_at + te, te_inside, 0.0), tl.load(gate_at + te, te_inside, 0.0)
        B, C = tl.load(B_at + tn, tn_inside, 0.0), tl.load(C_at + tn, tn_inside, 0.0)
        step, d_out = tl.load(step_at + te, te_inside, 0.0), tl.load(d_out_at + te, te_inside, 0.0)
        delta = _delta(step, te_inside)
        state, drive = _states(start, x, delta, A, B)

        y = tl.sum(state * C[:, None, :], 2) + D[None, :] * x
        opened = tl.sigmoid(gate)
        tl.store(d_gate_at + te, d_out * y * opened * (1 + gate * (1 - opened)), te_inside)
        d_y = d_out * gate * opened

        # The gradient of the states is the same scan, backwards, with each next step's decay.
        next_te, next_inside = _block(sample * length + t + 1, t + 1 < length, e, width)
        next_delta = _delta(tl.load(step_at + next_te, next_inside, 0.0), next_inside)
        terms = (tl.exp(next_delta[:, :, None] * A[None]), d_y[:, :, None] * C[:, None, :])
        decay, d_state = tl.associative_scan(terms, 0, _compose, reverse=True)
        d_state += decay * d_next[None]
        d_next = _row(d_state, 0)

        d_exponent = d_state * (state - drive)
        d_drive = tl.sum(d_state * B[:, None, :], 2)
        d_delta = tl.sum(d_exponent * A[None], 2) + d_drive * x
        tl.store(d_x_at + te, d_drive * delta + d_y * D[None, :], te_inside)
        tl.store(d_step_at + te, d_delta * tl.sigmoid(step), te_inside)
        tl.store(d_B_at + share + tn, tl.sum(d_state * (delta * x)[:, :, None], 1), tn_inside)
        tl.store(d_C_at + share + tn, tl.sum(state * d_y[:, :, None], 1), tn_inside)
        d_A += tl.sum(d_exponent * delta[:, :, None], 0)
        d_D += tl.sum(d_y * x, 0)
    tl.store(d_A_at + sample * width * N + en, d_A, en_inside)
    tl.store(d_D_at + sample * width + e, d_D, e < width)


def _launch(kernel: Any, *tensors: Tensor) -> None:
    (batch, length, width), states = tensors[0].shape, tensors[2].shape[1]
    grid = (batch, triton.cdiv(width, CHANNELS.value))
    launch(kernel[grid], *tensors, length, width, states, triton.next_power_of_2(states))


class Scan(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, *inputs: Tensor) -> Tensor:
        inputs = tuple(t.contiguous() for t in inputs)
        x, _, A = inputs[:3]
        starts = x.new_empty(len(x), triton.cdiv(x.shape[1], STEPS.value), *A.shape)
        out = torch.empty_like(x)
        _launch(forward_kernel, *inputs, starts, out)
        ctx.save_for_backward(*inputs, starts)
        return out

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, d_out: Tensor) -> tuple[Tensor, ...]:
        saved = ctx.saved_tensors
        x, _, A, B, _, D = saved[:6]
        d_x, d_step, d_gate = (torch.empty_like(x) for _ in range(3))
        # Programs write their shares of a sum apart: atomic adds would not repeat from run to run.
        d_A, d_D = x.new_empty(len(x), *A.shape), x.new_empty(len(x), *D.shape)
        d_B, d_C = (x.new_empty(triton.cdiv(x.shape[2], CHANNELS.value), *B.shape) for _ in range(2))
        _launch(backward_kernel, *saved, d_out.contiguous(), d_x, d_step, d_A, d_B, d_C, d_D, d_gate)
        return d_x, d_step, d_A.sum(0), d_B.sum(0), d_C.sum(0), d_D.sum(0), d_gate
