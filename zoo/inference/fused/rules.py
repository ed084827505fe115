"""Torch's operations as instructions. A rule takes the result, and then the operation's own arguments."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from torch import Tensor
from torch._ops import OpOverload
from torch.utils._pytree import tree_leaves

from zoo.inference.fused.primitives import (
    MOST_ENTRIES,
    OUTSIDE,
    Instruction,
    Offsets,
    Unsupported,
    mapped,
    multiplied,
    need,
    normed,
    offsets,
    packed,
    temporary,
    windowed,
)
from zoo.inference.tape import Step, memory
from zoo.ops.cpu import instructions as code

Lines = list[Instruction]
_MOST_SCORES = 2**20  # of attention, which torch's kernel would not keep


class Rules:
    """`varying` is the memory that changes from one pass to the next. All else is weights."""

    def __init__(self, varying: set[int]) -> None:
        self.varying = varying
        self.packs: dict[Any, Tensor] = {}  # a recurrent layer uses its weights at every step

    def lower(self, step: Step) -> Lines | None:
        if not isinstance(step.function, OpOverload):
            return None
        name = step.function.overloadpacket.__name__.strip("_")
        rule = _ELEMENTWISE.get(name) or getattr(self, f"_{name}", None)
        out, *others = step.results or step.args[:1]
        given: list[Any] = [
            x for x in tree_leaves((step.args, step.kwargs)) if isinstance(x, Tensor | complex)
        ]
        if (
            not rule
            or "out" in step.kwargs
            or memory(others) - step.unread
            or not all(isinstance(x, Tensor) and x.dtype in (torch.float32, torch.bool) for x in given)
            or out.dtype != (torch.bool if name in _COMPARISONS else torch.float32)
            or not all(x.numel() and not x.is_neg() for x in (out, *given))
        ):
            return None
        try:
            return rule(out, *step.args, **step.kwargs)
        except (Unsupported, TypeError):  # the second is an overload with other arguments
            return None

    def _packed(self, weights: Tensor) -> Tensor:
        key = (weights.data_ptr(), weights.shape, weights.stride())
        if key not in self.packs:
            self.packs[key] = packed(weights)
        return self.packs[key]

    def _mm(self, out: Tensor, a: Tensor, b: Tensor, bias: Tensor | None = None) -> Lines:
        product = partial(multiplied, out, a, offsets(a[..., 0]).reshape(-1, 1), a.stride(-1), bias=bias)
        if b.dim() == 2 and not memory(b) & self.varying:
            return product(self._packed(b), is_packed=True)
        rows = b if b.stride(-1) == 1 else temporary(*b.shape)
        return ([] if rows is b else mapped(code.COPY, rows, b)) + product(rows, is_packed=False)

    _bmm = _mm

    def _addmm(self, out: Tensor, bias: Tensor, a: Tensor, b: Tensor) -> Lines:
        need(memory(out) != memory(bias))  # a tile may do a row twice
        return self._mm(out, a, b, bias)

    def _convolution(
        self, out: Tensor, x: Tensor, weight: Tensor, bias: Tensor | None,
        stride: Any, padding: Any, dilation: Any, transposed: bool, _: Any, groups: int,
    ) -> Lines:  # fmt: skip
        need(not transposed and not memory(weight) & self.varying)
        depthwise = 1 < groups == x.shape[1] == out.shape[1]
        lines, x = self._with_channels_last(x) if depthwise else ([], x)
        taps = _windows(out, x, weight.shape[2:], stride, padding, dilation)
        out, weight = out.movedim(1, -1), weight.flatten(2).permute(2, 1, 0)  # (taps, inputs, outputs)
        if depthwise:
            return lines + windowed(code.ADD, out, x, taps, weight[:, 0].contiguous(), bias)
        need(groups <= 8)
        width = weight.shape[1] * x.stride(1)
        for n, (own, weights) in enumerate(zip(out.chunk(groups, -1), weight.chunk(groups, -1), strict=True)):
            places = np.where(taps == OUTSIDE, OUTSIDE, taps + n * width)
            added = None if bias is None else bias.chunk(groups)[n]
            lines += multiplied(
                own, x, places, x.stride(1), packed(weights.flatten(0, 1)), added, is_packed=True
            )
        return lines

    def _with_channels_last(self, x: Tensor) -> tuple[Lines, Tensor]:
        if x.shape[1] == 1 or x.stride(1) == 1:
            return [], x
        copy = temporary(*x.movedim(1, -1).shape).movedim(-1, 1)
        return mapped(code.COPY, copy, x), copy

    def _max_pool2d_with_indices(
        self, out: Tensor, x: Tensor, size: Any, stride: Any = (), padding: Any = (0,), dilation: Any = (1,),
        ceil_mode: bool = False,
    ) -> Lines:  # fmt: skip
        need(x.dim() == 4 and (x.shape[1] == 1 or x.stride(1) == 1))
        taps = _windows(out, x, size, stride or size, padding, dilation)
        need((taps.max(1) != OUTSIDE).all())
        return windowed(
            code.MAX, out.movedim(1, -1), x, np.where(taps == OUTSIDE, taps.max(1, keepdims=True), taps)
        )

    def _avg_pool2d(
        self, out: Tensor, x: Tensor, size: Any, stride: Any = (), padding: Any = (0,),
        ceil_mode: bool = False, count_include_pad: bool = True,
    ) -> Lines:  # fmt: skip
        need(x.dim() == 4 and (x.shape[1] == 1 or x.stride(1) == 1))
        taps = _windows(out, x, size, stride or size, padding, (1,))
        shares = torch.nn.functional.avg_pool2d(
            torch.ones(1, *x.shape[2:], dtype=x.dtype), size, stride, padding, ceil_mode, count_include_pad
        )
        shares = shares / torch.from_numpy((taps != OUTSIDE).sum(1)).view(len(out), *out.shape[2:])
        return windowed(code.ADD, out.movedim(1, -1), x, taps) + mapped(
            code.MULTIPLY, out, out, shares[:, None]
        )

    def _reduced(self, operation: int, out: Tensor, x: Tensor, dims: Any, mean: bool = False) -> Lines:
        need(x.dim())
        dims = sorted(
            {dim % x.dim() for dim in ([dims] if isinstance(dims, int) else dims or range(x.dim()))}
        )
        x = x.movedim(dims, list(range(-len(dims), 0)))
        kept = x.shape[: -len(dims)]
        out = out.view(kept)
        along = [dim for dim, size in enumerate(kept) if size > 1 and x.stride(dim) == out.stride(dim) == 1]
        out, x = (out.movedim(along[0], -1), x.select(along[0], 0)) if along else (out[..., None], x)
        taps = offsets(x).reshape(out.numel() // out.shape[-1], -1)
        return windowed(operation, out, x, taps, 1 / taps.shape[1] if mean else 1)

    def _sum(self, out: Tensor, x: Tensor, dims: Any = None, keepdim: bool = False) -> Lines:
        return self._reduced(code.ADD, out, x, dims)

    def _mean(self, out: Tensor, x: Tensor, dims: Any = None, keepdim: bool = False) -> Lines:
        return self._reduced(code.ADD, out, x, dims, mean=True)

    def _amax(self, out: Tensor, x: Tensor, dims: Any = None, keepdim: bool = False) -> Lines:
        need(not isinstance(dims, Tensor))
        return self._reduced(code.MAX, out, x, dims)

    def _amin(self, out: Tensor, x: Tensor, dims: Any = None, keepdim: bool = False) -> Lines:
        need(not isinstance(dims, Tensor))
        return self._reduced(code.MIN, out, x, dims)

    _max, _min = _amax, _amin

    def _linalg_vector_norm(
        self, out: Tensor, x: Tensor, order: float = 2, dims: Any = None, keepdim: bool = False
    ) -> Lines:
        need(order == 2)
        squares = torch.empty_like(x)
        return (
            mapped(code.MULTIPLY, squares, x, x) + self._sum(out, squares, dims) + mapped(code.SQRT, out, out)
        )

    def _softmax(self, out: Tensor, x: Tensor, dim: int, _: bool) -> Lines:
        return normed(code.SOFTMAX, out.movedim(dim, -1), x.movedim(dim, -1), 1)

    def _native_layer_norm(
        self, out: Tensor, x: Tensor, shape: Any, weight: Any, bias: Any, eps: float
    ) -> Lines:
        need(len(shape) == 1)
        lines, x = ([], x) if x.stride(-1) == 1 else (mapped(code.COPY, out, x), out)
        return lines + normed(
            code.COPY, out, x, eps, 1 if weight is None else weight, 0 if bias is None else bias
        )

    def _scaled_dot_product_flash_attention_for_cpu(
        self, out: Tensor, q: Tensor, k: Tensor, v: Tensor, *, scale: float | None = None
    ) -> Lines:
        scale, shape = q.shape[-1] ** -0.5 if scale is None else scale, (*q.shape[:-1], k.shape[-2])
        need(scale > 0 and math.prod(shape) <= _MOST_SCORES and q.shape[:2] == k.shape[:2])
        scores = temporary(*shape)
        return (
            self._mm(scores, q, k.mT) + normed(code.SOFTMAX, scores, scores, scale) + self._mm(out, scores, v)
        )

    def _mkldnn_rnn_layer(
        self, out: Tensor, x: Tensor, w_input: Tensor, w_state: Tensor, b_input: Tensor, b_state: Tensor,
        state: Tensor, cell: Tensor, backwards: bool, _: Any, mode: int, width: int, layers: int,
        has_biases: bool, *unused: Any,
    ) -> Lines:  # fmt: skip
        """An LSTM of (T, B, C)."""
        need(mode == 2 and has_biases and not memory((w_input, w_state, b_input, b_state)) & self.varying)
        driven, gates, kept = (
            temporary(*shape) for shape in ((*x.shape[:2], 4 * width), (len(cell), 4 * width), cell.shape)
        )
        lines = self._mm(driven, x, w_input.T, b_input + b_state) + mapped(code.COPY, kept, cell)
        enter, forget, new, leave = gates.chunk(4, 1)
        for t in range(len(x))[:: -1 if backwards else 1]:
            lines += self._mm(gates, state, w_state.T, driven[t])
            each: list[tuple[Any, ...]] = [
                (code.SIGMOID, gates[:, : 2 * width], gates[:, : 2 * width]),
                (code.TANH, new, new),
                (code.SIGMOID, leave, leave),
                (code.MULTIPLY, new, new, enter),
                (code.MULTIPLY, kept, kept, forget),
                (code.ADD, kept, kept, new),
                (code.TANH, new, kept),
                (code.MULTIPLY, state := out[t], new, leave),
            ]
            lines += [line for arguments in each for line in mapped(*arguments)]
        return lines


def _windows(out: Tensor, x: Tensor, size: Any, *geometry: Sequence[int]) -> Offsets:
    """For each place of `out`, the offsets in `x`'s first channel of the taps of its window."""
    cells = np.array(out.shape[2:])
    size, stride, padding, dilation = (np.broadcast_to(each, cells.shape) for each in (size, *geometry))
    need(out[:, 0].numel() * np.prod(size) <= MOST_ENTRIES)
    span = (np.array(size) - 1) * dilation + 1
    after = ((cells - 1) * stride + span - padding - x.shape[2:]).clip(0)
    padded = np.pad(offsets(x[:, 0]), [(0, 0), *zip(padding, after, strict=True)], constant_values=OUTSIDE)
    windows = sliding_window_view(padded, tuple(span), tuple(range(1, padded.ndim)))
    places = (slice(0, count * step, step) for count, step in zip(cells, stride, strict=True))
    return windows[:, *places, *(slice(None, None, step) for step in dilation)].reshape(-1, np.prod(size))


