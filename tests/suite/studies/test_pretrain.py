import hashlib
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from torch.testing import assert_close

import suite
from suite.runs.reproduce import bench_command
from suite.runs.store import Run
from suite.studies import pretrain as study
from suite.train.pretraining import loop
from zoo import ZooError
from zoo.hrrp.hrrp_base import HrrpBase

SHIPPED = HrrpBase.pretrained_weights


def test_the_shipped_weights_are_named_marked_and_not_needed_again(data_file, command, monkeypatch):
    line = f"bench --hrrp hrrp-base --init pretrained --data {data_file} --shots 3 --epochs 2 --json"
    (record,) = command(line).json
    assert record["init"] == "pretrained" and record["metrics"]["accuracy"] > 0.9  # after two steps
    assert record["config"]["init"] == hashlib.sha256(SHIPPED.read_bytes()).hexdigest()
    assert "--init pretrained" in bench_command([Run.open(Path("zoo-runs", record["id"])).record])
    assert "hrrp-base, pretrained" in command("leaderboard").out
    stored = load_file(SHIPPED)
    monkeypatch.setattr(HrrpBase, "pretrained_weights", "gone")
    tuned = suite.load_model(record).hrrp.state_dict()
    moved = [key for key, x in tuned.items() if not torch.equal(x, stored[key])]
    assert "cnn.0.0.weight" in moved and not [key for key in moved if "running" in key]


@pytest.mark.parametrize(
    "options",
    [
        {"freeze": True, "loss": "arcface"},
        {"pc": "pair-net", "fuse": "concat"},
        {"temporal": "mean:frames=2", "split": "angle:9"},
        {"input": "db", "aspect": "film", "snr": 20},
    ],
)
def test_pretrained_weights_go_with_other_options(options, here, echoes):
    data = echoes(sequence=np.arange(108) % 3) if "temporal" in options else echoes()
    (record,) = suite.bench("hrrp-base", init="pretrained", data=data, epochs=1, **options)
    first = next(suite.load_model(record).hrrp.parameters())
    assert_close(
        first, load_file(SHIPPED)["cnn.0.0.weight"], rtol=0, atol=0 if "freeze" in options else 0.005
    )


def test_an_encoder_without_weights_is_an_error(command, here):
    done = command("bench --hrrp cnn --init pretrained")
    assert done.code == 2 and "No pretrained weights come with 'cnn'" in done.err


def test_pretraining_learns_is_seeded_and_resumes(tiny, monkeypatch):
    monkeypatch.setattr(loop, "ROUND", 10)
    monkeypatch.setattr(study, "_CHECKPOINT_SECONDS", 0)
    whole = suite.pretrain("tiny", steps=30, families=0, results="whole")
    losses = json.loads((whole / "pretraining.json").read_text())["val_loss"]
    assert len(losses) == 3 and losses[-1] < losses[0]
    made, at = [], study.Batches.at

    def stopping(batches, *place):
        made.append(place)
        if place == (0, 25) and made.count(place) == 1:
            raise KeyboardInterrupt
        return at(batches, *place)

    monkeypatch.setattr(study.Batches, "at", stopping)
    with pytest.raises(KeyboardInterrupt):
        suite.pretrain("tiny", steps=30, families=0)
    assert not list(Path("zoo-runs").glob("[!.]*"))
    resumed = suite.pretrain("tiny", steps=30, families=0)
    assert (resumed / "weights.safetensors").read_bytes() == (whole / "weights.safetensors").read_bytes()
    assert suite.pretrain("tiny", steps=30, families=0) == resumed
    assert (made.count((0, 19)), made.count((0, 20))) == (1, 2)
    assert suite.pretrain("tiny", steps=1, families=0, seed=1) != suite.pretrain("tiny", steps=1, families=0)


def test_a_pretraining_that_saw_the_test_rows_is_a_stop(tiny, echoes, data_file, command):
    np.savetxt("rescaled.csv", 3 * echoes().hrrp[::-1, 0] + 1, "%.5f", ",")
    for data in (data_file, "rescaled.csv"):
        folder = command(f"pretrain --hrrp tiny --data {data} --steps 1").out.strip()
        with pytest.raises(ZooError, match=r"Pretraining \w+ learnt from \d+ of the \d+ test rows"):
            suite.bench("tiny", data=data_file, init=folder, epochs=1)
    elsewhere = echoes(cells=32, hrrp=np.random.default_rng(1).uniform(size=(108, 32)))
    (between,) = suite.bench("tiny", data=elsewhere, init=folder, epochs=1)
    with pytest.raises(ZooError, match="learnt from"):
        suite.bench("tiny", data=data_file, init=between["id"], epochs=1)


def test_the_training_side_is_fair_to_pretrain_on(data_file, tiny):
    folder = suite.pretrain(data=data_file, split="angle:9", steps=1)
    start = json.loads((folder / "pretraining.json").read_text())["method"]["start"]
    assert start == hashlib.sha256(SHIPPED.read_bytes()).hexdigest()
    (record,) = suite.bench("hrrp-base", data=data_file, split="angle:9", init=folder.name[:8], epochs=1)
    assert record["init"] == folder.name and len(suite.leaderboard()) == 1
    with pytest.raises(ZooError, match="use its encoder: --hrrp hrrp-base"):
        suite.bench("tiny", data=data_file, init=folder)
    for name in ("weights.safetensors", "inherited.npz", "pretraining.json"):
        (Path(shutil.copytree(folder, f"without {name}")) / name).write_bytes(b"")
        with pytest.raises(ZooError, match="damaged"):
            suite.bench("hrrp-base", data=data_file, split="angle:9", init=f"without {name}")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--steps 0", "--steps must be"),
        ("--families -1", "--families must be"),
        ("--split angle:9", "--data: add that"),
        ("--hrrp template", "classical"),
        ("--data pec3 --split kfold:3", "leaves none"),
    ],
)
def test_mistakes(options, message, here, command):
    done = command(f"pretrain {options}")
    assert done.code == 2 and message in done.err


@pytest.mark.cuda
def test_a_gpu_pretrains_and_fine_tunes_as_a_cpu_does(here, echoes):
    folders = [
        suite.pretrain(steps=3, families=0, device=device, results=device) for device in ("cpu", "cuda")
    ]
    losses = [json.loads((folder / "pretraining.json").read_text())["train_loss"] for folder in folders]
    np.testing.assert_allclose(*losses, rtol=0.02)
    (record,) = suite.bench("hrrp-base", init="pretrained", data=echoes(), epochs=20, device="cuda")
    assert record["metrics"]["accuracy"] > 0.9
