"""`zoo bench` and the run store, end to end."""

import errno
import itertools
import json
import shutil
import signal
import subprocess
import sys
import threading
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pytest
import torch

import suite
import zoo
from suite.runs.store import Store
from suite.runtime.device import working_on
from suite.runtime.idle import busy, idle
from tests.folders import in_results
from zoo.inference.methods import DEFAULTS


def test_the_main_job(here, command):
    line = "bench --hrrp conformer --pc dgcnn:k=20 --fuse bica --epochs 1 --shots 4"
    (record,) = command(f"{line} --json").json
    assert record["model"] == {"hrrp": "conformer", "pc": "dgcnn", "fuse": "bica"}
    assert [record[key] for key in ("format", "data", "split", "protocol", "seed")] == [
        2,
        "pec3",
        "angle:9",
        "quick",
        0,
    ]
    assert record["overrides"] == {"epochs": 1, "shots": 4} and np.sum(record["confusion"]) == 120
    for name, value in record["metrics"].items():
        assert record["intervals"][name][0] <= value <= record["intervals"][name][1]
    assert all(
        record["cost"][key] > 0 for key in ("params", "macs", "latency_ms", "throughput", "peak_memory_mb")
    )
    assert json.loads((here / "zoo-runs" / record["id"] / "record.json").read_text()) == record
    shown = command(line)
    assert (
        "Reusing" in shown.err
        and f"{100 * record['metrics']['accuracy']:.1f}" in shown.out
        and "cylinder" in shown.out
    )


@pytest.mark.cuda
def test_the_main_job_on_a_gpu(here):
    (record,) = suite.bench("conformer", "dgcnn", "bica")
    assert record["cost"]["device"] == torch.cuda.get_device_name() and record["metrics"]["accuracy"] >= 0.93


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--hrrp confomer", "Did you mean 'conformer'?"),
        ("--hrrp conformer:heads=5", "heads must divide"),
        ("--hrrp cnn --fuse bica", "joins two modalities"),
        ("--pc dgcnn --data profiles.npz", "has no point clouds"),
        ("--hrrp cnn --device cuda:99", "GPU"),
        ("--hrrp cnn --device gpu", "Unknown device"),
        ("--hrrp cnn --data nan.npz", "NaN"),
        ("--hrrp cnn --data profiles.npz --split angle:360", "leaves no validation samples"),
        ("--hrrp cnn --data pec4", "Did you mean 'pec3'?"),
        ("--hrrp cnn --data absent.npz", "no file or folder absent.npz"),
        ("--hrrp cnn --protocol quik", "Did you mean 'quick'?"),
        ("--hrrp cnn --protocol quick:batch_size=1", "batch_size"),
        ("--hrrp cnn --epochs 0", "--epochs must be"),
        ("--hrrp cnn --seeds 0", "--seeds"),
        ("--hrrp cnn --results nan.npz", "is a file"),
        ("--hrrp cnn --plugin absent.py", "absent.py"),
    ],
)
def test_a_mistake_gets_one_message_before_training(options, message, here, echoes, command):
    dataset = echoes(points=None)
    suite.save_dataset(dataset, "profiles.npz")
    np.savez("nan.npz", **dataset.arrays() | {"hrrp": dataset.hrrp * np.nan})
    done = command(f"bench {options} --json")
    assert (done.code, done.out, done.err.count("\n")) == (2, "", 1) and message in done.err
    assert not (here / "zoo-runs").exists()


def test_a_run_is_reused_until_forced_or_changed(tiny, echoes, here):
    def bench(hrrp="tiny", **options):
        return suite.bench(hrrp, **{"data": echoes(), "epochs": 1} | options)[0]

    first = bench()
    (here / "zoo-runs" / first["id"] / "notes.txt").write_text("mine")
    assert bench() == bench("tiny:dropout=0.1") == bench(epochs=None, protocol="quick:epochs=1") == first
    forced = bench(force=True)
    assert (
        forced["training"]["seconds"] != first["training"]["seconds"]
        and forced["metrics"] == first["metrics"]
    )
    assert (here / "zoo-runs" / first["id"] / "notes.txt").read_text() == "mine"
    changed = [
        bench("tiny:dropout=0"),
        bench(epochs=2),
        bench(split="random"),
        bench(shots=3),
        bench(data=echoes(cells=33)),
    ]
    tiny.write_text(tiny.read_text().replace("ReLU", "GELU"))
    del sys.modules[next(name for name in sys.modules if name.startswith("zoo.plugin_"))]
    zoo.load_plugin(tiny)
    assert len({record["id"] for record in [first, *changed, bench()]}) == 7


