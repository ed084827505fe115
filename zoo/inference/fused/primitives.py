"""The machine's instructions, from tensors of any strides."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor

from zoo.ops.cpu import instructions as code
from zoo.ops.cpu.tiles import PANEL
from zoo.ops.cpu.vector_math import LANES

Offsets = NDArray[np.int64]
OUTSIDE = -1  # an offset that stands for padding, and so for zeros
MOST_ENTRIES = 2**22  # in one instruction's table


class Unsupported(Exception):
    """The step stays with torch."""


def need(condition: Any) -> None:
    if not condition:
        raise Unsupported


@dataclass
class Instruction:
    kind: int
    operation: int
    jobs: int
    # The table's columns: offsets (rows, any) into a tensor's storage, or plain numbers. It writes the first.
    columns: list[tuple[Tensor | None, Offsets]]
    fields: Sequence[int]
    cycles: float  # roughly, which decides how many threads share it
    reach: int = 0  # how far it reads from an offset, which is as many zeros as padding needs


def offsets(x: Tensor) -> Offsets:
    """Of each element."""
    need(x.numel() <= MOST_ENTRIES)
    found = np.full(x.shape, x.storage_offset())
    for places, step in zip(np.indices(x.shape, sparse=True), x.stride(), strict=True):
        found += places * step
    return found


def runs(x: Tensor) -> tuple[Tensor, Offsets]:
    """The column for the runs along its last dimension, which must lie side by side in memory."""
    need(x.shape[-1] == 1 or x.stride(-1) == 1)
    return x, offsets(x[..., 0]).reshape(-1, 1)


def constant(value: Tensor | float, like: Tensor) -> Tensor:
    """With the shape of `like`. A number becomes a run of its own, so that it can be loaded as vectors."""
    if not isinstance(value, Tensor):
        value = torch.full(like.shape[-1:], float(value), dtype=torch.float32, device="cpu")
    return value.expand(like.shape)


def temporary(*shape: int) -> Tensor:
    return torch.empty(shape, dtype=torch.float32, device="cpu")


def mapped(operation: int, out: Tensor, a: Tensor | float, b: Tensor | float = 0) -> list[Instruction]:
    """out = operation(a, b), with broadcasting."""
    if not out.numel():
        return []
    tensors = [out, *(x if isinstance(x, Tensor) else temporary().fill_(x) for x in (a, b))]
    dims = _merged(out.shape, np.array([x.expand(out.shape).stride() for x in tensors], int).T)
    longest = max(range(len(dims)), key=lambda dim: dims[dim][0])
    count, steps = dims.pop(-1 if dims[-1][0] >= 4 else longest)
    starts = np.arange(0, count, code.LONGEST_RUN)
    dims.append((len(starts), steps * code.LONGEST_RUN))
    shape, strides = [size for size, _ in dims], np.array([each for _, each in dims]).T.tolist()
    columns: list[tuple[Tensor | None, Offsets]] = [
        (x, offsets(x.as_strided(shape, own)).reshape(-1, 1)) for x, own in zip(tensors, strides, strict=True)
    ]
    lengths = np.broadcast_to(np.minimum(count - starts, code.LONGEST_RUN), shape).reshape(-1, 1)
    cycles = out.numel() * ((20 if operation > code.LEAKY else 3) / LANES + (steps > 1).sum()) + 10 * len(
        lengths
    )
    return [Instruction(code.MAP, operation, len(lengths), [*columns, (None, lengths)], [0, *steps], cycles)]


def _merged(shape: Sequence[int], strides: Offsets) -> list[tuple[int, Offsets]]:
    """Sizes and strides, from the first tensor's outermost dimension in, with those that can be one as
    one."""
    dims: list[tuple[int, Offsets]] = []
    for size, steps in sorted(zip(shape, strides, strict=True), key=lambda dim: -dim[1][0]):
        if dims and size > 1 and (dims[-1][1] == steps * size).all():
            dims[-1] = (dims[-1][0] * size, steps)
        elif size > 1:
            dims.append((size, steps))
    return dims or [(1, np.ones(3, int))]


def windowed(
    operation: int,
    out: Tensor,
    x: Tensor,
    taps: Offsets,
    weights: Tensor | float = 1,
    bias: Tensor | None = None,
) -> list[Instruction]:
    """The MAX, MIN or weighted sum (ADD) of the runs of `x` at `taps` (rows, taps). `weights` is (taps,
    run)."""
    count, start = out.shape[-1], {code.ADD: 0, code.MAX: -np.inf, code.MIN: np.inf}[operation]
    step = weights.stride(0) if isinstance(weights, Tensor) else 0
    first = constant(weights[0] if isinstance(weights, Tensor) else weights, out)
    columns = [runs(out), runs(constant(start if bias is None else bias, out)), runs(first), (x, taps)]
    cycles = (taps.size + 3 * len(taps)) * -(-count // LANES) * 2
    return [Instruction(code.WINDOW, operation, len(taps), [*columns], [count, step], cycles, count)]


def normed(
    operation: int, out: Tensor, x: Tensor, number: float, *affine: Tensor | float
) -> list[Instruction]:
    """Along the last dimension: a SOFTMAX of x·number, or else a layer norm with that ε."""
    columns = [runs(each) for each in (out, x, *(constant(each, out) for each in (number, *affine)))]
    rows = len(columns[0][1])
    cycles = out.numel() * (20 if operation == code.SOFTMAX else 8) / LANES + 50 * rows
    return [Instruction(code.NORM, operation, rows, [*columns], [out.shape[-1]], cycles)]


def packed(weights: Tensor) -> Tensor:
    """(depth, columns) -> (panels, depth, PANEL), which a product reads straight through."""
    return (
        F.pad(weights, (0, -weights.shape[1] % PANEL)).unflatten(1, (-1, PANEL)).transpose(0, 1).contiguous()
    )


def multiplied(
    out: Tensor,
    a: Tensor,
    taps: Offsets,
    step: int,
    b: Tensor,
    bias: Tensor | None = None,
    *,
    is_packed: bool,
) -> list[Instruction]:
    """out (groups…, rows, columns) = bias + A·B. A row of A is the runs of `a` at its `taps`, by `step`.

    B is (groups…, depth, columns), or else packed, and then all rows are one group.
    """
    count, depth, rows = out.shape[-1], b.shape[-2] // taps.shape[1], len(taps)
    need(taps.size <= MOST_ENTRIES and out.numel() and depth)
    firsts = np.array([b.storage_offset()]) if is_packed else runs(b[..., 0, :])[1].ravel()
    each, panels = rows // len(firsts), -(-count // PANEL)
    columns = [
        runs(out),
        runs(constant(0 if bias is None else bias, out)),
        (b, firsts.repeat(each)[:, None]),
        (a, taps),
    ]
    fields = [count, depth, step, b.stride(-2), b.stride(0) if is_packed else PANEL]
    if each <= 2:
        jobs = rows * -(-panels // code.THIN_PANELS)
        kind, cycles = code.THIN_PRODUCT, jobs * b.shape[-2] * 8
    else:
        # Each group fills its last tile by doing its last row again.
        own = np.arange(each + -each % code.TILE_ROWS).clip(max=each - 1)
        order = (np.arange(0, rows, each)[:, None] + own).ravel()
        columns, jobs = [(x, places[order]) for x, places in columns], len(order) // code.TILE_ROWS * panels
        kind, cycles = code.PRODUCT, jobs * (b.shape[-2] * 6 + 40)
        # The operand that is read again for each tile or panel should be the one that stays in the cache.
        fields.append(not is_packed or b.numel() <= max(2**13, rows * depth))
    return [Instruction(kind, code.COPY, jobs, [*columns], fields, cycles, depth * step)]
