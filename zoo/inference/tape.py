"""Records one forward pass as steps on fixed tensors, so that it can be run again with no model code.

Views need no step, since their memory never moves. Nor does work on the weights alone.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any

import torch
from torch import Tensor
from torch._ops import OpOverload
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from zoo.ops.dispatch import Binder, kernels_through

MOST_BYTES = 2**30  # every intermediate tensor is kept
_EXITS = (Tensor.numpy, Tensor.tolist, Tensor.data_ptr, Tensor.__array__, Tensor.__dlpack__)
# From an operation, its arguments and its result: that result, laid out in memory as is wanted.
Arrange = Callable[[OpOverload, Any, Any], Any]


class Unrecordable(Exception):
    """The pass might go another way for other inputs."""


@dataclass(eq=False)
class Step:
    """One of torch's operations with the tensors that it made, or a kernel's binder with none."""

    function: Any
    args: Sequence[Any]
    kwargs: dict[str, Any] = field(default_factory=dict)
    results: Sequence[Any] = ()
    changes: set[int] = field(default_factory=set)  # the memory of those arguments that it writes
    unread: set[int] = field(default_factory=set)  # that of those results that no later step reads

    @property
    def reads(self) -> set[int]:
        return memory((self.args, self.kwargs))

    @property
    def writes(self) -> set[int]:
        return memory(self.results) | self.changes

    def bind(self) -> Callable[[], Any]:
        if not isinstance(self.function, OpOverload):
            return self.function(*self.args)
        call = partial(self.function, *self.args, **self.kwargs)
        if not self.results:
            return call
        variant, names = _out_variant(self.function)
        if variant and len(names) == len(self.results) and all(x is not None for x in self.results):
            return partial(variant, *self.args, **self.kwargs, **dict(zip(names, self.results, strict=True)))
        # Attention's unread seed is on the CPU, except in a CUDA graph, which could not copy it there.
        wanted = [x if memory(x) - self.unread else None for x in self.results]
        return lambda: [
            kept.copy_(x) for kept, x in zip(wanted, tree_leaves(call()), strict=True) if kept is not None
        ]


@dataclass
class Tape:
    inputs: dict[str, Tensor]
    steps: list[Step]
    output: Tensor


def memory(tree: Any) -> set[int]:
    """The addresses of the storages behind all tensors in `tree`."""
    return {x.untyped_storage().data_ptr() for x in tree_leaves(tree) if isinstance(x, Tensor)} - {0}


def record(model: Callable[..., Tensor], example: dict[str, Tensor], arrange: Arrange | None = None) -> Tape:
    inputs = {key: x.clone(memory_format=torch.contiguous_format) for key, x in example.items()}
    recorder = _Recorder(memory(inputs), arrange)
    with kernels_through(recorder.kernel), _Guard(recorder), recorder:
        output = model(**inputs)
    needed, steps = memory(output), []
    for step in reversed(recorder.steps):
        checks = not step.writes and step.reads & recorder.varying  # a kernel's test of its indices
        if checks or step.writes & needed & recorder.varying:
            step.unread = memory(step.results) - needed
            needed |= step.reads
            steps.append(step)
    return Tape(inputs, steps[::-1], output)


class _Recorder(TorchDispatchMode):
    def __init__(self, inputs: set[int], arrange: Arrange | None) -> None:
        super().__init__()
        self.arrange = arrange
        self.steps: list[Step] = []
        self.varying, self.made = set(inputs), set(inputs)  # what depends on the inputs; what the pass made
        self.blank: dict[int, Tensor] = {}  # allocated and not yet written
        self.bytes, self.in_kernel = 0, False

    def __torch_dispatch__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        given, result = memory((args, kwargs)), function(*args, **kwargs)
        result = self.arrange(function, args, result) if self.arrange else result
        if given & self.varying and _reads_values(function, args):
            raise Unrecordable(f"the model's course depends on its input's values ({function})")
        fresh = memory(result) - given
        self.made |= fresh
        self.bytes += sum(x.nbytes for x in tree_leaves(result) if memory(x) & fresh)
        if self.bytes > MOST_BYTES:
            raise Unrecordable(f"its tensors take over {MOST_BYTES >> 20} MB")
        named = dict(zip((a.name for a in function._schema.arguments), args, strict=False)) | kwargs
        changes = memory([named.get(a.name) for a in function._schema.arguments if a.is_write])
        if fresh and "empty" in function.__name__:
            self.blank |= dict.fromkeys(fresh, result)
        elif (fresh or changes) and torch.Tag.inplace_view not in function.tags:
            # Aliases, since the model may yet change a tensor's shape in place.
            args, kwargs, results = tree_map_only(Tensor, Tensor.detach, (args, kwargs, tree_leaves(result)))
            self._add(Step(function, args, kwargs, results if fresh else (), changes))
        return result

    def kernel(self, bind: Binder, arguments: Sequence[Any]) -> None:
        self.in_kernel = True
        bind(*arguments)()
        self.in_kernel = False
        self._add(Step(bind, arguments, changes=memory(arguments) & self.blank.keys()))

    def _add(self, step: Step) -> None:
        if step.changes - self.made:
            raise Unrecordable("the model changes its own state as it runs")
        name = getattr(step.function, "__name__", "")
        reads_only_a_shape = name.startswith("new_") or "_like" in name
        if step.reads & self.varying and not reads_only_a_shape:
            self.varying |= step.writes
        for address in step.changes:
            self.blank.pop(address, None)
        self.steps.append(step)


class _Guard(TorchFunctionMode):
    """Work outside torch would be missing from the tape."""

    def __init__(self, recorder: _Recorder) -> None:
        super().__init__()
        self.recorder = recorder

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if function in _EXITS and not self.recorder.in_kernel and memory(args) & self.recorder.varying:
            raise Unrecordable(f"the model works outside torch ({function.__name__})")
        return function(*args, **(kwargs or {}))


def _reads_values(function: OpOverload, args: Any) -> bool:
    if function is torch.ops.aten.index.Tensor:  # only a mask makes its shape depend on values
        return any(x is not None and x.dtype == torch.bool for x in args[1])
    return bool({torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape} & set(function.tags))


@cache
def _out_variant(function: OpOverload) -> tuple[Any, list[str]]:
    """The form of `function` that writes into given tensors, if it has one, and their names."""

    def signature(overload: OpOverload) -> list[tuple[str, str]]:
        return [(a.name, str(a.type)) for a in overload._schema.arguments if not a.is_out]

    packet = function.overloadpacket
    for variant in (getattr(packet, name) for name in packet.overloads()):
        outs = [a for a in variant._schema.arguments if a.is_out]
        if torch.Tag.generated in variant.tags:  # it would only copy, and the unread results too
            continue
        if outs and all(str(a.type) == "Tensor" for a in outs) and signature(variant) == signature(function):
            return variant, [a.name for a in outs]
    return None, []
