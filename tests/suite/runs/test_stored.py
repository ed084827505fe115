"""What earlier releases stored must open whole. The files in stored/ are never made again."""

import json
import shutil
import zlib
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import precision_recall_fscore_support

import suite
import zoo
from suite.runs.store import Store

STORED = Path(__file__).parents[2] / "stored"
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


@pytest.mark.parametrize("release", sorted(STORED.glob("format-*")), ids=lambda path: path.name)
def test_runs_are_reused(release, here, capsys):
    shutil.copytree(release, "copy")
    for run in Store("copy").runs()[0]:
        before, record = (run.folder / "predictions.npy").read_bytes(), run.record
        (again,) = suite.bench(
            record.model.hrrp, data="copy/data.npz", split=record.split, epochs=5, results="copy"
        )
        assert f"Reusing run {record.id}" in capsys.readouterr().err and again["format"] == record.format
        assert (run.folder / "predictions.npy").read_bytes() == before


def test_format_2_says_what_its_samples_are_and_knows_copies_of_them():
    dataset = suite.load_dataset(STORED / "format-2/data.npz")
    assert (dataset.scale, dataset.channels, dataset.cell_size) == ("db", ["VV", "HH"], 0.3)
    assert dataset.meta["elevation"][:3].tolist() == [15, 17, 15]
    assert dataset.recipe.files[0].profiles == ["VV", "HH"]
    linear = suite.Dataset(
        5 * 10 ** (dataset.hrrp[:, ::-1] / 20),
        label=dataset.label,
        classes=dataset.classes,
        channels=["HH", "VV"],
    )
    for run in Store(STORED / "format-2").runs()[0]:
        assert run.record.guard.copies == 6 and run.record.recipe == dataset.recipe
        assert suite.evaluate(run.folder, linear)["confusion"] == run.record.confusion


@pytest.fixture
def faulty(here):
    """Runs of `template` in format 1, each by the name of its data, whose scores that release got wrong."""
    shutil.copytree(STORED / "faulty-1", "zoo-runs")
    return {run.record.data: run for run in Store().runs()[0]}


def test_a_run_whose_split_leaked_opens_but_is_not_reused(faulty, capsys):
    leaked = faulty["recordings"]
    assert suite.evaluate(leaked.folder, "zoo-runs/recordings.npz")["metrics"]["accuracy"] == 1
    assert "this score is too high" in capsys.readouterr().err
    (safe,) = suite.bench("template", data="zoo-runs/recordings.npz")
    assert safe["id"] != leaked.record.id and safe["metrics"]["accuracy"] < 0.6
    assert len({row["board"] for row in suite.leaderboard(data="recordings")}) == 2


def test_stored_macro_scores_are_migrated(faulty):
    run, test = faulty["untested"], faulty["untested"].predictions()
    written = json.loads((run.folder / "record.json").read_text())["metrics"]
    expected = precision_recall_fscore_support(test.label, test.predicted, labels=[0, 1], average="macro")
    (reused,) = suite.bench("template", data="zoo-runs/untested.npz", split="given")
    (row,) = suite.leaderboard(data="untested")
    assert reused["id"] == run.record.id and written["recall"] == pytest.approx(expected[1] * 2 / 3)
    for found in (run.record.model_dump(), reused, row):
        for name, score in zip(("precision", "recall", "f1"), expected[:3], strict=True):
            assert found["metrics"][name] == pytest.approx(score)
            assert found["intervals"][name][0] < score < found["intervals"][name][1]


def test_a_reused_run_counts_copies_among_its_test_rows_once(faulty):
    stored = faulty["tested-twice"].record
    reused, new = suite.bench("template", data="zoo-runs/tested-twice.npz", seeds=2)
    assert (reused["id"], stored.counts.test_views, reused["counts"]["test_views"]) == (stored.id, 30, 15)
    assert reused["intervals"] == new["intervals"] and reused["guard"]["copies"] == 15
    assert [row["seeds"] for row in suite.leaderboard(data="tested-twice")] == [2]


def test_runs_of_the_first_release_load_and_are_reused_unless_their_head_has_changed(here):
    shutil.copytree(STORED / "plugins-1", "zoo-runs")
    zoo.load_plugin("zoo-runs/net.py")
    data, reused = suite.load_dataset(STORED / "format-1/data.npz"), {}
    for run in Store().runs()[0]:
        stored, model = run.predictions(), run.record.model.hrrp
        found = np.array([list(row["probabilities"].values()) for row in suite.predict(run.folder, data)])
        np.testing.assert_allclose(found[stored.index], stored.probability, atol=1e-4)
        reused[model.partition(":")[0]] = suite.bench(model, data=data, epochs=2)[0]["id"] == run.record.id
    assert reused == {"headless": False, "headed": True, "msdp-net": True}
    assert len(suite.leaderboard()) == 4


def layout(kind, name):
    parts = {"hrrp": "cnn", "pc": "dgcnn", "fuse": name} if kind == "fuse" else {kind: name}
    state = zoo.create_model(**parts, num_classes=3).state_dict()
    return zlib.crc32(repr(sorted((key, tuple(value.shape)) for key, value in state.items())).encode())


def test_released_weights_still_fit():
    assert {name: layout(*name.split()) for name in LAYOUTS} == LAYOUTS, "Stored weights need a migration."
