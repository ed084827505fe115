"""Versions, the device, and which kernel each op runs on here."""

import os
import platform
from collections.abc import Callable
from importlib.metadata import PackageNotFoundError, version
from typing import Any

import torch
from torch import Tensor, nn

from suite.runtime.device import describe_device, pick_device
from suite.runtime.errors import describe_crash
from suite.runtime.progress import progress
from zoo import __version__, layers, ops, plugins
from zoo.ops.dispatch import kernels_used
from zoo.ops.scan import scan_backend

LIBRARIES = (
    "torch",
    "numpy",
    "numba",
    "triton",
    "fvcore",
    "timm",
    "torch-geometric",
    "mamba-ssm",
)


def diagnose(device: str = "auto") -> dict[str, Any]:
    """Runs each op on `device`, and checks a tuned kernel against the plain form."""
    chosen, trials = pick_device(device), _trials()
    plugins.discover()
    kernels = {}
    with progress("Trying kernels", len(trials)) as advance:
        for op, trial in trials.items():
            kernels[op] = _try(op, trial, chosen)
            advance()
    return {
        "versions": {"python": platform.python_version(), "hrrp-zoo": __version__}
        | {name: _version(name) for name in LIBRARIES},
        "device": describe_device(chosen),
        "cuda": _cuda_status(),
        "threads": torch.get_num_threads(),
        "kernels": kernels,
        "broken_plugins": plugins.broken,
    }


def _trials() -> dict[str, Callable[[Tensor], Tensor]]:
    """Small calls of each op, on tokens of shape (2, 24, 16)."""

    def ring(x: Tensor) -> Tensor:
        return torch.arange(96, device=x.device).remainder(24).view(1, 24, 4).repeat(2, 1, 1)

    return {
        "attention": lambda x: ops.attention(*[x.view(2, 24, 2, 8)] * 3),
        "linear_attention": lambda x: ops.linear_attention(*[x.view(2, 24, 2, 8)] * 3),
        "efficient_attention": lambda x: ops.efficient_attention(*[x.view(2, 24, 2, 8)] * 3),
        "knn": lambda x: ops.knn(x, 4).sort().values,
        "neighbour_max": lambda x: ops.neighbour_max(x, x, ring(x), nn.BatchNorm1d(16).to(x.device), 0.2),
        "linear_max": lambda x: layers.PooledLayer(16, 16).to(x.device)(x),
        "edges": lambda x: ops.edges(x, x, ring(x)),
        "weighted_sum": lambda x: ops.weighted_sum(
            x, ops.gather(x, ring(x)), ops.gather(-x, ring(x)), ring(x)
        ),
        "group_max": lambda x: ops.group_max(x.repeat(100, 1, 1)),
        "add_norm": lambda x: ops.add_norm(
            x.repeat(100, 1, 1), x.repeat(100, 1, 1), nn.LayerNorm(16).to(x.device)
        ),
        "dropout": lambda x: ops.dropout(x.repeat(100, 1, 1), 0.1),
        "conv1d": lambda x: layers.Conv1d(24, 4, 3).to(x.device)(x),
        "depthwise": lambda x: layers.Depthwise(16, 3).to(x.device)(x),
        "cell_norm": lambda x: ops.cell_norm(
            x.repeat(100, 1, 1), nn.BatchNorm1d(24).to(x.device), 0.0, pool=2
        ),
        "activate": lambda x: ops.activate(x.repeat(100, 1, 1), "gelu"),
        "recurrence": lambda x: ops.recurrence(x, nn.GRU(16, 32, batch_first=True).to(x.device)),
        "filter_magnitudes": lambda x: ops.filter_magnitudes(x, torch.sqrt),
        "batch_norm_act": lambda x: layers.BatchNormAct(16).to(x.device)(x.repeat(100, 1, 1)),
        "farthest_points": lambda x: ops.farthest_points(x[..., :3], 4),
        "selective_scan": lambda x: layers.Mamba(16).to(x.device)(x),
    }


def _try(op: str, trial: Callable[[Tensor], Tensor], device: torch.device) -> dict[str, str]:
    def run() -> Tensor:
        with torch.random.fork_rng([]), torch.no_grad():
            torch.default_generator.manual_seed(0)
            return trial(torch.randn(2, 24, 16).to(device))

    try:
        with kernels_used() as used:
            result = run()
        with ops.plain():
            agrees = torch.allclose(result, run(), rtol=1e-3, atol=1e-4)
    except Exception as error:
        return {"backend": "failed", "why": f"{describe_crash(error)}. ZOO_KERNELS=plain avoids it."}
    if op in used:
        verdict = "matches the plain form" if agrees else "DIFFERS from the plain form: set ZOO_KERNELS=plain"
        return {"backend": used[op], "why": verdict}
    if os.environ.get("ZOO_KERNELS") == "plain":
        return {"backend": "torch", "why": "ZOO_KERNELS=plain"}
    return {
        "backend": "torch",
        "why": scan_backend(device)[1] if op == "selective_scan" else "no tuned kernel runs on this device",
    }


def _cuda_status() -> str:
    if torch.cuda.is_available():
        return f"CUDA {torch.version.cuda}, {torch.cuda.device_count()} GPU(s)"
    if torch.version.cuda is None:
        return "not available: this torch was built without CUDA"
    return f"not available: torch has CUDA {torch.version.cuda} but finds no GPU with a driver for it"


def _version(name: str) -> str | None:
    try:
        return version(name)
    except PackageNotFoundError:
        return None
