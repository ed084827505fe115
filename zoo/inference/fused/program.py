"""Gives a tape's tensors their places in one array, and makes each run of instructions one step."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import Any

import joblib
import numpy as np
import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves, tree_map_only

from zoo.inference.fused.primitives import OUTSIDE, Instruction, temporary
from zoo.inference.fused.rules import Rules
from zoo.inference.tape import Step, Tape, memory
from zoo.ops.cpu import instructions as code
from zoo.ops.cpu import machine
from zoo.ops.cpu.runtime import bind

# Their plain forms become instructions, which beats a kernel of their own and a call from Python.
REPLACED_KERNELS = {"conv1d", "depthwise", "activate", "add_norm", "recurrence", "group_max"}
_CYCLES_A_PIECE = 800  # the least that is worth another thread's while
_CYCLES_A_TEAM = 40_000  # and that is worth waking them for
_LINE, _OVERRUN = 16, 64  # floats: a cache line, and how far a load may pass the end of a run


def fuse(tape: Tape) -> Tape:
    items, threads = _lowered(tape), _most_threads()
    arena = _Arena(tape, items, threads)
    steps: list[Step] = []
    for is_program, run in groupby(items, lambda item: isinstance(item, Instruction)):
        if is_program:
            steps.append(_program(list(run), arena, threads))
        else:
            for step in run:
                args, kwargs, results = arena.moved((step.args, step.kwargs, step.results))
                steps.append(replace(step, args=args, kwargs=kwargs, results=results))
    return Tape(arena.moved(tape.inputs), steps, arena.moved(tape.output))


def _most_threads() -> int:
    """More threads than cores would only wait for one another."""
    return min(torch.get_num_threads(), joblib.cpu_count())


def _lowered(tape: Tape) -> list[Any]:
    """Instructions, and the steps that have none."""
    rules = Rules(memory(tape.inputs).union(*(step.writes for step in tape.steps)))
    lines = {step: rules.lower(step) for step in tape.steps}
    # Instructions keep a mask as floats, so torch must have no part in it.
    masks = {
        step: memory([x for x in _tensors(step) if x.dtype == torch.bool]) & rules.varying for step in lines
    }
    while True:
        theirs = memory(tape.output).union(*(masks[step] for step in lines if lines[step] is None))
        if not (clashing := [step for step in lines if lines[step] is not None and masks[step] & theirs]):
            return [item for step, own in lines.items() for item in ([step] if own is None else own)]
        lines |= dict.fromkeys(clashing)


def _tensors(item: Step | Instruction) -> list[Tensor]:
    tree = item.columns if isinstance(item, Instruction) else (item.args, item.kwargs, item.results)
    return [x for x in tree_leaves(tree) if isinstance(x, Tensor) and memory(x)]


def _address(x: Tensor) -> int:
    return x.untyped_storage().data_ptr()


class _Arena:
    """Holds what instructions touch. A tensor's place is used again after its last use, so it stays
    cached."""

    def __init__(self, tape: Tape, items: list[Any], threads: int) -> None:
        lines = [item for item in items if isinstance(item, Instruction)]
        own = {_address(x): x for line in lines for x in _tensors(line)}
        written = memory([line.columns[0] for line in lines]).union(
            *(item.writes for item in items if isinstance(item, Step))
        )
        self.changing = own.keys() & (written | memory(tape.inputs))
        self.zeros = threads * code.SCRATCH
        self.end = self.zeros + max((line.reach for line in lines), default=0) + _OVERRUN
        self.end += -self.end % _LINE
        counts = {address: x.untyped_storage().nbytes() // x.element_size() for address, x in own.items()}
        sizes = {address: count + -count % _LINE for address, count in counts.items()}
        self.places = {a: self._new(sizes[a]) for a in own if a not in written or a in memory(tape.inputs)}
        last = {_address(x): item for item in items for x in _tensors(item)} | dict.fromkeys(self.places)
        last[_address(tape.output)] = None
        free: dict[int, list[int]] = defaultdict(list)
        for item in items:
            touched = dict.fromkeys(a for x in _tensors(item) if (a := _address(x)) in own)
            for a in touched:
                if a not in self.places:
                    self.places[a] = free[sizes[a]].pop() if free[sizes[a]] else self._new(sizes[a])
            for a in touched:
                if last[a] is item:
                    free[sizes[a]].append(self.places[a])
        self.memory = temporary(self.end + _OVERRUN).zero_()
        for a in own.keys() - self.changing:
            self.memory.narrow(0, self.places[a], counts[a]).copy_(own[a].as_strided([counts[a]], [1], 0))

    def _new(self, size: int) -> int:
        self.end += size
        return self.end - size

    def moved(self, tree: Any) -> Any:
        def move(x: Tensor) -> Tensor:
            if _address(x) not in self.changing:
                return x
            start = 4 * self.places[_address(x)] // x.element_size() + x.storage_offset()
            view = x.new_empty(0).set_(self.memory.untyped_storage(), start, x.shape, x.stride())
            return view.conj() if x.is_conj() else view

        return tree_map_only(Tensor, move, tree)

    def table(self, line: Instruction) -> Any:
        return np.hstack(
            [
                column
                if x is None
                else np.where(column == OUTSIDE, self.zeros, column + self.places[_address(x)])
                for x, column in line.columns
            ]
        ).astype(np.int32)


def _program(lines: list[Instruction], arena: _Arena, threads: int) -> Step:
    tables, encoded, start = (
        [arena.table(line) for line in lines],
        np.zeros((len(lines), code.FIELDS), np.int64),
        0,
    )
    for fields, line, table in zip(encoded, lines, tables, strict=True):
        own = [line.kind, line.operation, line.jobs, start, table.shape[1], *line.fields]
        fields[: len(own)], start = own, start + table.size
    threads = max(1, min(threads, int(sum(line.cycles for line in lines) / _CYCLES_A_TEAM)))
    stages = np.array(list(_stages(lines, threads)), np.int64)
    flags = np.zeros(stages[:, 2].max() * machine.FLAGS, np.int64)
    table = np.concatenate([table.ravel() for table in tables])
    return Step(partial(bind, machine.run), (arena.memory, table, encoded, stages, flags))


def _stages(lines: list[Instruction], threads: int) -> Iterator[tuple[int, int, int]]:
    pieces = [max(1, min(threads, line.jobs, int(line.cycles / _CYCLES_A_PIECE))) for line in lines]
    for count, run in groupby(range(len(lines)), pieces.__getitem__):
        numbers = list(run)
        yield from [(numbers[0], numbers[-1] + 1, 1)] if count == 1 else [(n, n + 1, count) for n in numbers]