def test_stored_runs_inside_a_data_folder_are_not_read_as_data(tiny, echoes):
    dataset = echoes()
    for number, name in enumerate(dataset.classes):
        np.save(f"{name}.npy", dataset.hrrp[dataset.label == number, 0])
    assert suite.bench("tiny", data=".", epochs=1) == suite.bench("tiny", data=".", epochs=1)


def test_options_of_any_type_name_a_run_and_come_back(tiny, echoes):
    @zoo.register("hrrp", "filed")
    def filed(file: Path = Path("a"), kind: int = None, limit=float("inf")):  # noqa: RUF013
        encoder = zoo.create("hrrp", "tiny")
        encoder.given = (file, kind, limit)
        return encoder

    first, second = (suite.bench(f"filed:file={name}", data=echoes(), epochs=1)[0] for name in "bc")
    assert first["id"] != second["id"]
    assert suite.load_model(second).hrrp.given == (Path("c"), None, float("inf"))


def test_arrays_changed_in_place_are_new_data(tiny, echoes):
    dataset = echoes()
    (before,) = suite.bench("tiny", data=dataset, epochs=1)
    dataset.hrrp[:, :, 0] = 0
    assert suite.bench("tiny", data=dataset, epochs=1)[0]["id"] != before["id"]


def test_a_record_without_weights_is_finished_and_gains_a_cost_for_each_device(
    tiny, echoes, here, monkeypatch, command
):
    (first,) = suite.bench("tiny", data=echoes(), epochs=1)
    (here / "zoo-runs" / first["id"] / "weights.safetensors").unlink()
    for module in ("suite.runs.timings", "suite.measure.cost"):
        monkeypatch.setattr(f"{module}.describe_device", lambda device: "Another")
    (second,) = suite.bench("tiny", data=echoes(), epochs=1)
    assert second["training"] == first["training"] and second["cost"]["device"] == "Another"
    assert second["costs"][first["cost"]["device"]] == first["cost"]
    (third,) = command("profile --results zoo-runs --json").json
    assert len(third["costs"]) == 2 and third["cost"]["latency_ms"] != second["cost"]["latency_ms"]
    with pytest.raises(zoo.ZooError, match=r"without its weights.* --hrrp tiny .* --epochs 1 .*--force"):
        suite.load_model(first["id"][:6])


def test_damage_is_named_and_loses_no_other_run(tiny, echoes, here):
    records = suite.bench("tiny", data=echoes(), epochs=1, seeds=3)
    folders = [here / "zoo-runs" / record["id"] for record in records]
    (folders[0] / "record.json").write_text("{")
    shutil.copy(folders[2] / "weights.safetensors", folders[1])
    runs, (problem,) = Store().runs()
    assert len(runs) == 2 and records[0]["id"] in problem
    with pytest.raises(zoo.ZooError, match="another training"):
        suite.load_model(folders[1])
    assert suite.bench("tiny", data=echoes(), epochs=1)[0]["metrics"] == records[0]["metrics"]
    (folders[0] / "record.json").write_text(json.dumps(records[0] | {"format": 3}))
    with pytest.raises(zoo.ZooError, match="Upgrade"):
        suite.bench("tiny", data=echoes(), epochs=1)


