"""Checks a split, task, input step, temporal head, aspect module or loss by one small run with it."""

import tempfile
from typing import Any

import numpy as np

from suite.data.dataset import Dataset
from suite.runs.experiment import carry_out
from suite.runs.planner import Planner
from suite.runs.request import Request
from suite.runs.store import Store
from suite.runs.trained import restore
from suite.runtime.device import pick_device
from suite.runtime.errors import RunFailed
from zoo.errors import ZooError, require


def made_up_data() -> Dataset:
    """Six classes, a to f, of complex profiles and clouds, in short recordings with aspects and a `day`."""
    random, row = np.random.RandomState(0), np.arange(6 * 20 * 8)
    return Dataset(
        random.normal(size=(len(row), 2, 32, 2)) @ [1, 1j],
        random.normal(size=(len(row), 16, 3)),
        label=row // 160,
        classes=list("abcdef"),
        aspect_deg=row // 8 * 37 % 360,
        sequence=row // 8,
        meta={"day": row // 8 % 4},
    )


def small_run(kind: str, spec: str) -> None:
    """It must train, be tested, and come back from the store, twice alike."""
    options: dict[str, Any] = {"split": "random"} | {kind: spec}
    request = Request("cnn:width=4,depth=2", "dgcnn:k=4", "concat", made_up_data(), epochs=1, **options)
    with tempfile.TemporaryDirectory() as results:
        try:
            first, second = (carry_out(Planner().plan(request), pick_device("cpu")) for _ in range(2))
        except RunFailed as failure:
            raise ZooError(str(failure)) from None
        restore(Store(results).save(first))
    require(
        np.array_equal(first.predictions.probability, second.predictions.probability),
        "Two runs with one seed give different answers, so no two could be compared. Seed what is random.",
    )
