import json
import shlex
import shutil
import statistics

import numpy as np
import pytest

import suite
from tests.suite.report.commands import board, zoo
from tests.suite.report.synthetic import CPU, write_run, write_seeds, write_varied
from zoo.errors import ZooError


@pytest.fixture(scope="module")
def varied(tmp_path_factory):
    return write_varied(tmp_path_factory.mktemp("runs"))


def edit(folder, change):
    record = json.loads((folder / "record.json").read_text())
    change(record)
    (folder / "record.json").write_text(json.dumps(record, sort_keys=True))


def test_rows_average_their_seeds_and_are_ranked(varied):
    rows = suite.leaderboard(varied, split="angle:9")
    assert [(row["rank"], row["tied_with_best"], row["seeds"]) for row in rows] == [
        (1, True, 3), (2, True, 3), (3, False, 3), (4, False, 3),
    ]  # fmt: skip
    for row in rows:
        records = [json.loads((varied / run / "record.json").read_text()) for run in row["runs"]]
        for metric, mean in row["metrics"].items():
            each = [record["metrics"][metric] for record in records]
            assert (mean, row["spread"][metric]) == pytest.approx((np.mean(each), statistics.stdev(each)))
            assert row["intervals"][metric][0] < mean < row["intervals"][metric][1]
        assert row["class_recall"] == pytest.approx(np.mean([r["class_recall"] for r in records], axis=0))


def test_python_and_json_give_the_same_rows(varied):
    printed = json.loads(board(varied, "--json", "--hrrp", "cnn", "--hrrp", "none"))
    assert len(printed) == 4 and printed == suite.leaderboard(varied, hrrp=["cnn", "none"])


def test_runs_that_differ_in_data_split_protocol_or_samples_are_never_ranked_together(tmp_path):
    for options in ({}, {"data": "b"}, {"split": "random"}, {"overrides": {"epochs": 5}}):
        write_run(tmp_path, **options)
    write_run(tmp_path, "gru", views=90)
    edit(write_run(tmp_path, "rnn"), lambda record: record["config"].update(data_hash="0" * 16))
    edit(write_run(tmp_path, "tcn"), lambda record: record["config"].update(training_revision=2))
    rows = suite.leaderboard(tmp_path)
    assert len({row["board"] for row in rows}) == len(rows) == 7
    assert len(json.loads(board(tmp_path, "--pivot", "--json"))) == 6


def test_versions_of_a_model_stay_apart_but_the_order_of_options_does_not_matter(tmp_path):
    write_run(tmp_path, "cnn:a=1,b=2")
    write_run(tmp_path, "cnn:b=2,a=1", seed=1)
    write_run(tmp_path, "cnn:a=1,b=2", revision=2, accuracy=0.5)
    first, second = suite.leaderboard(tmp_path)
    assert (first["seeds"], second["seeds"]) == (2, 1) and first["name"] != second["name"]


def test_a_board_shows_the_latencies_of_one_device(tmp_path):
    for name, device, latency in (("a", "H100", 1), ("b", "H100 PCIe", 2), ("c", "H100 PCIe", 3)):
        write_run(tmp_path, name, device=device, latency=latency)
    write_run(tmp_path, "a", device="H100", split="random")

    def latencies(device):
        return {
            r["name"]: r["cost"]["latency_ms"] for r in suite.leaderboard(tmp_path, device, split="angle")
        }

    assert latencies(None) == latencies("pcie") == {"a": None, "b": 2, "c": 3}
    assert latencies("H100") == {"a": 1, "b": None, "c": None}
    assert (
        len({line["cost"]["device"] for line in json.loads(board(tmp_path, "--pivot", "--json"))} - {None})
        == 1
    )


def test_robustness_averages_the_seeds_stressed_by_the_newest_revision(tmp_path):
    for seed, (robustness, revision) in enumerate([(0.6, 2), (0.7, 2), (0.1, 1), (None, 1)]):
        write_run(tmp_path, seed=seed, robustness=robustness, stress_revision=revision)
    (row,) = suite.leaderboard(tmp_path)
    assert row["robustness"] == pytest.approx(0.65) and row["stressed_runs"] == row["runs"][:2]


@pytest.mark.parametrize(
    ("filters", "count"),
    [
        ({"hrrp": "CNN"}, 2),
        ({"pc": "dgcnn"}, 4),
        ({"pc": "dgcnn:"}, 2),
        ({"pc": "dgcnn:k=16", "split": "angle:180"}, 1),
        ({"fuse": "none", "data": "pec3", "protocol": "quick"}, 6),
    ],
)
def test_filters(varied, filters, count):
    assert len(suite.leaderboard(varied, **filters)) == count


