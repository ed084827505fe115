"""`--trials`: the seed alone decides the winner."""

from pathlib import Path

import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import suite
import zoo
from suite.data.splits import make_split
from suite.runs import experiment
from suite.studies import trials

pytestmark = pytest.mark.usefixtures("tiny")
STUDY = {"trials": 8, "epochs": 6, "search": "lr=1e-5..3e-2,hrrp.dropout=0+0.2"}


def listed(record):
    return [{key: value for key, value in trial.items() if key != "seconds"} for trial in record["trials"]]


def test_the_best_on_validation_is_tested_alone_and_weak_trials_are_pruned(data_file, monkeypatch):
    tests, counts, test, count = [], [], trials.test, experiment.count_cost
    monkeypatch.setattr(trials, "test", lambda *given: tests.append(1) or test(*given))
    monkeypatch.setattr(experiment, "count_cost", lambda model: counts.append(1) or count(model))
    monkeypatch.setattr(experiment, "_COUNTS", {})
    (record,) = suite.bench("tiny", data=data_file, **STUDY)
    complete = [trial for trial in record["trials"] if trial["state"] == "complete"]
    winner = max(complete, key=lambda trial: (trial["val_accuracy"], -trial["val_loss"]))
    assert (len(tests), len(counts), record["best_trial"]) == (1, 1, winner["number"])
    assert len(record["trials"]) == 8 and record["trials"][0]["settings"] == {} != winner["settings"]
    assert any(trial["state"] == "pruned" and trial["epochs"] < 6 for trial in record["trials"])
    spec, rate = f"tiny:dropout={winner['settings']['hrrp.dropout']}", winner["settings"]["lr"]
    (alone,) = suite.bench(spec, data=data_file, epochs=6, lr=rate, results="alone")
    assert (alone["weights_sha256"], alone["metrics"]) == (record["weights_sha256"], record["metrics"])
    assert suite.evaluate(record)["metrics"] == record["metrics"]
    assert [path.name for path in Path("zoo-runs").iterdir() if path.name != ".locks"] == [record["id"]]


def test_the_winner_is_the_same_under_other_test_labels_any_jobs_and_a_stop(echoes, set_threads, monkeypatch):
    set_threads(1)
    data = echoes()
    (plain,) = suite.bench("tiny", data=data, **STUDY)
    rows, label = make_split(data).test, data.label.copy()
    label[rows] = np.roll(label[rows], 1)
    others = [
        *suite.bench("tiny", data=echoes(label=label), **STUDY),
        *suite.bench("tiny", data=data, jobs=2, results="two", **STUDY),
    ]
    fits, fit = [], trials.fit

    def stopping(*given):
        fits.append(1)
        if len(fits) == 6:
            raise KeyboardInterrupt
        return fit(*given)

    monkeypatch.setattr(trials, "fit", stopping)
    with pytest.raises(KeyboardInterrupt):
        suite.bench("tiny", data=data, results="stopped", **STUDY)
    others += suite.bench("tiny", data=data, results="stopped", **STUDY)
    assert len(fits) == 8 + 1
    for other in others:
        assert (listed(other), other["weights_sha256"]) == (listed(plain), plain["weights_sha256"])


def test_given_options_are_not_searched_even_at_their_defaults(data_file, command):
    (record,) = suite.bench("cnn:width=16,depth=2", data=data_file, trials=2, epochs=1, lr=1e-3)
    assert record["trials"][1]["settings"].keys() == {"hrrp.kernel", "weight_decay", "batch_size"}
    line = suite.leaderboard()[0]["command"].removeprefix("zoo ").replace("'", "")
    assert command(f"{line} --json").json[0]["id"] == record["id"]
    assert "the defaults" in command(line).out


def test_a_plugins_space_is_searched_and_a_trial_may_fail(data_file):
    @zoo.register("hrrp", "fussy", space="width=2+3+4")
    def fussy(channels, width=8):
        if width == 3:
            raise zoo.ZooError("no odd widths")
        return zoo.create("hrrp", "cnn", channels=channels, width=width, depth=1)

    fixed = {"lr": 0.01, "weight_decay": 0.0, "batch_size": 32}
    (record,) = suite.bench("fussy", data=data_file, trials=4, epochs=2, **fixed)
    states = {trial["settings"].get("hrrp.width"): trial["state"] for trial in record["trials"]}
    assert states.keys() == {None, 2, 3, 4} and states[3] == "failed"
    assert suite.load_model(record).hrrp.out_dim == record["trials"][record["best_trial"]]["settings"].get(
        "hrrp.width", 8
    )


@pytest.mark.parametrize("kind", ["hrrp", "pc", "fuse", "temporal", "loss"])
def test_every_built_in_space_holds_options_that_build(kind):
    from suite.runs.spaces import values_of

    for entry in (entry for entry in zoo.registry.entries(kind) if entry.space and entry.name != "timm"):
        for key, text in zoo.specs.parse_spec(f":{entry.space}")[1].items():
            for value in values_of(text):
                assert zoo.specs.resolve(kind, entry.name, **{key: value}).build(num_classes=3, dim=64)


def test_curves_go_to_tensorboard_and_records_to_a_table(echoes):
    data = echoes(classes=["<b>", "c", "d"], name="<script>")
    for folder in ("first", "reused"):
        records = suite.bench("tiny", data=data, epochs=3, tensorboard=folder)
        (run,) = Path(folder).iterdir()
        found = EventAccumulator(str(run)).Reload().Scalars("loss/validation")
        assert [event.value for event in found] == pytest.approx(records[0]["training"]["val_loss"])
    for table in (records, suite.leaderboard()):
        assert table.to_dataframe()["accuracy"].tolist() == [records[0]["metrics"]["accuracy"]]
        assert "<table" in table._repr_html_() and "<script>" not in table._repr_html_()
