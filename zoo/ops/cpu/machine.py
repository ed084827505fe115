"""Runs a fused program on a team of threads that stays together from its first instruction to its last.

A stage is one instruction in several pieces, or a run of small ones in one piece. A thread claims a piece
before it works on it, and takes over those that stay unclaimed, so it never waits for a thread that has not
started.
"""

from typing import Any

import numpy as np
from numba import prange, types
from numba.core import cgutils

from zoo.ops.cpu.instructions import SCRATCH, execute
from zoo.ops.cpu.runtime import Array, inlined, kernel, serial
from zoo.ops.cpu.vector_math import intrinsic

FLAGS = 32  # for each thread. Two are used, on cache lines of their own
_CLAIMED, _DONE = 0, FLAGS // 2
_PATIENCE = 4_000  # looks at a flag, which is some microseconds


def _flag(context: Any, code: Any, signature: Any, values: Any) -> Any:
    flags = context.make_array(signature.args[0])(context, code, values[0])
    return cgutils.get_item_pointer(context, code, signature.args[0], flags, [values[1]])


@intrinsic
def _read(_: Any, flags: Any, place: Any) -> Any:
    def generate(context: Any, code: Any, signature: Any, values: Any) -> Any:
        return code.load_atomic(_flag(context, code, signature, values), "acquire", 8, typ=values[1].type)

    return types.int64(flags, types.int64), generate


@intrinsic
def _raise_to(_: Any, flags: Any, place: Any, stage: Any) -> Any:
    """Gives what the flag was."""

    def generate(context: Any, code: Any, signature: Any, values: Any) -> Any:
        return code.atomic_rmw("max", _flag(context, code, signature, values), values[2], "acq_rel")

    return types.int64(flags, types.int64, types.int64), generate


@inlined
def _is_done(flags: Array, piece: int, stage: int, looks: int) -> bool:
    while looks and _read(flags, piece * FLAGS + _DONE) <= stage:
        looks -= 1
    return looks != 0


@serial
def _work(memory: Array, table: Array, lines: Array, stages: Array, flags: Array, thread: int) -> None:
    """`stages` has a first line, an end and a number of pieces each. Memory starts with the threads'
    scratch."""
    for stage in range(len(stages)):
        first, end, pieces = stages[stage, 0], stages[stage, 1], stages[stage, 2]
        for turn in range(pieces):
            piece = (thread + turn) % pieces if pieces > 1 else 0
            if piece != thread and _is_done(flags, piece, stage, _PATIENCE):
                continue
            if _raise_to(flags, piece * FLAGS + _CLAIMED, stage + 1) <= stage:
                for line in range(first, end):
                    execute(memory, table, lines[line], piece, pieces, thread * SCRATCH)
                _raise_to(flags, piece * FLAGS + _DONE, stage + 1)
        for piece in range(pieces):
            _is_done(flags, piece, stage, -1)


@kernel
def run(memory: Array, table: Array, lines: Array, stages: Array, flags: Array) -> None:
    for place in range(0, len(flags), _DONE):
        flags[place] = 0
    if len(flags) == FLAGS:
        return _work(memory, table, lines, stages, flags, np.int64(0))
    for thread in prange(len(flags) // FLAGS):
        _work(memory, table, lines, stages, flags, np.int64(thread))
