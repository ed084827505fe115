import json

import pytest

import suite
from suite.report.compare import compare
from tests.suite.report.commands import zoo
from tests.suite.report.synthetic import write_run, write_seeds, write_varied


def test_a_run_stands_for_all_its_seeds_and_the_verdict_is_the_boards(tmp_path):
    best, *others = suite.leaderboard(write_varied(tmp_path), split="angle:9")
    for row in others:
        found = compare(best["runs"][1], row["runs"][2][:8], tmp_path)
        assert (found["a"]["runs"], found["b"]["runs"]) == (best["runs"], row["runs"])
        assert found["difference"] == pytest.approx(best["metrics"]["accuracy"] - row["metrics"]["accuracy"])
        assert found["significant"] != row["tied_with_best"]


def test_folders_bring_the_seeds_beside_them(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    a, b = write_seeds(tmp_path / "ann", accuracy=0.6), write_seeds(tmp_path / "bo", "gru", accuracy=0.9)
    found = json.loads(zoo("compare", a[0], b[0], "--json").out)
    assert (found["a"]["seeds"], found["b"]["seeds"], found["warnings"]) == (3, 3, [])
    text = zoo("compare", a[0], b[0]).out
    assert "A − B: -30.0 points" in text and "B is more accurate than A." in text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"data": "ships8"}, "different data"),
        ({"split": "angle:90"}, "different splits, angle:9 and angle:90"),
        ({"hrrp": "gru", "views": 60}, "different samples"),
        ({"seed": 1}, "seeds of one configuration"),
    ],
)
def test_runs_that_cannot_be_paired_are_refused(tmp_path, options, message):
    ran = zoo("compare", write_run(tmp_path), write_run(tmp_path, **options))
    assert (ran.code, ran.out) == (2, "") and message in ran.err


def test_it_says_what_the_test_leaves_open(tmp_path):
    a, b = write_run(tmp_path), write_run(tmp_path, overrides={"epochs": 5}, improving=True)
    text = zoo("compare", a, b).out
    for words in ("protocols differ (quick and quick:epochs=5)", "training noise is untested", "B was still"):
        assert words in text
    write_run(tmp_path, seed=1)
    assert "B has one seed" in zoo("compare", a, b).out


def test_a_damaged_run_is_named(tmp_path):
    a, b = write_run(tmp_path), write_run(tmp_path, "gru")
    (b / "predictions.npy").unlink()
    ran = zoo("compare", a, b)
    assert ran.code == 2 and f"{b} is damaged" in ran.err
