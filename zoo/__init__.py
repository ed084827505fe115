"""The model library: encoders for range profiles and point clouds, and fusers that join them.

Importing it, and listing its names, loads no torch.
"""

import importlib
from typing import TYPE_CHECKING, Any

from zoo import aspect, fusers, hrrp, points, preprocessing, temporal  # noqa: F401  (they register the built-ins)
from zoo.errors import ZooError
from zoo.plugins import load_plugin
from zoo.registry import names, register
from zoo.specs import create

if TYPE_CHECKING:
    from zoo import contracts, layers, ops
    from zoo.inference.optimize import optimize
    from zoo.model import Classifier, create_model

__version__ = "0.1.0"
__all__ = [
    "Classifier",
    "ZooError",
    "contracts",
    "create",
    "create_model",
    "layers",
    "load_plugin",
    "names",
    "ops",
    "optimize",
    "register",
]


def __getattr__(name: str) -> Any:
    if name in ("contracts", "layers", "ops"):
        return importlib.import_module(f"zoo.{name}")
    if name in ("Classifier", "create_model"):
        return getattr(importlib.import_module("zoo.model"), name)
    if name == "optimize":
        return importlib.import_module("zoo.inference.optimize").optimize
    raise AttributeError(f"module 'zoo' has no attribute '{name}'")
