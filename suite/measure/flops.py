"""Counts a forward pass's multiply-accumulates with fvcore, on the CPU and in the ops' plain forms.

Counted: products, convolutions, attention, recurrences, FFTs, distances and what ops declare.
Not counted: norms, activations, pooling and other work that is linear in a tensor's size.
"""

import re
import warnings
from collections import Counter
from dataclasses import dataclass
from typing import Any

import torch
from fvcore.nn.jit_analysis import JitModelAnalysis
from torch import Tensor, nn

from suite.measure.mac_rules import Rule, rules_for
from zoo import ops
from zoo.ops.arithmetic import ACCOUNTED_FOR, declarations

# Light operations that torch does not tag as pointwise, as reductions or as views.
_LIGHT = re.compile(
    r"""
    \w*norm | \w*pool\w* | \w*softmax | \w*dropout | \w*pad\w* | upsample\w+ | grid_sampler | \w*shuffle
    | \w*(elu|glu|relu6?|softplus|softshrink|hardshrink|hardswish|hardsigmoid|hardtanh|mish|log_sigmoid)
    | (new_)?(empty|zeros|ones|full|rand|randn|randint)(_like)? | arange | linspace | eye | \w+_window
    | randperm | \w*(cat|concat|stack|split|chunk|tile|repeat)\w* | roll | flip | rot90 | \w*fftshift
    | fft_r?fftfreq | meshgrid | index\w* | gather | scatter\w* | embedding(_bag)? | take\w* | masked_\w+
    | one_hot | tri[lu] | diag\w* | (arg)?sort | topk | kthvalue | (nan)?median | (nan)?quantile | cum\w+
    | logcumsumexp | diff | bucketize | searchsorted | nonzero | _?unique\w* | bincount | where
    | cosine_similarity | (linalg_)?cross | linalg_vecdot | im2col | col2im | complex | polar | angle
    | real | imag | \w*conj\w* | (floor|true)_divide | rsub | square | copy | fill | zero | type_as | to
    | _to_copy | contiguous | clone | size | numel | len | item | \w+Implicit | Int | Bool | Float
    | lift_fresh | broadcast\w+ | _pack_padded_sequence | __\w+ | (linalg_)?vector_norm
    """,
    re.VERBOSE,
)


@dataclass(frozen=True)
class Macs:
    """`by_op` sums to the textbook count. `uncounted` names what may be heavy and is in neither count."""

    textbook: int
    executed: int
    by_op: dict[str, int]
    uncounted: list[str]


def count_macs(module: nn.Module, *inputs: Tensor, **named: Tensor) -> Macs:
    """The count for one call of `module`, which must be on the CPU, in evaluation mode."""
    analysis = JitModelAnalysis(_Call(module.eval(), len(inputs), list(named)), (*inputs, *named.values()))
    rules = rules_for(len(inputs) + len(named))
    analysis.set_op_handle(**{name: _handle(name, *rule) for name, rule in rules.items()})
    analysis.unsupported_ops_warnings(False).uncalled_modules_warnings(False).tracer_warnings("all")
    fast_path = torch.backends.mha.get_fastpath_enabled()
    torch.backends.mha.set_fastpath_enabled(False)  # it would hide a whole layer in one operation
    try:
        with (
            torch.no_grad(),
            ops.plain(),
            declarations() as declared,
            warnings.catch_warnings(record=True) as caught,
        ):
            warnings.simplefilter("always", torch.jit.TracerWarning)
            traced = analysis.by_operator()
    finally:
        torch.backends.mha.set_fastpath_enabled(fast_path)
    uncounted = {name.removeprefix("?") for name in traced if name.startswith("?")}
    uncounted |= {name for name in analysis.unsupported_ops() if not _is_light(name)}
    if any(re.search("to a (NumPy array|Python list)", str(warning.message)) for warning in caught):
        uncounted.add("work outside torch")
    by_op = Counter({name: round(count) for name, count in traced.items() if not name.startswith("?")})
    executed = by_op.total() + sum(item.executed for item in declared)
    for item in declared:
        by_op[item.op] += item.macs
    # Declaring MACs under a kernel's name is how a plugin accounts for it.
    names = {re.sub(r"^aten::|^prim::PythonOp\.", "", name) for name in uncounted} - {
        item.op for item in declared
    }
    return Macs(by_op.total(), executed, dict((+by_op).most_common()), sorted(names))


class _Call(nn.Module):
    """The tracer passes arguments by position only."""

    def __init__(self, module: nn.Module, positional: int, names: list[str]) -> None:
        super().__init__()
        self.module, self.positional, self.names = module, positional, names
        self.add_module(ACCOUNTED_FOR, nn.Module())  # fvcore takes every scope in the trace for a module

    def forward(self, *inputs: Tensor) -> Any:
        return self.module(
            *inputs[: self.positional], **dict(zip(self.names, inputs[self.positional :], strict=True))
        )


def _handle(name: str, kind: str, rule: Rule) -> Any:
    def handle(inputs: list[Any], outputs: list[Any]) -> Counter[str]:
        try:
            return Counter({kind: rule(inputs, outputs)})
        except (TypeError, ValueError, IndexError):  # a use that the rule does not know is named, not guessed
            return Counter({f"?{name}": 1})

    return handle


def _is_light(name: str) -> bool:
    namespace, _, operation = name.partition("::")
    operation = operation.rstrip("_")
    if namespace != "aten":
        return False
    if _LIGHT.fullmatch(operation):
        return True
    packet = getattr(torch.ops.aten, operation, None)
    overloads = [getattr(packet, overload) for overload in packet.overloads()] if packet else []
    return any(op.is_view or {torch.Tag.pointwise, torch.Tag.reduction} & set(op.tags) for op in overloads)
