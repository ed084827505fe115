"""Finds products and distances that are written element by element, which no single operation shows.

`((x[:, None] - centres) ** 2).sum(2)` is `torch.cdist`, and a scattered sum of products is a sparse product.
The values here are those of torch's trace.
"""

import math
from collections.abc import Iterator
from typing import Any

import torch
from fvcore.nn.jit_handles import get_shape

from zoo.ops.arithmetic import ACCOUNTED_FOR

_PAIRING = {"mul", "sub", "rsub", "add", "div"}
_UNARY = {"pow", "square", "abs", "neg", "exp", "sqrt", "relu", "tanh", "sigmoid", "to", "contiguous"}
# Their output holds no value that their first input lacks.
_REPEATING = {
    "expand",
    "expand_as",
    "broadcast_to",
    "repeat",
    "tile",
    "repeat_interleave",
    "unfold",
    "im2col",
}
_REPEATING |= {"index_select", "index", "gather", "contiguous", "to", "clone"}
_RESHAPING = {"view", "reshape", "unsqueeze", "squeeze", "permute", "transpose", "t", "flatten", "unflatten"}
_RESHAPING |= {"slice", "select", "mT", "numpy_T"}


class HandWritten:
    """The rules for one trace, whose first `samples` inputs are the sample's tensors."""

    def __init__(self, samples: int) -> None:
        self.samples = samples
        self.counted: set[int] = set()
        self.varying: set[int] = set()

    def summed(self, inputs: list[Any], outputs: list[Any]) -> int:
        """Of a sum over values that come from pairing each input value with several others."""
        return self._once(node for node in _elementwise(inputs[0]) if self._multiplies_out(node.inputs()))

    def paired(self, inputs: list[Any], outputs: list[Any]) -> int:
        """Of an operation that pairs its two inputs, and sums."""
        return _broadcast_size(inputs[:2]) if self._multiplies_out(inputs[:2]) else 0

    def scattered(self, inputs: list[Any], outputs: list[Any]) -> int:
        """Of a graph's weighted sum over its edges."""
        source = inputs[3]
        while _name(source.node()) in _RESHAPING:
            source = _first(source)
        return self._once([source.node()] if _name(source.node()) == "mul" else [])

    def _once(self, nodes: Any) -> int:
        node = next(iter(nodes), None)
        if node is None or node.output().unique() in self.counted:
            return 0
        self.counted.add(node.output().unique())
        return _size(node.output())

    def _multiplies_out(self, operands: Any) -> bool:
        """Whether every operand that follows the sample is spread over more values than it holds."""
        tensors = [value for value in operands if _size(value) > 1]
        varying = [value for value in tensors if self._varies(value)]
        spread = all(_distinct(value) < _broadcast_size(tensors) for value in varying)
        return len(tensors) == 2 and bool(varying) and spread

    def _varies(self, value: Any) -> bool:
        if not self.varying:
            graph = value.node().owningBlock()
            self.varying = {each.unique() for each in list(graph.inputs())[: self.samples]}
            for node in graph.nodes():
                if _name(node) != "size" and any(each.unique() in self.varying for each in node.inputs()):
                    self.varying.update(each.unique() for each in node.outputs())
        return value.unique() in self.varying


def _elementwise(value: Any) -> Iterator[Any]:
    """The pairings that lead to `value` with no change in the number of values."""
    waiting, seen, size = [value], set(), _size(value)
    for each in waiting:  # which grows on the way
        name = _name(node := each.node())
        if each.unique() not in seen and _size(each) == size and name in _PAIRING | _UNARY | _RESHAPING:
            seen.add(each.unique())
            waiting += node.inputs()
            if name in _PAIRING and ACCOUNTED_FOR not in node.scopeName():
                yield node


def _distinct(value: Any) -> int:
    size = _size(value)
    while _name(value.node()) in _REPEATING | _RESHAPING:
        size = min(size, _size(value := _first(value)))
    return size


def _broadcast_size(values: list[Any]) -> int:
    return math.prod(torch.broadcast_shapes(*map(get_shape, values)))


def _size(value: Any) -> int:
    return math.prod(get_shape(value) or ())


def _first(value: Any) -> Any:
    return next(value.node().inputs())


def _name(node: Any) -> str:
    return node.kind().removeprefix("aten::").rstrip("_")
