"""Lets an op state arithmetic that a FLOP counter cannot see in its trace."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

import torch

ACCOUNTED_FOR = "accounted_for"  # a scope in torch's trace


class Declared(NamedTuple):
    op: str
    macs: int
    executed: int


_ledger: ContextVar[list[Declared] | None] = ContextVar("ledger", default=None)


def declare_macs(op: str, macs: int, executed: int | None = None) -> None:
    """Add multiply-accumulates, for the whole batch, to the count of the forward pass now running.

    Matrix products and convolutions are counted without help. Declare element-wise work that
    matters (a scan), a kernel of your own, or with `executed=0` what the textbook form does and
    this form saves.
    """
    if not torch.compiler.is_compiling() and (ledger := _ledger.get()) is not None:
        ledger.append(Declared(op, int(macs), int(macs if executed is None else executed)))


@contextmanager
def declarations() -> Iterator[list[Declared]]:
    """Collect what is declared inside the block."""
    ledger: list[Declared] = []
    token = _ledger.set(ledger)
    try:
        yield ledger
    finally:
        _ledger.reset(token)


@contextmanager
def accounted_for() -> Iterator[None]:
    """The block's element-wise work is declared or is light, so no products are sought in it."""
    trace: Any = None if torch.compiler.is_compiling() else torch._C._get_tracing_state()
    if trace:
        trace.push_scope(ACCOUNTED_FOR)
    try:
        yield
    finally:
        if trace:
            trace.pop_scope()