@pytest.mark.parametrize(
    ("filters", "message"),
    [
        ({"split": "angle:18"}, "split 'angle:18'. There are: 'angle:180', 'angle:9'"),
        ({"hrrp": ["cnn", "lstm"]}, "hrrp 'lstm'. There are: 'cnn', 'cnn-transformer', 'conformer', 'none'"),
        ({"hrrp": "cnn", "fuse": "bica"}, "with --hrrp cnn has fuse 'bica'. There are: 'none'"),
        ({"device": "4090"}, CPU),
    ],
)
def test_a_filter_that_matches_nothing_says_what_exists(varied, filters, message):
    with pytest.raises(ZooError) as refusal:
        suite.leaderboard(varied, **filters)
    assert message in str(refusal.value)


def test_copied_folders_merge(tmp_path):
    first, second = write_seeds(tmp_path / "ann", seeds=2)
    shutil.copytree(second, copy := tmp_path / "bo" / "zoo-runs" / second.name)
    stress = {"revision": 1, "robustness": 0.5, "curves": {}}
    edit(
        copy, lambda r: r.update(stress=stress, costs={"GPU": r["cost"] | {"device": "GPU", "latency_ms": 9}})
    )
    third = write_run(tmp_path / "bo", seed=2)
    (row,) = suite.leaderboard(tmp_path, "GPU")
    assert row["runs"] == [first.name, second.name, third.name]
    assert (row["cost"]["latency_ms"], row["robustness"]) == (9, 0.5)


DAMAGE = {
    "cut record": lambda run: (run / "record.json").write_text('{"format": 1, "id'),
    "binary record": lambda run: (run / "record.json").write_bytes(b"\xff\x00"),
    "later format": lambda run: edit(run, lambda record: record.update(format=3)),
    "ragged confusion": lambda run: edit(run, lambda record: record["confusion"][0].pop()),
    "lost intervals": lambda run: edit(run, lambda record: record["intervals"].clear()),
    "raised accuracy": lambda run: edit(run, lambda record: record["metrics"].update(accuracy=1)),
    "raised F1": lambda run: edit(run, lambda record: record["metrics"].update(f1=1)),
    "no predictions": lambda run: (run / "predictions.npy").unlink(),
    "empty predictions": lambda run: (run / "predictions.npy").write_bytes(b""),
    "other array": lambda run: np.save(run / "predictions.npy", np.zeros(3)),
    "broken header": lambda run: (run / "predictions.npy").write_bytes(
        (run / "predictions.npy").read_bytes().replace(b"}", b"(", 1)
    ),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_corrupt_run_is_named_and_loses_no_other(tmp_path, damage):
    runs = write_seeds(tmp_path)
    DAMAGE[damage](runs[0])
    ran = zoo("leaderboard", "--results", tmp_path, "--json")
    assert ran.code == 0 and str(runs[0]) in ran.err
    assert json.loads(ran.out)[0]["runs"] == [run.name for run in runs[1:]]


def test_the_command_quotes_everything_that_decides_a_run(tmp_path):
    plugins = {"mine": "my net.py", "x": "hrrp-extra 1.2"}
    overrides = {"epochs": 5, "patience": 2, "shots": 3}
    write_seeds(tmp_path, "mine:k=2", data="it's $(x).npz", overrides=overrides, plugins=plugins)
    assert shlex.split(suite.leaderboard(tmp_path)[0]["command"]) == [
        "zoo", "bench", "--hrrp", "mine:k=2", "--data", "it's $(x).npz", "--split", "angle:9",
        "--protocol", "quick:patience=2", "--epochs", "5", "--shots", "3", "--seeds", "3",
        "--plugin", "my net.py",
    ]  # fmt: skip


def test_the_command_gives_the_same_runs_again(tmp_path):
    options = {"split": "angle:90", "protocol": "quick:lr=0.01", "epochs": 1, "shots": 2, "seeds": 2}
    records = suite.bench("template", results=tmp_path, **options)
    (row,) = suite.leaderboard(tmp_path)
    again = zoo(*shlex.split(row["command"])[1:], "--results", tmp_path, "--json")
    assert [record["id"] for record in json.loads(again.out)] == [r["id"] for r in records] == row["runs"]
