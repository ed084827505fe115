"""The rivals of pretrained `hrrp-base`: for each dataset and number of labels, the best of five from scratch.

Each candidate's first seed is scored on the dataset's whole validation side. No test score is read.

python -m results.few_labels [RESULTS]     writes development/few-labels.csv
"""

import sys
from pathlib import Path
from statistics import fmean
from typing import Any

import pandas as pd
import torch

import suite
from suite.runs.planner import Planner
from suite.runs.request import Request
from suite.runtime.files import DEFAULT_RESULTS
from suite.train.loop import validation_scores

DATASETS = {"mstar": "angle:9", "ships8": "given", "sats12": "given"}
CANDIDATES = ("cnn", "resnet1d", "echo-net", "msdp-net", "hrrp-base")
SHOTS, EPOCHS = (5, 10, 20), 150
PRETRAINED = "hrrp-base, pretrained"
CHOICES = Path(__file__).parent / "development/few-labels.csv"


def curve(rows: list[dict[str, Any]], data: str, pretrained: bool) -> dict[int, dict[str, Any]]:
    """A board's row for each number of labels a class."""
    found = {
        row["overrides"]["shots"]: row
        for row in rows
        if row["data"] == data and "shots" in row["overrides"] and (row["name"] == PRETRAINED) == pretrained
    }
    return dict(sorted(found.items()))


def mean_of(rows: list[dict[str, Any]], shots: int, pretrained: bool) -> float:
    return fmean(curve(rows, data, pretrained)[shots]["metrics"]["accuracy"] for data in DATASETS)


def main(results: str = DEFAULT_RESULTS) -> None:
    lines = []
    for data in DATASETS:
        validation = Planner().plan(Request("cnn", data=data)).sides(torch.device("cpu"))[1]
        for shots in (2 * n for n in SHOTS):
            lines.append({"data": data, "shots": shots})
            for name in CANDIDATES:
                (record,) = suite.bench(name, data=data, shots=shots, epochs=EPOCHS, results=results)
                lines[-1][name] = 100 * validation_scores(suite.load_model(record, results), *validation)[1]
    table = pd.DataFrame(lines)
    table.assign(best=table[[*CANDIDATES]].idxmax(axis=1)).to_csv(CHOICES, index=False, float_format="%.1f")


if __name__ == "__main__":
    main(*sys.argv[1:])
