"""An option or a kind of split is added in one place, and the test rows never reach `fit`."""

import inspect
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import suite
import zoo
from suite.data.splits import make_split
from suite.runs.request import OPTIONS

pytestmark = pytest.mark.usefixtures("here")
ROOT = Path(__file__).parents[3]

USE = """
import json, pathlib, shlex, sys, suite
from suite.cli.main import app
assert pathlib.Path(suite.__file__).resolve().is_relative_to(pathlib.Path.cwd())
(first,) = suite.bench("template", data="echoes.npz", label_smoothing=0.5, day=3)
pathlib.Path("s.toml").write_text("hrrp = 'template'\\ndata = 'echoes.npz'\\nlabel_smoothing = 0.5\\nday = 3")
assert suite.run("s.toml").records[0]["id"] == first["id"]
(row,) = suite.leaderboard()
app(shlex.split(row["command"])[1:], standalone_mode=False)
assert first["config"]["settings"]["label_smoothing"] == 0.5 and len(suite.leaderboard()) == 1
print(row["command"], suite.bench("template", data="echoes.npz")[0]["id"], sep="\\n")
"""


def test_an_option_is_one_field(data_file):
    for package in ("zoo", "suite"):
        shutil.copytree(ROOT / package, package, ignore=shutil.ignore_patterns("__pycache__"))
    source = Path("suite/runs/request.py")
    fields = """
    label_smoothing: float | None = _option("protocol", float, None, "")
    day: int | None = _option("setting", int, None, "")
    seed: int = 0"""
    source.write_text(source.read_text("utf-8").replace("\n    seed: int = 0", fields), "utf-8")
    *_, command, plain = subprocess.check_output([sys.executable, "-c", USE], text=True).splitlines()
    assert "--label-smoothing 0.5 --day 3" in command
    assert plain == suite.bench("template", data=data_file, results="before")[0]["id"]


def test_every_option_is_a_keyword_and_comes_back_in_the_command(tiny, data_file, command):
    assert OPTIONS.keys() <= inspect.signature(suite.bench).parameters.keys()
    options = {
        "split": "random",
        "protocol": "quick:lr=0.01",
        "epochs": 1,
        "shots": 5,
        "precision": "BFloat16",
    }
    (record,) = suite.bench("tiny", data=data_file, independent=True, **options)
    line = shlex.split(suite.leaderboard()[0]["command"])
    assert command(f"{' '.join(line[1:])} --json").json[0]["id"] == record["id"]


def test_a_kind_of_split_is_one_function_and_the_guard_holds_on_it(echoes):
    @zoo.register("split", "every")
    def every(dataset, argument=""):
        return np.arange(len(dataset)) // int(argument) % 3

    hrrp = echoes().hrrp
    hrrp[6] = hrrp[0]
    (record,) = suite.bench("template", data=echoes(hrrp=hrrp), split="EVERY:3")
    assert (record["split"], record["counts"]["test"], record["counts"]["moved"]) == ("every:3", 35, 1)


@pytest.mark.parametrize("model", ["tiny", "pca-svm"])
def test_the_weights_do_not_depend_on_the_test_rows(model, tiny, echoes):
    data, random = echoes(), np.random.default_rng(1)
    rows, hrrp, label = make_split(data).test, data.hrrp.copy(), data.label.copy()
    hrrp[rows], label[rows] = random.uniform(size=hrrp[rows].shape), random.permutation(label[rows])
    first, second = (suite.bench(model, data=d, epochs=2)[0] for d in (data, echoes(hrrp=hrrp, label=label)))
    assert first["weights_sha256"] == second["weights_sha256"] and first["metrics"] != second["metrics"]
