"""What the CUDA kernels share: picking the first that works on this installation, and launching it."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor

from zoo.errors import first_line
from zoo.ops.dispatch import run_kernel

Kernel = Callable[..., Any]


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
            verdicts.append(f"{name} failed ({first_line(error)})")
        else:
            return Choice(name, "; ".join([*verdicts, f"{name} matches the plain form"]), kernel)
    return Choice("plain", "; ".join(verdicts))


def require_close(names: list[str], found: list[Tensor], expected: list[Tensor]) -> None:
    for name, got, want in zip(names, found, expected, strict=True):
        if not (got.cpu() - want).abs().max() <= 1e-4 * want.abs().max():  # NaN fails too
            raise ArithmeticError(f"its {name} differs from the plain form's")


def launch(kernel: Callable[..., Any], *arguments: Any, **options: Any) -> None:
    """Call a Triton kernel, with its grid, on the device of its first argument."""
    with torch.cuda.device_of(arguments[0]):
        run_kernel(lambda *given: partial(kernel, *given, enable_fp_fusion=True, **options), arguments)
