"""Temporal heads, the aspect, few shots, fine-tuning and protocol settings, each in both directions."""

import shlex
import shutil

import numpy as np
import onnxruntime
import pandas as pd
import pytest
import torch

import suite
from suite.data.splits import make_split
from suite.runs.planner import Planner
from suite.runs.request import Request
from suite.runs.store import Run
from suite.train.batches import Epochs
from zoo import ZooError

pytestmark = pytest.mark.usefixtures("tiny")
CPU = torch.device("cpu")
QUICK = {"lr": 1e-2, "augment": "none"}


def bumps(width, random):
    offset = np.arange(32) - 16 + random.uniform(-3, 3, (len(width), 1))
    return np.exp(-((offset / width[:, None]) ** 2)) + random.uniform(0, 0.2, offset.shape)


def ordered(count=160, seed=0):
    """Recordings of four frames, whose echo widens in one class and narrows in the other."""
    row = np.arange(4 * count)
    label, random = row // 4 % 2, np.random.default_rng(seed)
    width = 1 + 2 * np.where(label, row % 4, 3 - row % 4)
    points = random.uniform(size=(len(row), 12, 3))
    return suite.Dataset(bumps(width, random), points, label=label, classes=["in", "out"], sequence=row // 4)


def turning(count=600, seed=0):
    """Each class looks from ahead as the other does from behind."""
    random, label = np.random.default_rng(seed), np.arange(count) % 2
    aspect = random.uniform(20, 160, count) + 180 * random.integers(0, 2, count)
    return suite.Dataset(bumps(1 + 6 * (label ^ (aspect > 180)), random), label=label, aspect_deg=aspect)


def accuracy(*model, **options):
    return suite.bench(*model, **QUICK | options)[0]["metrics"]["accuracy"]


@pytest.mark.parametrize("head", ["gru", "transformer", "mamba", "mean", None])
def test_a_class_that_only_order_reveals(head):
    found = accuracy("tiny", data=ordered(400), temporal=head and f"{head}:frames=4", epochs=6, lr=3e-3)
    assert found < 0.65 if head in ("mean", None) else found > 0.95


@pytest.mark.parametrize("seed", range(8))
def test_no_window_crosses_a_sequence_or_a_side(seed):
    random = np.random.default_rng(seed)
    sequence = random.permutation(np.repeat(np.arange(24), random.integers(1, 200 if seed % 2 else 20, 24)))
    data = suite.Dataset(random.uniform(size=(len(sequence), 8)), label=sequence % 2, sequence=sequence)
    split = ["random", "kfold:3"][seed // 4]
    plan, whole = (
        Planner().plan(Request("tiny", data=data, split=split, temporal="mean:frames=3")),
        make_split(data, split),
    )
    for side in ("train", "val", "test"):
        windows = plan.material(CPU).take(getattr(plan.split, side)).index.numpy()
        assert np.isin(windows, getattr(whole, side)).all() and (
            side == "train" or len(np.unique(windows)) == windows.size
        )
        for first, *rest in windows.tolist():
            assert np.flatnonzero(sequence[first:] == sequence[first])[1:3].tolist() == [
                row - first for row in rest
            ]


def test_a_temporal_run_predicts_evaluates_and_exports(command, here):
    options = {"data": ordered(), "temporal": "gru:frames=4", "epochs": 12} | QUICK
    (record,), new = suite.bench("tiny", **options), ordered(10, seed=1)
    table = pd.DataFrame(new.hrrp[:, 0]).add_prefix("cell").assign(sequence=new.sequence)
    table.to_csv("new.csv", index=False)
    answers = command(f"predict {record['id']} new.csv --json").json
    assert [answer["class"] for answer in answers] == ["in", "out"] * 5 and "line 5" in answers[0]["source"]
    assert (suite.evaluate(record, new)["samples"], suite.evaluate(record, options["data"])["samples"]) == (
        10,
        24,
    )
    (logits,) = onnxruntime.InferenceSession(suite.export(record)).run(
        ["logits"], {"hrrp": new.hrrp.reshape(10, 4, 1, 32)}
    )
    assert logits.argmax(1).tolist() == [0, 1] * 5
    assert suite.stress(record, data=options["data"])["curves"]["noise"]["accuracy"][0] == 1
    one_frame = suite.bench("tiny", **options | {"temporal": "gru:frames=1", "epochs": 1})[0]
    assert record["cost"]["macs"] == pytest.approx(4 * one_frame["cost"]["macs"], rel=0.01)
    suite.bench("tiny", **options | {"temporal": "mean:frames=4"})
    assert sorted(row["board"].endswith("4 frames") for row in suite.leaderboard()) == [False, True, True]


@pytest.mark.parametrize("fuse", ["concat", "experts"])
def test_everything_at_once_on_both_sensors(fuse):
    data = ordered(40).changed(aspect_deg=np.arange(160) // 4)
    options = {
        "temporal": "mamba:frames=2",
        "aspect": "film:error=3",
        "input": "db+true-size",
        "loss": "centre",
    }
    (record,) = suite.bench("tiny", "gnn:k=4", fuse, data=data, split="random", epochs=1, snr=10, **options)
    assert options.items() <= record.items() and suite.evaluate(record, data)["metrics"] == record["metrics"]


@pytest.mark.parametrize("aspect", ["film", "concat", "film:error=360", None])
def test_a_class_that_only_the_aspect_reveals(aspect):
    found = accuracy("tiny", data=turning(), split="random", aspect=aspect, epochs=10)
    assert found > 0.95 if aspect in ("film", "concat") else found < 0.65


def test_a_run_with_the_aspect_needs_it_to_predict(command, here):
    (record,) = suite.bench("tiny", data=turning(), split="random", aspect="film", epochs=10, **QUICK)
    new = turning(20, seed=1)
    table = pd.DataFrame(new.hrrp[:, 0]).add_prefix("cell")
    table.to_csv("without.csv", index=False)
    table.assign(azimuth=new.aspect_deg).to_csv("with.csv", index=False)
    assert [answer["class"] for answer in command(f"predict {record['id']} with.csv --json").json] == [
        "0",
        "1",
    ] * 10
    done = command(f"predict {record['id']} without.csv")
    assert done.code == 2 and "aspect" in done.err
    feed = {"hrrp": new.hrrp, "aspect": new.aspect_deg.astype(np.float32)}
    assert (
        onnxruntime.InferenceSession(suite.export(record)).run(["logits"], feed)[0].argmax(1).tolist()
        == [0, 1] * 10
    )
    assert command(f"embed {record['id']} with.csv --out e.npz").code == 0
    with np.load("e.npz") as saved:
        expected = suite.load_model(record).forward_features(
            **{k: torch.from_numpy(x) for k, x in feed.items()}
        )
        np.testing.assert_allclose(saved["features"], expected.detach(), atol=1e-5)


def test_shots_limit_validation_too_and_earlier_runs_keep_their_board(echoes, here, command):
    (record,) = suite.bench("template", data=echoes(300), shots=4)
    (more,) = suite.bench("template", data=echoes(300), shots=40)
    assert [(r["counts"]["train"], r["counts"]["val"]) for r in (record, more)] == [(12, 12), (120, 66)]
    assert "12 for training and 12 for validation" in command("leaderboard").out
    earlier = shutil.copytree(here / "zoo-runs" / record["id"], here / "zoo-runs" / ("0" * 16))
    old = Run.open(earlier).record
    Run.open(earlier).amend(
        lambda _: old.model_copy(
            update={"id": "0" * 16, "config": old.config.model_copy(update={"validation_shots": None})}
        )
    )
    assert [row["board"].endswith("all validation labels") for row in suite.leaderboard()] == [
        False,
        True,
        False,
    ]


def test_a_source_hands_down_the_input_steps_of_its_encoder(echoes):
    (source,) = suite.bench("tiny", data=echoes(), epochs=1, input="align+power:exponent=0.3")
    options = {"data": turning(120, seed=1), "split": "random", "epochs": 1, "init": source, "freeze": True}
    inherited, own = (suite.bench("tiny", **options, input=steps)[0] for steps in (None, "l2"))
    assert (inherited["input"], own["input"]) == (source["input"], "l2")
    x = torch.rand(2, 1, 32)
    torch.testing.assert_close(*(suite.load_model(r).input("hrrp", x) for r in (source, inherited)))


def test_fine_tuning_starts_from_the_encoder_and_freezing_keeps_it(echoes):
    (source,) = suite.bench("tiny", data=echoes(), epochs=4, lr=0.1)
    options = {"data": turning(120, seed=1), "split": "random", "epochs": 2}
    runs = [
        suite.bench("tiny", **options, **more)[0]
        for more in ({"init": source, "freeze": True}, {"init": source["id"][:8]}, {})
    ]
    first, *others = (
        torch.cat(
            [x.flatten().float() for k, x in suite.load_model(r).hrrp.state_dict().items() if "weight" in k]
        )
        for r in (source, *runs)
    )
    frozen, tuned, fresh = ((each - first).norm() for each in others)
    assert frozen == 0 < tuned < fresh / 10 and [run["init"] for run in runs] == [source["id"]] * 2 + [None]
    torch.testing.assert_close(
        *(suite.load_model(r).hrrp.state_dict() for r in (source, runs[0])), rtol=0, atol=0
    )
    rows = suite.leaderboard(split="random")
    assert (
        len({row["board"] for row in rows}) == 1 and sum(source["id"][:8] in row["name"] for row in rows) == 2
    )


def test_a_source_that_saw_the_test_rows_is_a_stop(echoes, here):
    data = echoes(216)
    (source,) = suite.bench("tiny", data=data, split="random", epochs=1)
    suite.bench("tiny", data=data, split="random", init=source, epochs=1)
    (child,) = suite.bench("tiny", data=turning(120), init=source, epochs=1)
    rescaled = suite.Dataset(3 * data.hrrp[::-1] + 1e-4, label=data.label[::-1] % 2)
    for init, options in [
        (source, {"data": data, "split": "angle:9"}),
        (source, {"data": data, "split": "kfold:3"}),
        (source, {"data": rescaled}),
        (source, {"data": data, "split": "random", "task": "open:unknown=wide"}),
        (child, {"data": data, "split": "angle:9"}),
    ]:
        with pytest.raises(ZooError, match="learnt from"):
            suite.bench("tiny", init=init, epochs=1, **options)


def test_a_setting_is_one_run_however_it_is_given_and_comes_back_in_the_command(command, data_file):
    typed = "quick:lr=0.02,optimizer=SGD,weight_decay=0,schedule=cosine,augment=shift+noise,snr=0"
    (record,) = suite.bench(
        "tiny", data=data_file, protocol=typed, epochs=1, loss="focal", input="power+align"
    )
    line = shlex.split(suite.leaderboard()[0]["command"])
    assert "--optimizer" in line and command(f"{' '.join(line[1:])} --json").json[0]["id"] == record["id"]
    wanted = {"optimizer": "sgd", "weight_decay": 0, "schedule": "cosine", "augment": "noise+shift", "snr": 0}
    assert wanted.items() <= record["config"]["settings"].items()


def first_epoch(data, **options):
    plan = Planner().plan(Request("tiny", data=data, split="random", independent=True, **options))
    batches = Epochs(*plan.sides(CPU)[0], plan.protocol, 0, plan.blueprint.build().input).batches(0)
    return torch.cat([inputs["hrrp"] for inputs, _ in batches])


def test_each_augmentation_can_be_left_out_or_used_alone(echoes):
    effects = ["noise", "shift", "stretch", "ripple", "blur", "spikes"]
    clean, data = first_epoch(echoes(), augment="none"), echoes()
    assert all(not torch.allclose(first_epoch(data, augment=name), clean, atol=1e-3) for name in effects)
    torch.testing.assert_close(first_epoch(data, augment="+".join(f"no-{name}" for name in effects)), clean)


@pytest.mark.parametrize("scale", ["linear", "db", "complex"])
def test_training_noise_has_the_snr_that_was_asked_for(scale):
    amplitude = np.tile(np.where(np.arange(64) < 16, 2.0, 1e-4), (400, 1))  # a mean power of 1
    hrrp = {"linear": amplitude, "db": 20 * np.log10(amplitude), "complex": 1j * amplitude}[scale]
    data = suite.Dataset(hrrp, label=np.arange(400) % 2, scale=scale.replace("complex", "linear"))
    found = first_epoch(data, snr=10, augment="none", input="complex" if scale == "complex" else "l2")
    power = 10 ** (found / 10) if scale == "db" else found.abs().square()
    assert float(power[..., 16:].mean()) == pytest.approx(0.1, rel=0.05)


@pytest.mark.parametrize(
    "options, cause",
    [
        ("--freeze", "add --init"),
        ("--init pretrained", "No pretrained"),
        ("--init 1234", "neither"),
        ("--search lr=1..2", "add --trials"),
        ("--temporal gru", "`sequence`"),
        ("--input complex", "are real"),
        ("--input true-size", "add --pc"),
        ("--input decibel", "Unknown input step"),
        ("--task open:unknown=narrow+wide", "two or more"),
        ("--task open:unknown=broad", "Unknown class"),
        ("--task open", "unknown"),
        ("--task episodes:novel=wide", "as many novel classes"),
        ("--augment noise+no-shift", "not both"),
        ("--augment mixup", "Unknown augmentation"),
        ("--optimizer lion", "sgd"),
        ("--lr 0.1 --protocol quick:lr=0.2", "twice"),
        ("--hrrp template --loss focal", "no loss"),
        ("--hrrp template --aspect film", "leave out --aspect"),
        ("--hrrp template --trials 3", "nothing to search"),
        ("--trials 3 --search hrrp.size=1..4", "Unknown tiny option"),
        ("--trials 3 --search lr=-1..1", "Cannot search lr"),
        ("--trials 3 --lr 0.1 --search lr=1e-3..1", "both set and searched"),
        ("--pc dgcnn --fuse experts --loss arcface", "one linear layer"),
    ],
)
def test_what_makes_no_sense_stops_before_training(command, data_file, here, options, cause):
    done = command(f"bench --hrrp tiny --data {data_file} {options}")
    assert done.code == 2 and cause in " ".join(done.err.split()) and not (here / "zoo-runs").exists()
