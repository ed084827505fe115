"""Picks the first of an op's CUDA kernels that works on this installation."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

Kernel = Callable[..., Tensor]


class Choice(NamedTuple):
    backend: str
    reason: str
    kernel: Kernel | None = None  # None: the op runs its plain form


def first_that_passes(kernels: dict[str, Kernel], check: Callable[[Kernel], None]) -> Choice:
    """The first kernel for which `check` raises nothing, and what became of those before it."""
    verdicts = []
    for name, kernel in kernels.items():
        try:
            with torch.inference_mode(False), torch.enable_grad():  # the first use may be at inference
                check(kernel)
        except Exception as error:  # imports, compilers and drivers each fail in their own way
            first_line = str(error).strip().partition("\n")[0]
            verdicts.append(f"{name} failed ({type(error).__name__}: {first_line})")
        else:
            return Choice(name, "; ".join([*verdicts, f"{name} matches the plain form"]), kernel)
    return Choice("plain", "; ".join(verdicts))