def _with_one(operation: int) -> Callable[..., Lines]:
    return lambda out, x: mapped(operation, out, x)


def _with_two(operation: int) -> Callable[..., Lines]:
    return lambda out, a, b: mapped(operation, out, a, b)


def _gelu(out: Tensor, x: Tensor, approximate: str = "none") -> Lines:
    need(approximate == "none")
    return mapped(code.GELU, out, x)


def _glu(out: Tensor, x: Tensor, dim: int = -1) -> Lines:
    value, gate = x.chunk(2, dim)
    return mapped(code.SIGMOID, out, gate) + mapped(code.MULTIPLY, out, out, value)


def _addcmul(out: Tensor, added: Tensor, a: Tensor, b: Tensor) -> Lines:
    product = torch.empty_like(out)
    return mapped(code.MULTIPLY, product, a, b) + mapped(code.ADD, out, product, added)


def _cat(out: Tensor, parts: list[Tensor], dim: int = 0) -> Lines:
    places = out.split([x.shape[dim] for x in parts], dim)
    return [line for place, x in zip(places, parts, strict=True) for line in mapped(code.COPY, place, x)]


def _pad(out: Tensor, x: Tensor, widths: list[int], value: float = 0) -> Lines:
    need(min(widths, default=0) >= 0)
    lines = []
    for dim, (before, after) in enumerate(zip(widths[::2], widths[1::2], strict=True), 1):
        ahead, out, behind = out.split([before, x.shape[-dim], after], -dim)
        lines += mapped(code.COPY, ahead, value) + mapped(code.COPY, behind, value)
    return lines + mapped(code.COPY, out, x)


