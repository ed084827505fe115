"""At inference a batch norm is a scale and a shift, which the weights of the layer before can take over."""

from collections import Counter

import torch
from torch import Tensor

from zoo.inference.tape import Step, Tape, memory

aten = torch.ops.aten
_NORMS = (aten.native_batch_norm.default, aten.cudnn_batch_norm.default)


def fold_norms(tape: Tape) -> Tape:
    """`tape` with each norm merged into its product or convolution, or else as one multiply-add."""
    uses = Counter(address for step in tape.steps for address in step.reads | step.writes)
    uses.update(memory(tape.output))
    varying = memory(tape.inputs).union(*(step.writes for step in tape.steps))
    steps: list[Step] = []
    for step in tape.steps:
        if step.function not in _NORMS or step.args[5] or memory(step.args[1:]) & varying:  # 5: training
            steps.append(step)
            continue
        (x, weight, bias, mean, variance, _, _, eps), out = step.args, step.results[0]
        scale = (variance + eps).rsqrt() * (1 if weight is None else weight)
        shift = (0 if bias is None else bias) - mean * scale
        # The layer just before must have made x, exactly as the norm sees it, and for the norm alone.
        before = steps[-1] if steps and steps[-1].results and _same(steps[-1].results[0], x) else None
        alone = all(uses[address] == 2 for address in memory(x))
        if before and alone and (merged := _merged(before, scale, shift, out, varying)):
            steps[-1] = merged
        else:
            along_channels = (-1, *[1] * (x.dim() - 2))
            terms = (shift.view(along_channels), x, scale.view(along_channels))
            steps.append(Step(aten.addcmul.default, terms, results=[out]))
    return Tape(tape.inputs, steps, tape.output)


def _same(a: Tensor, b: Tensor) -> bool:
    return (a.data_ptr(), a.shape, a.stride()) == (b.data_ptr(), b.shape, b.stride())


def _merged(layer: Step, scale: Tensor, shift: Tensor, out: Tensor, varying: set[int]) -> Step | None:
    if layer.function is aten.convolution.default and not layer.args[6]:  # 6: transposed
        x, weight, bias, *geometry = layer.args
    elif layer.function in (aten.mm.default, aten.addmm.default) and not layer.kwargs:
        bias, x, weight = (None, *layer.args)[-3:]
    else:
        return None
    if memory((weight, bias)) & varying or weight.dtype != scale.dtype:
        return None
    shift = shift if bias is None else shift + bias * scale
    if layer.function is aten.convolution.default:
        scaled = weight * scale.view(-1, *[1] * (weight.dim() - 1))
        return Step(layer.function, (x, scaled, shift, *geometry), results=[out])
    return Step(aten.addmm.default, (shift, x, weight * scale), results=[out])