@pytest.mark.parametrize("error", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left on device")])
def test_an_interrupted_save_keeps_the_earlier_run(tiny, echoes, here, monkeypatch, error):
    def stop(path):
        raise error

    (first,) = suite.bench("tiny", data=echoes(), epochs=1)
    monkeypatch.setattr("suite.runs.store.flush_to_disk", stop)
    with pytest.raises(type(error)):
        suite.bench("tiny", data=echoes(), epochs=1, force=True)
    assert [path.name for path in in_results()] == [first["id"]]
    assert suite.bench("tiny", data=echoes(), epochs=1) == [first]


def test_ctrl_c_leaves_nothing(tiny, data_file, here):
    tiny.write_text(
        tiny.read_text().replace(
            "        return self", "        print('step', flush=True)\n        return self"
        )
    )
    line = f"bench --hrrp tiny --plugin tiny.py --data {data_file} --epochs 100000"
    process = subprocess.Popen(
        [sys.executable, "-m", "suite.cli", *line.split()],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job ignores it
    )
    assert "step\n" in iter(process.stderr.readline, "")
    process.send_signal(signal.SIGINT)
    assert "Traceback" not in process.communicate()[1] and process.returncode == 130
    assert list(in_results()) == []


def test_a_crash_in_a_plugin_says_where(tiny, data_file, command):
    tiny.with_name("faulty.py").write_text(
        tiny.read_text().replace('"tiny"', '"faulty"').replace("(1, 2)\n", "(1, 9)\n")
    )
    done = command(f"bench --hrrp faulty --plugin faulty.py --data {data_file}")
    assert done.code == 1 and "IndexError" in done.err and "faulty.py, line 16" in done.err


def test_timing_waits_for_training_in_another_thread():
    order = []

    def measure():
        with idle():
            order.append("timed")

    with busy():
        thread = threading.Thread(target=measure)
        thread.start()
        thread.join(0.2)
        order.append("epoch over")
    thread.join()
    assert order == ["epoch over", "timed"]


def test_a_latency_on_a_busy_machine_is_marked(tiny, echoes, command, monkeypatch):
    waited = itertools.count(step=1000)
    monkeypatch.setattr("suite.runtime.idle._seconds_without_a_core", lambda: next(waited))
    assert suite.bench("tiny", data=echoes(), epochs=1)[0]["cost"]["contended"]
    assert all(
        "! too slow" in command(f"leaderboard --format {name}").out for name in ("table", "md", "html")
    )
    monkeypatch.setattr("suite.runtime.idle._seconds_without_a_core", lambda: 0)
    assert "!" not in command("profile --results zoo-runs").out


def test_the_small_commands(here, command):
    cost = command("profile --hrrp msdp-net --classes 8 --length 256 --json").json
    assert (
        cost["params"] == 110_159
        and "110,159" in command("profile --hrrp msdp-net --classes 8 --length 256").out
    )
    assert {"kind": "pc", "name": "dgcnn", "from": "hrrp-zoo"}.items() <= command("list pc --json").json[
        0
    ].items()
    assert "(approximation)" in command("list hrrp").out and "msdp-table2" in command("list presets").out
    kernels = command("doctor --device cpu --json").json["kernels"]
    assert all(kernel == {"backend": "numba", "why": "matches the plain form"} for kernel in kernels.values())
    assert command("data info pec3 --split angle:90 --json").json["split"]["test"] == [40, 40, 40]
    assert "21 of 40" in command("data info").out
    assert [command("data show pec3").code for _ in range(2)] == [0, 2] and (
        here / "pec3.png"
    ).stat().st_size > 10_000


def test_optimize_adds_a_latency_beside_the_eager_one(tiny, data_file, command, monkeypatch):
    monkeypatch.setitem(DEFAULTS, "cpu", ("replay",))
    monkeypatch.setattr("zoo.inference.optimize._SECONDS_A_TURN", 1e-4)
    bench = f"bench --hrrp tiny --data {data_file} --epochs 1 --device cpu"
    (before,) = command(f"{bench} --json").json
    assert before["cost"]["optimized_latency_ms"] is None and "Optimized" not in command("leaderboard").out
    (after,) = command(f"{bench} --optimize --json").json
    assert after["weights_sha256"] == before["weights_sha256"]
    assert after["cost"]["optimized_by"] in ("eager", "replay") and after["cost"]["optimized_latency_ms"] > 0
    (again,) = command("profile --results zoo-runs --device cpu --json").json
    assert again["cost"]["optimized_latency_ms"] == after["cost"]["optimized_latency_ms"]
    for options in ("--format md", "--format md --pivot", "--format latex", "--format html"):
        assert "Optimized ms" in command(f"leaderboard {options}").out
    assert "optimized_latency_ms" in command("leaderboard --format csv").out
    assert "Optimized" in command("profile --hrrp tiny --optimize --device cpu").out


def test_precision_is_part_of_the_protocol(tiny, data_file, command):
    bench = f"bench --hrrp tiny --data {data_file} --epochs 2 --device cpu --json"
    full, same, half = (
        command(f"{bench} {more}").json[0] for more in ("", "--precision fp32", "--precision BF16")
    )
    assert full["id"] == same["id"] != half["id"] and "precision" not in full["config"]["settings"]
    assert half["overrides"]["precision"] == half["config"]["settings"]["precision"] == "bf16"
    losses = [record["training"]["train_loss"] for record in (full, half)]
    assert losses[0] != losses[1] == pytest.approx(losses[0], rel=0.02)
    rows = command("leaderboard --format json").json
    assert len({row["board"] for row in rows}) == 2
    assert ["--precision bf16" in row["command"] for row in rows] == [False, True]
    refused = command(f"{bench} --precision fp16")
    assert refused.code == 2 and "bf16" in refused.err


@pytest.mark.parametrize("setting", ["none", "tf32"])
def test_tf32_is_off_while_the_suite_works_on_a_gpu(setting, monkeypatch):
    cudnn, matmul = torch.backends.cudnn, torch.backends.cuda.matmul
    monkeypatch.setattr(torch.cuda, "device", nullcontext)
    matmul.fp32_precision = setting
    try:
        with working_on(torch.device("cuda")):
            assert not cudnn.allow_tf32 and not matmul.allow_tf32
            assert "tf32" not in (cudnn.conv.fp32_precision, cudnn.rnn.fp32_precision, matmul.fp32_precision)
        assert cudnn.allow_tf32 and matmul.fp32_precision == setting
    finally:
        matmul.allow_tf32 = False
