"""What earlier releases stored must open whole. The files in stored/ are never made again."""

import json
import shutil
import zlib
from pathlib import Path

import numpy as np
import pytest

import suite
import zoo
from suite.store import Store

STORED = Path(__file__).with_name("stored")
LAYOUTS = json.loads((STORED / "weight-layouts.json").read_text())


@pytest.mark.parametrize("release", sorted(STORED.glob("format-*")), ids=lambda path: path.name)
def test_runs_and_datasets_open(release, here):
    shutil.copytree(release, "copy")
    dataset, (runs, problems) = suite.load_dataset("copy/data.npz"), Store("copy").runs()
    assert len(runs) == len(suite.leaderboard("copy")) == 2 and not problems
    for run in runs:
        written, stored = json.loads((run.folder / "record.json").read_text()), run.predictions()
        assert run.record.model_dump(mode="json", exclude_unset=True) == written
        assert dataset.digest() == run.record.config.data_hash and len(run.seen())
        found = np.array([list(row["probabilities"].values()) for row in suite.predict(run.folder, dataset)])
        np.testing.assert_allclose(found[stored.index], stored.probability, atol=1e-3)
        assert suite.evaluate(run.folder, dataset)["confusion"] == run.record.confusion


def layout(kind, name):
    parts = {"hrrp": "cnn", "pc": "dgcnn", "fuse": name} if kind == "fuse" else {kind: name}
    state = zoo.create_model(**parts, num_classes=3).state_dict()
    return zlib.crc32(repr(sorted((key, tuple(value.shape)) for key, value in state.items())).encode())


def test_released_weights_still_fit():
    assert {name: layout(*name.split()) for name in LAYOUTS} == LAYOUTS, "Stored weights need a migration."
