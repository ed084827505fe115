"""What the timing scripts share."""

import argparse
from collections.abc import Callable
from typing import Any

import torch

import zoo
from suite.runtime.device import describe_device
from suite.runtime.idle import idle
from zoo.timing import medians_in_turns

# `mamba1d` has a script of its own.
_APART = ("template", "pca-svm", "mamba1d", "hrrp-base")  # no networks; timed alone; not in release 0.1.0
HRRP_NETWORKS = [name for name in zoo.names("hrrp") if name not in _APART]


def arguments(description: str | None, **defaults: Any) -> argparse.Namespace:
    """`--device` and an option for each default. It also seeds torch, and keeps CUDA to true float32."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--device", type=torch.device, default="cpu")
    for name, default in defaults.items():
        several = isinstance(default, list)
        kind = type(default[0] if several else default)
        parser.add_argument(f"--{name}", type=kind, default=default, nargs="*" if several else None)
    parsed = parser.parse_args()
    torch.manual_seed(0)
    torch.backends.cudnn.allow_tf32 = False
    print(f"{describe_device(parsed.device)}, torch {torch.__version__}, float32")
    return parsed


def in_turns(
    forms: dict[str, Callable[[], Any]], device: torch.device, rounds: int = 7, calls: int = 1
) -> dict[str, float]:
    """The median milliseconds of each form, on an idle machine and after a round of warm-up."""
    with idle():
        medians_in_turns(forms, device, 1, calls)
        return medians_in_turns(forms, device, rounds, calls)


def report(times: dict[str, float]) -> None:
    for name, found in times.items():
        print(f"  {name:28} {found:10.3f} ms {found / times['zoo']:6.1f}x", flush=True)
