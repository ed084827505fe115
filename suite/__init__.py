"""The benchmark. Each package imports only those before it:

runtime, data, simulate, train, measure, runs, studies, then deploy, report and plugin, and last cli.

Importing it loads no torch: each name below is imported on first use.
"""

import importlib
from typing import TYPE_CHECKING, Any

from suite import data, simulate, train  # noqa: F401  (they register their built-ins)
from suite.runs import tasks  # noqa: F401

if TYPE_CHECKING:
    from suite.data.dataset import Dataset as Dataset
    from suite.data.loading import load_dataset as load_dataset
    from suite.data.npz import save_dataset as save_dataset
    from suite.data.samples import Samples as Samples
    from suite.deploy.evaluation import evaluate as evaluate
    from suite.deploy.export import export as export
    from suite.deploy.inference import embed as embed
    from suite.deploy.inference import predict as predict
    from suite.deploy.stress import stress as stress
    from suite.measure.cost import profile as profile
    from suite.plugin.check import check_plugin as check_plugin
    from suite.report.compare import compare as compare
    from suite.report.packs import pack as pack
    from suite.report.rows import leaderboard as leaderboard
    from suite.report.run_figures import plot as plot
    from suite.report.verifying import verify as verify
    from suite.runs.predictions import Predictions as Predictions
    from suite.runs.tasks.task import Task as Task
    from suite.runs.tasks.task import Tested as Tested
    from suite.runs.trained import load_model as load_model
    from suite.runtime.errors import RunFailed as RunFailed
    from suite.studies.bench import bench as bench
    from suite.studies.pretrain import pretrain as pretrain
    from suite.studies.run import run as run
    from suite.train.protocols import Protocol as Protocol

_HOMES = {
    "Dataset": "data.dataset",
    "Predictions": "runs.predictions",
    "Protocol": "train.protocols",
    "RunFailed": "runtime.errors",
    "Samples": "data.samples",
    "Task": "runs.tasks.task",
    "Tested": "runs.tasks.task",
    "bench": "studies.bench",
    "check_plugin": "plugin.check",
    "compare": "report.compare",
    "embed": "deploy.inference",
    "evaluate": "deploy.evaluation",
    "export": "deploy.export",
    "leaderboard": "report.rows",
    "load_dataset": "data.loading",
    "load_model": "runs.trained",
    "pack": "report.packs",
    "plot": "report.run_figures",
    "predict": "deploy.inference",
    "pretrain": "studies.pretrain",
    "profile": "measure.cost",
    "run": "studies.run",
    "save_dataset": "data.npz",
    "stress": "deploy.stress",
    "verify": "report.verifying",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'suite' has no attribute '{name}'")
    return getattr(importlib.import_module(f"suite.{_HOMES[name]}"), name)