_COMPARISONS = {
    "gt": _with_two(code.GREATER),
    "lt": lambda out, a, b: mapped(code.GREATER, out, b, a),
    "eq": _with_two(code.EQUAL),
}
_ELEMENTWISE: dict[str, Callable[..., Lines]] = {
    **{
        name: _with_one(getattr(code, name.upper()))
        for name in ("sigmoid", "tanh", "silu", "abs", "sign", "sqrt", "log1p")
    },
    **_COMPARISONS,
    "add": _with_two(code.ADD),
    "sub": _with_two(code.SUBTRACT),
    "rsub": lambda out, a, b: mapped(code.SUBTRACT, out, b, a),
    "mul": _with_two(code.MULTIPLY),
    "neg": lambda out, x: mapped(code.MULTIPLY, out, x, -1),
    "div": _with_two(code.DIVIDE),
    "maximum": _with_two(code.MAX),
    "minimum": _with_two(code.MIN),
    "clamp_min": _with_two(code.MAX),
    "clamp_max": _with_two(code.MIN),
    "relu": lambda out, x: mapped(code.MAX, out, x, 0),
    "leaky_relu": lambda out, x, slope=0.01: mapped(code.LEAKY if slope else code.MAX, out, x, slope),
    "gelu": _gelu,
    "glu": _glu,
    "addcmul": _addcmul,
    "clone": lambda out, x, memory_format=None: mapped(code.COPY, out, x),
    "copy": lambda out, _, x, non_blocking=False: mapped(code.COPY, out, x),
    "cat": _cat,
    "stack": lambda out, parts, dim=0: _cat(out, [x.unsqueeze(dim) for x in parts], dim),
    "constant_pad_nd": _pad,
}
