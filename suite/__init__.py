"""The benchmark. Data flows one way: simulate -> data -> train -> measure -> store -> report.

Importing it loads no torch: each name below is imported on first use.
"""

import importlib
from typing import TYPE_CHECKING, Any

from suite import data, train  # noqa: F401  (they register the built-in datasets and protocols)

if TYPE_CHECKING:
    from suite.data.dataset import Dataset as Dataset
    from suite.data.loading import load_dataset as load_dataset
    from suite.data.npz import save_dataset as save_dataset
    from suite.data.samples import Samples as Samples
    from suite.deploy.export import export as export
    from suite.deploy.inference import evaluate as evaluate
    from suite.deploy.inference import predict as predict
    from suite.errors import RunFailed as RunFailed
    from suite.measure.cost import profile as profile
    from suite.measure.stress import stress as stress
    from suite.plugin.check import check_plugin as check_plugin
    from suite.report.compare import compare as compare
    from suite.report.rows import leaderboard as leaderboard
    from suite.report.run_figures import plot as plot
    from suite.runner import bench as bench
    from suite.sweep.run import run as run
    from suite.train.protocols import Protocol as Protocol
    from suite.trained import load_model as load_model

_HOMES = {
    "Dataset": "data.dataset",
    "Protocol": "train.protocols",
    "RunFailed": "errors",
    "Samples": "data.samples",
    "bench": "runner",
    "check_plugin": "plugin.check",
    "compare": "report.compare",
    "evaluate": "deploy.inference",
    "export": "deploy.export",
    "leaderboard": "report.rows",
    "load_dataset": "data.loading",
    "load_model": "trained",
    "plot": "report.run_figures",
    "predict": "deploy.inference",
    "profile": "measure.cost",
    "run": "sweep.run",
    "save_dataset": "data.npz",
    "stress": "measure.stress",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'suite' has no attribute '{name}'")
    return getattr(importlib.import_module(f"suite.{_HOMES[name]}"), name)
