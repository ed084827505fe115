"""The far side of a sweep: does a job that it is sent, and reports through events alone.

Jobs and events are pickled, and pass only between a sweep and the workers that it started.
"""

import io
import pickle
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from types import FunctionType
from typing import Any, ForwardRef

import cloudpickle
import torch

from suite.data.dataset import Dataset
from suite.runtime.device import pick_device
from suite.runtime.errors import RunFailed, describe_crash
from suite.studies.jobs import Job
from suite.train.checkpoint import Checkpoint
from zoo.errors import ZooError
from zoo.registry import KINDS, entries

# ("epoch", History), ("checkpoint", bytes), and last ("done", what the job gave) or ("failed", message)
Event = tuple[str, Any]


class WorkerLost(RunFailed):
    """The process died with no word, so the run itself may be blameless."""


@dataclass(frozen=True)
class Order:
    """A job for a worker. The data travels apart, since many runs share it."""

    job: bytes
    checkpoint: bytes | None
    threads: int
    checkpoint_seconds: float


class _Pickler(cloudpickle.Pickler):
    """cloudpickle evaluates annotations, which from Python 3.14 may name what only type checkers import."""

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, ForwardRef):  # as in a dataclass's fields
            return ForwardRef, (value.__forward_arg__,)
        try:
            return super().reducer_override(value)
        except NameError:
            assert isinstance(value, FunctionType)
            annotate, value.__annotations__ = value.__annotate__, {}
            try:
                return super().reducer_override(value)
            finally:
                value.__annotate__ = annotate


def pack_job(job: Job) -> bytes:
    """`job` without its data, and with its plugins' code, so that a worker need not have them installed."""

    def loaded(spec: Any) -> Any:
        return spec and replace(spec, entry=replace(spec.entry, target=spec.entry.load()))

    plan, built = job.plan, job.plan.blueprint
    parts = {key: loaded(spec) for key, spec in built.parts.items()}
    built = replace(built, parts=parts, task=loaded(built.task), loss=loaded(built.loss))
    files = {file for kind in KINDS for entry in entries(kind) for file in entry.files}
    modules = (
        [m for m in list(sys.modules.values()) if Path(vars(m).get("__file__") or "") in files]
        if files
        else []
    )
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        request = replace(plan.request, data=plan.data_argument)
        bare = replace(plan, blueprint=built, dataset=None, request=request)  # type: ignore[arg-type]
        _Pickler(packed := io.BytesIO()).dump((bare, job.work))
        return packed.getvalue()
    except (TypeError, pickle.PicklingError) as error:
        raise ZooError(f"The code of {plan.name} cannot be sent to a worker: {error}") from None
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)


def fulfil(order: Order, dataset: Dataset, device: str, send: Callable[[Event], None]) -> None:
    try:
        torch.set_num_threads(order.threads)
        plan, work = pickle.loads(order.job)
        plan = replace(plan, dataset=dataset)
        checkpoint = Checkpoint(
            order.checkpoint, lambda state: send(("checkpoint", state)), order.checkpoint_seconds
        )
        send(
            (
                "done",
                work(plan, pick_device(device), checkpoint, lambda history: send(("epoch", history))),
            )
        )
    except (RunFailed, ZooError) as error:
        send(("failed", str(error)))
    except (Exception, SystemExit) as error:
        send(("failed", describe_crash(error)))
