import errno
import json
import random
import re
import subprocess
import sys
from pathlib import Path

import pytest
import torch

import suite
import zoo
from suite.runs.planner import Planner
from suite.runs.store import Store
from suite.studies.grid import read_grid
from suite.studies.presets import presets
from suite.studies.run import _plans
from tests.conftest import TINY_PLUGIN
from tests.folders import in_results

SUITE = """
data = "echoes.npz"
epochs = 6
seeds = 2

[[grid]]
hrrp = ["tiny", "tiny:dropout=0"]
"""
# Announces each step, and kills its own process once it has counted down the number in a file.
MORTAL = """
import os, pathlib, signal

def step():
    print("step", flush=True)
    doom = pathlib.Path({doom!r})
    if doom.exists():
        doom.write_text(str(int(doom.read_text()) - 1))
        if doom.read_text() == "0":
            doom.unlink()
            os.kill(os.getpid(), signal.SIGKILL)
"""
HASTY_ZOO = """
from suite.measure import timing
from suite.studies import pool
pool._CHECKPOINT_SECONDS = timing.SECONDS = 0
import suite.cli.__main__
"""


@pytest.fixture
def grid(here, data_file, monkeypatch):
    monkeypatch.setattr("suite.studies.pool._CHECKPOINT_SECONDS", 0)
    forward = "        if self.training:\n            step()\n        return self"
    code = MORTAL.format(doom=str(here / "doom")) + TINY_PLUGIN.replace("        return self", forward)
    (here / "plugin").mkdir()
    (here / "plugin" / "tiny.py").write_text(code)
    zoo.load_plugin("plugin/tiny.py")
    (here / "suite.toml").write_text(SUITE)
    return "suite.toml"


