"""Multiply-accumulates of the traced operations that fvcore misses or miscounts.

A rule takes the inputs and outputs of a node in torch's trace.
"""

import math
import string
from collections.abc import Callable
from typing import Any

from fvcore.nn.jit_handles import get_shape

from suite.measure.hand_written import HandWritten

Rule = Callable[[list[Any], list[Any]], float]


def _size(value: Any) -> int:
    return math.prod(get_shape(value))


def _items(value: Any) -> list[Any]:
    return list(value.node().inputs())


def _product(left: int) -> Rule:
    """Each output element sums over the last axis of input number `left`."""
    return lambda inputs, outputs: _size(outputs[0]) * get_shape(inputs[left])[-1]


def _convolution(inputs: list[Any], outputs: list[Any]) -> float:
    return _size(outputs[0]) * math.prod(get_shape(inputs[1])[1:])


def _transposed_convolution(inputs: list[Any], outputs: list[Any]) -> float:
    return _size(inputs[0]) * math.prod(get_shape(inputs[1])[1:])


def _either_convolution(inputs: list[Any], outputs: list[Any]) -> float:
    return (_transposed_convolution if inputs[6].toIValue() else _convolution)(inputs, outputs)


def _attention(inputs: list[Any], outputs: list[Any]) -> float:
    (*queries, value_width), (*_, keys, key_width) = get_shape(outputs[0]), get_shape(inputs[1])
    return math.prod(queries) * keys * (key_width + value_width)


def _recurrence(inputs: list[Any], outputs: list[Any]) -> float:
    """Every weight matrix is applied once a step. A packed sequence has one more input before them."""
    weights = _items(inputs[2 if len(get_shape(inputs[0])) == 3 else 3])
    return math.prod(get_shape(inputs[0])[:-1]) * sum(_size(w) for w in weights if len(get_shape(w)) == 2)


def _cell(inputs: list[Any], outputs: list[Any]) -> float:
    return math.prod(get_shape(inputs[0])[:-1]) * (_size(inputs[2]) + _size(inputs[3]))


def _einsum(inputs: list[Any], outputs: list[Any]) -> float:
    """Operands are contracted from left to right, whatever order the installed libraries would pick."""
    terms, _, result = inputs[0].toIValue().replace(" ", "").partition("->")
    sizes: dict[str, int] = {}
    operands = []
    for term, operand in zip(terms.split(","), _items(inputs[1]), strict=True):
        shape = get_shape(operand)
        term = term.replace("...", string.digits[: len(shape) - len(term) + 3][::-1])
        sizes |= {axis: max(size, sizes.get(axis, 1)) for axis, size in zip(term, shape, strict=True)}
        operands.append(set(term))
    kept = set(result or (axis for axis in sizes if terms.count(axis) == 1)) | set(string.digits)
    held, total = operands[0], 0
    for place, operand in enumerate(operands[1:], 2):
        total += math.prod(sizes[axis] for axis in held | operand)
        held = (held | operand) & kept.union(*operands[place:])
    return total


def _tensordot(inputs: list[Any], outputs: list[Any]) -> float:
    return math.sqrt(_size(inputs[0]) * _size(inputs[1]) * _size(outputs[0]))  # mk · kn · mn = (mkn)²


def _fft(axes: int | None, real: bool) -> Rule:
    """Radix 2: n/2·log₂n butterflies of four real products, and half of that for a real signal."""

    def rule(inputs: list[Any], outputs: list[Any]) -> float:
        before, after = get_shape(inputs[0]), get_shape(outputs[0])
        along = _constant(inputs[2])
        along = range(len(after)) if along is None else [along] if axes == 1 else along
        shape = list(after)
        if real and outputs[0].type().dtype().is_complex:  # only half of the last axis comes out
            given = _constant(inputs[1])
            shape[along[-1]] = before[along[-1]] if given is None else given if axes == 1 else given[-1]
        return (1 if real else 2) * math.prod(shape) * sum(math.log2(shape[axis]) for axis in along)

    return rule


def _stft(inputs: list[Any], outputs: list[Any]) -> float:
    window, shape = _constant(inputs[1]), get_shape(outputs[0])
    frames = shape[-1 if outputs[0].type().dtype().is_complex else -2] * math.prod(get_shape(inputs[0])[:-1])
    return frames * window * math.log2(window)


def _constant(value: Any) -> Any:
    """A traced argument's value. One that was worked out from a tensor's shape reads as None."""
    if value.node().kind() == "prim::ListConstruct":
        items = [item.toIValue() for item in _items(value)]
        return None if None in items else items
    return value.toIValue()


def _named(kind: str, rule: Rule, *operations: str) -> dict[str, tuple[str, Rule]]:
    return {f"aten::{operation}": (kind, rule) for operation in operations}


def rules_for(samples: int) -> dict[str, tuple[str, Rule]]:
    """By operation, its kind and its rule, for one trace of a call with `samples` tensors."""
    found = HandWritten(samples)
    return {
        **_RULES,
        **_named("elementwise", found.summed, "sum", "mean", "norm", "linalg_norm", "linalg_vector_norm"),
        **_named("elementwise", found.paired, "cosine_similarity", "pairwise_distance", "linalg_vecdot"),
        **_named("elementwise", found.scattered, "scatter_add", "scatter_add_", "index_add", "index_add_"),
    }


_RULES: dict[str, tuple[str, Rule]] = {
    **_named("linear", _product(0), "linear"),
    **_named("linear", lambda i, o: _size(o[0]) * math.prod(get_shape(i[2])[1:]), "bilinear"),
    **_named("matmul", _product(0), "matmul", "mm", "bmm", "mv", "dot", "vdot", "inner", "linalg_matmul"),
    **_named("matmul", _product(1), "addmm", "addmv", "baddbmm", "addmm_", "baddbmm_"),
    **_named("matmul", lambda i, o: _size(i[1]) * get_shape(i[2])[-1], "addbmm"),
    **_named("matmul", lambda i, o: _size(o[0]), "outer", "ger"),
    **_named("matmul", _einsum, "einsum"),
    **_named("matmul", _tensordot, "tensordot"),
    **_named("distance", _product(0), "cdist"),
    **_named("conv", _either_convolution, "_convolution", "convolution"),
    **_named("conv", _convolution, "_convolution_mode", "conv1d", "conv2d", "conv3d"),
    **_named("conv", _transposed_convolution, "conv_transpose1d", "conv_transpose2d", "conv_transpose3d"),
    **_named("attention", _attention, "scaled_dot_product_attention"),
    **_named("recurrence", _recurrence, "lstm", "gru", "rnn_tanh", "rnn_relu"),
    **_named("recurrence", _cell, "lstm_cell", "gru_cell", "rnn_tanh_cell", "rnn_relu_cell"),
    **_named("fft", _fft(1, real=False), "fft_fft", "fft_ifft"),
    **_named("fft", _fft(1, real=True), "fft_rfft", "fft_irfft"),
    **_named("fft", _fft(None, real=False), "fft_fft2", "fft_ifft2", "fft_fftn", "fft_ifftn"),
    **_named("fft", _fft(None, real=True), "fft_rfft2", "fft_irfft2", "fft_rfftn", "fft_irfftn"),
    **_named("fft", _stft, "stft"),
}