@pytest.fixture
def uninterrupted(grid):
    """What `bench` gives on one thread."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        options = {"data": "echoes.npz", "epochs": 6, "seeds": 2, "results": "expected", "device": "cpu"}
        return outcomes(suite.bench("tiny", **options) + suite.bench("tiny:dropout=0", **options))
    finally:
        torch.set_num_threads(threads)


def outcomes(records):
    return {r["id"]: (r["metrics"], r["training"]["val_loss"], r["weights_sha256"]) for r in records}


def start(*options):
    line = ["run", "suite.toml", "--plugin", "plugin/tiny.py", "--device", "cpu", "--json", *options]
    return subprocess.Popen(
        [sys.executable, "-c", HASTY_ZOO, *line], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    )


def test_a_sweep_killed_at_random_moments_ends_the_same(uninterrupted, here):
    for steps in random.Random(0).sample(range(14, 24), 2):
        sweep = start("--jobs", "1")
        for _ in range(steps):
            assert "step\n" in iter(sweep.stderr.readline, "")
        sweep.kill()
        sweep.communicate()  # returns once the orphaned worker has ended too
    sweep = suite.run("suite.toml", jobs=2, device="cpu")
    assert outcomes(sweep.records) == uninterrupted and all(r["cost"]["latency_ms"] for r in sweep.records)
    assert {path.name for path in in_results()} == set(uninterrupted)
    assert suite.run("suite.toml", device="cpu").records == sweep.records


def test_two_sweeps_share_a_folder_and_train_each_run_once(uninterrupted):
    printed = [sweep.communicate() for sweep in [start("--jobs", "1"), start("--jobs", "1")]]
    assert all(outcomes(json.loads(out)) == uninterrupted for out, _ in printed)
    assert sum(err.count("step\n") for _, err in printed) == 4 * 6 * 2


def test_a_lost_worker_goes_on_from_its_last_epoch(uninterrupted, here, capfd):
    (here / "doom").write_text("20")  # in the second run's fourth epoch
    capfd.readouterr()
    assert outcomes(suite.run("suite.toml", jobs=1, device="cpu").records) == uninterrupted
    assert capfd.readouterr().err.count("step\n") == 4 * 6 * 2 + 2


def test_ray_gets_the_plugin_and_survives_a_lost_worker(uninterrupted, here):
    pytest.importorskip("ray")
    (here / "doom").write_text("20")
    sys.path.remove(str(here / "plugin"))
    (here / "plugin/tiny.py").unlink()  # a worker that needed the file would not find it
    sweep = suite.run("suite.toml", ray="local", jobs=1, device="cpu")
    assert outcomes(sweep.records) == uninterrupted and not (here / "doom").exists()


def test_failures_are_reported_not_stored_and_stop_nothing(grid, here, command, monkeypatch):
    crashing = (
        (here / "plugin/tiny.py")
        .read_text()
        .replace('"tiny"', '"crashing"')
        .replace("step()\n", "os._exit(7)\n")
    )
    (here / "crashing.py").write_text(crashing)
    (here / grid).write_text(
        'data = "echoes.npz"\nepochs = 1\n[[grid]]\nhrrp = ["crashing", "tiny", "tiny:dropout=0"]\n'
        '[[grid]]\nhrrp = "tiny"\nprotocol = "quick:lr=1e30"'
    )
    save = Store.save

    def full_disk(store, outcome):
        if outcome.record.model.hrrp == "tiny:dropout=0":
            raise OSError(errno.ENOSPC, "No space left on device")
        return save(store, outcome)

    monkeypatch.setattr(Store, "save", full_disk)
    monkeypatch.setattr("suite.studies.pool._TRIES", 1)
    done = command(f"run {grid} --plugin crashing.py --jobs 2 --json")
    assert done.code == 1 and [record["model"]["hrrp"] for record in json.loads(done.out)] == ["tiny"]
    assert re.search(
        r"3 of 4 runs failed.*crashing.*code 7.*dropout=0.*No space.*diverged", done.err, re.DOTALL
    )
    assert sum(path.is_dir() for path in in_results()) == 1


def test_a_dry_run_trains_nothing(grid, here, command):
    suite.bench("tiny", data="echoes.npz", epochs=6)
    planned = command(f"run {grid} --dry-run --json").json
    assert [(run["stored"], run["seconds"] > 0) for run in planned] == [(True, False)] + [(False, True)] * 3
    assert "5 of 6 runs to train, up to 3 at" in command(f"run {grid} --dry-run --seeds 3 --jobs 3").out
    assert len(list(in_results())) == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            '[[grid]]\nhrrp = "cnn"\n[[grid]]\nhrrp = ["gru", "confomer"]\nsplit = ["random", "angel:9"]',
            "(?s)grid 2: Unknown split.*grid 2: Unknown HRRP",
        ),
        ('hrrp = "conformer:heads=3"', "heads must divide"),
        ('hrrp = "cnn"\nseed = 3', "Did you mean 'seeds'"),
        ('hrrp = "cnn"\nseeds = [0, 1]', "seeds is a count"),
        ('hrrp = "cnn"\nepochs = "5"', "whole number"),
        ("hrrp = []", "empty"),
        ("hrrp = cnn", "not valid TOML"),
        ('hrrp = "cnn"\nplugin = "x.py"', "runs no code"),
        (f'hrrp = "cnn"\nseeds = 1000\nepochs = {list(range(1, 200))}', "past the limit"),
    ],
)
def test_a_suite_is_checked_whole_before_anything_trains(text, message, here):
    (here / "bad.toml").write_text(text)
    with pytest.raises(zoo.ZooError, match=message):
        suite.run("bad.toml")
    assert not (here / "zoo-runs").exists()


def test_grids_multiply_inherit_and_yield_to_overrides(here):
    (here / "sub").mkdir()
    (here / "sub/d.npz").touch()
    text = '\ufeffData = "d.npz"\r\nSEEDS = 2\r\n[[Grid]]\r\nhrrp = ["a", "b"]\r\npc = ["c", "none"]\r\n'
    text += '[[Grid]]\r\nhrrp = "a"\r\nseeds = 3'
    (here / "sub/s.toml").write_bytes(text.encode())
    requests = list(read_grid("sub/s.toml").requests)
    assert len(requests) == 9 and {Path(r.data) for r in requests} == {here / "sub/d.npz"}
    assert [(r.hrrp, r.pc, r.data) for r in read_grid("sub/s.toml", seeds=1, data="pec3").requests] == [
        (hrrp, pc, "pec3") for hrrp in "ab" for pc in ("c", None)
    ]


@pytest.mark.parametrize("name", presets())
def test_every_preset_plans(name, tmp_path):
    grid = read_grid(name, data="pec3", seeds=1)
    assert len(_plans(grid, Planner(Store(tmp_path)))) == len(grid.requests) > 1
