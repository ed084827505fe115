"""Data that invites a false score, and new data that is unlike a run's own."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.io

import suite
from suite.data.importing import ImportOptions
from suite.data.splits import make_split
from suite.runs.store import Store
from zoo import ZooError

FAULTS = Path(__file__).parents[2] / "faults"
pytestmark = pytest.mark.usefixtures("here")


def bench(data, **options):
    return suite.bench("template", data=FAULTS / data if isinstance(data, str) else data, **options)[0]


def accuracy(result):
    return result["metrics"]["accuracy"]


def classes(run, path, **options):
    return [row["class"] for row in suite.predict(run, path, options=ImportOptions(**options))]


def test_every_way_in_gets_the_same_split():
    arrays = dict(np.load(FAULTS / "arrays-leak/hrrp_keys.npz"))
    runs = [
        bench(data)
        for data in ("arrays-leak/xy_keys.npz", "arrays-leak/hrrp_keys.npz", suite.Dataset(**arrays))
    ]
    assert [round(accuracy(run), 2) for run in runs] == [0.22] * 3
    assert [run["guard"] for run in runs] == [{"copies": 0, "recordings": 3, "recorded": 1800}] * 3


@pytest.mark.parametrize("column", [None, "time"])
def test_a_counter_hides_no_recording(column):
    table = pd.read_csv(FAULTS / "seq-counter/seq.csv")
    table.rename(columns={"seq_no": column or "seq_no"}).to_csv("d.csv", index=False)
    assert bench(Path("d.csv"))["confusion"] == (plain := bench("seq-counter/plain.csv"))["confusion"]
    assert round(accuracy(plain), 2) == 0.36


def test_a_wandering_aspect_is_a_recording(command):
    run = bench("wandering-aspect/d.csv")
    assert run["split"] == "random" and run["guard"]["recordings"] == 3
    assert Store().locate(run).predictions().index.tolist() == [n for n in range(600) if n % 200 >= 170]
    with pytest.raises(ZooError, match=r"scatters.*--split random.*--independent"):
        bench("wandering-aspect/d.csv", split="angle:9")
    (leaky,) = command(
        f"bench --hrrp template --data {FAULTS}/wandering-aspect/d.csv --independent --json"
    ).json
    assert accuracy(leaky) > 0.95 and leaky["guard"]["recordings"] == 0
    rows = suite.leaderboard()
    assert len({row["board"] for row in rows}) == 2 and rows[1]["command"].endswith(" --independent")


def test_copies_at_other_gains():
    run = bench("scaled-copies/gain.csv")
    assert accuracy(run) < 0.6 and run["guard"]["copies"] == 270


def test_eval_knows_rounded_rows():
    run = bench("eval-reexport/d.npz")
    assert suite.evaluate(run, FAULTS / "eval-reexport/same.csv")["confusion"] == run["confusion"]


@pytest.mark.parametrize("clouds", [False, True])
def test_eval_knows_rescaled_and_noisy_rows(clouds):
    random, label = np.random.default_rng(0), np.arange(200) % 2
    x, points = random.random((200, 32)), random.random((200, 16, 3))
    parts = ("cnn", "dgcnn:k=4", "concat") if clouds else ("template",)
    (run,) = suite.bench(*parts, data=suite.Dataset(x, points, label=label), epochs=1)
    for copy in (2 * x, x + 0.01 * random.random(x.shape), x + 0.3 * random.random(x.shape)):
        found = suite.evaluate(run, suite.Dataset(copy, 3 * points[:, ::-1], label=label))
        assert (found["samples"], found["left_out"]) == (30, 170)
    assert suite.evaluate(run, suite.Dataset(random.random(x.shape), points**3, label=label))["left_out"] == 0
    kept = sum(Path("zoo-runs", run["id"], name).stat().st_size for name in ("seen.bin", "sketches.npy"))
    assert kept <= 64 * 170 + 256  # with NumPy's header


def test_padding_that_gives_the_class_away():
    rows = [np.load(file) for file in sorted((FAULTS / "padding/d").glob("*/*.npy"))]
    label, padded = np.arange(90) // 30, np.array([np.pad(row, (0, 64 - len(row))) for row in rows])
    for make in (
        lambda: "padding/d",
        lambda: suite.Dataset(rows, label=label),
        lambda: suite.Dataset(padded, label=label),
    ):
        with pytest.raises(ZooError, match="lengths differ by class"):
            bench(make())
    assert not Path("zoo-runs").exists()


@pytest.mark.parametrize(("step", "kept"), [(1, "1:40"), (-1, "25:last")])
@pytest.mark.parametrize("short", [100, 8])
def test_padding_at_either_end_and_of_a_rare_class(step, kept, short):
    random, label = np.random.default_rng(0), np.arange(300) < short
    hrrp = random.random((300, 64))
    hrrp[label, 40:] = 0
    with pytest.raises(ZooError, match=f"lengths differ by class.*--cell-columns {kept}.*--independent"):
        make_split(suite.Dataset(hrrp[:, ::step], label=label))
    make_split(suite.Dataset(random.permutation(hrrp)[:, ::step], label=label))


def test_a_default_split_tests_every_class():
    with pytest.raises(ZooError, match=r"'jeep' no test samples.*--split random"):
        bench("class-not-tested/d.csv")
    assert all(map(any, bench("class-not-tested/d.csv", split="random")["confusion"]))


def test_macro_scores_are_over_the_scored_classes():
    found = suite.evaluate(bench("cp1252/d.csv"), FAULTS / "eval-subset/tanks.csv", all_rows=True)
    assert found["metrics"]["recall"] == accuracy(found) == 29 / 30
    assert found["intervals"]["recall"][0] > 0.5


def test_a_folder_with_a_built_in_name(here, command):
    shutil.copytree(FAULTS / "folder-named-pec3/pec3", "pec3")
    stopped = command("bench --hrrp template --data pec3")
    assert stopped.code == 2 and "./pec3" in stopped.err and "pec3:" in stopped.err
    for data, rows in (("./pec3", 30), ("pec3:", 543)):
        (run,) = command(f"bench --hrrp template --data {data} --json").json
        assert sum(run["counts"][side] for side in ("train", "val", "test")) == rows
        assert suite.stress(run)["robustness"] > 0


def test_decibels_are_converted_where_that_is_certain():
    folder = FAULTS / "db-scale"
    linear, new = bench("db-scale/train_lin.csv"), suite.load_dataset(folder / "new_lin.csv")
    expected, in_db = suite.evaluate(linear, new)["confusion"], ImportOptions(scale="db")
    with pytest.raises(ZooError, match="--scale db"):  # these are above zero, and have a floor
        suite.evaluate(linear, folder / "new_db.csv")
    assert suite.evaluate(linear, folder / "new_db.csv", options=in_db)["confusion"] == expected
    below_zero = suite.Dataset(20 * np.log10(new.hrrp), label=new.label, classes=new.classes)
    assert below_zero.scale == "db" and suite.evaluate(linear, below_zero)["confusion"] == expected
    run = bench(suite.load_dataset(folder / "train_db.csv", in_db))
    found = [suite.evaluate(run, data) for data in (new, below_zero, folder / "new_db.csv")]
    assert (
        found[0]["confusion"] == found[1]["confusion"] == found[2]["confusion"] and accuracy(found[0]) > 0.9
    )


def test_an_unknown_scale_passes_only_where_the_training_values_lay():
    old, new = (suite.load_dataset(FAULTS / f"db-scale/{name}_lin.csv") for name in ("train", "new"))
    linear, logarithmic = bench(old), bench(suite.Dataset(np.log10(old.hrrp), label=old.label))
    assert logarithmic["recipe"]["scale"] == "unknown"
    assert accuracy(suite.evaluate(logarithmic, suite.Dataset(np.log10(new.hrrp), label=new.label))) > 0.9
    for run, values in (
        (logarithmic, new.hrrp),
        (logarithmic, 20 * np.log10(new.hrrp)),
        (linear, np.log10(new.hrrp)),
    ):
        with pytest.raises(ZooError, match=r"values lie apart.*--scale"):
            suite.predict(run, suite.Samples(values))
    curves = suite.stress(logarithmic, data=suite.Dataset(np.log10(old.hrrp), label=old.label))["curves"]
    assert "SNR" not in curves["noise"]["unit"]
    assert bench(old.changed(scale="linear"))["id"] == linear["id"] != bench(old.changed(scale="db"))["id"]


@pytest.mark.parametrize("gain", [1e-9, 1, 30, 255, 4096])
def test_amplitudes_in_any_unit_are_linear(gain):
    for name in ("pec3", "ships8:samples=20"):
        hrrp = suite.load_dataset(name).hrrp
        assert suite.Samples(gain * hrrp / hrrp.max((1, 2), keepdims=True)).scale == "linear"


def test_decibels_brought_to_between_0_and_1_are_not_taken_for_amplitudes():
    pec3 = suite.load_dataset("pec3")
    levels = 20 * np.log10(pec3.hrrp)
    levels -= levels.min(2, keepdims=True)
    with pytest.raises(ZooError, match=r"is unknown and the run's is linear.*--scale"):
        suite.predict(bench(pec3), suite.Samples(levels / levels.max(2, keepdims=True)))


def test_stress_takes_the_runs_data_in_another_format_and_no_other(command):
    folder = FAULTS / "db-scale"
    dataset = suite.load_dataset(folder / "train_lin.csv")
    run = bench(dataset)
    expected = suite.stress(run, data=dataset)
    names = np.array(dataset.classes, object)[dataset.label]
    scipy.io.savemat("db.mat", {"hrrp": (20 * np.log10(dataset.hrrp[:, 0])).round(3), "label": names})
    found = command(f"stress {run['id']} --data db.mat --scale db --force --json").json
    assert found["robustness"] == pytest.approx(expected["robustness"], abs=0.01)
    other = dataset.changed(
        hrrp=dataset.hrrp * np.random.default_rng(0).uniform(0.9, 1.1, dataset.hrrp.shape)
    )
    for data in (other, folder / "new_lin.csv", dataset.subset(np.arange(len(dataset))[::-1])):
        with pytest.raises(ZooError, match="not the data that the run was made on"):
            suite.stress(run, data=data)


@pytest.mark.parametrize("scale", ["linear", "db"])
def test_stress_agrees_with_real_noise(scale):
    random, label = np.random.default_rng(0), np.arange(600) % 3
    stored = {"linear": np.abs, "db": lambda z: 20 * np.log10(np.abs(z))}[scale]

    def noise(sigma, rows):
        return sigma * (random.normal(size=(rows, 64)) + 1j * random.normal(size=(rows, 64)))

    echoes = noise(0.01, 600) + 10 * (np.arange(64) == 20)
    for row, own in enumerate(label):
        echoes[row, 30 + 4 * own : 33 + 4 * own] += 0.5 * random.uniform(0.8, 1.2, 3)
    dataset = suite.Dataset(stored(echoes), label=label, split=np.repeat([0, 1, 2], [300, 60, 240]))
    run = bench(dataset)
    assert dataset.scale == scale and run["guard"] == {"copies": 0, "recordings": 0, "recorded": 0}
    for snr, found in zip(
        range(30, -20, -5), suite.stress(run, data=dataset)["curves"]["noise"]["accuracy"], strict=True
    ):
        power = (np.abs(echoes[360:]) ** 2).mean(1, keepdims=True) / 10 ** (snr / 10)
        real = suite.evaluate(
            run, suite.Dataset(stored(echoes[360:] + noise(np.sqrt(power / 2), 240)), label=label[360:])
        )
        assert real["left_out"] == 0 and found == pytest.approx(accuracy(real), abs=0.12)


def test_other_lengths_and_cell_sizes_are_stops(command):
    run, folder = bench("predict-silent/train.csv"), FAULTS / "predict-silent"
    assert len(classes(run, folder / "full.csv")) == 6
    for name in ("half.csv", "three.txt"):
        stopped = command(f"predict {run['id']} {folder / name} --out p.csv")
        assert stopped.code == 2 and "--cells 64" in stopped.err and not Path("p.csv").exists()
    assert len(classes(run, folder / "half.csv", cells=64)) == 6
    sized = bench(suite.load_dataset(folder / "train.csv", ImportOptions(cell_size=0.3)))
    with pytest.raises(ZooError, match=r"cells of 0\.15 m.*0\.3 m"):
        classes(sized, folder / "full.csv", cell_size=0.15)
    assert command(f"predict {run['id']} {FAULTS}/predict-out-truncated/big.npy --out p.txt").code == 0
    assert Path("p.txt").read_text().count("big.npy row") == 1002


def test_prediction_takes_the_domain_from_the_run():
    folder = FAULTS / "predict-forgets-import"
    suite.save_dataset(suite.load_dataset(folder / "sw.mat", ImportOptions(domain="frequency")), "d.npz")
    run, sweeps = bench(Path("d.npz")), scipy.io.loadmat(folder / "new.mat")["data"]
    np.save("new.npy", sweeps.T)
    for data in (folder / "new.mat", "new.npy", suite.Samples(sweeps)):
        assert classes(run, data) == list("112233")
    assert suite.stress(run, data=folder / "sw.mat") == suite.stress(run, force=True)
    for without_phase in (np.abs(sweeps), 20 * np.log10(np.abs(sweeps))):
        with pytest.raises(ZooError, match=r"real values a sample.*--domain frequency"):
            classes(run, suite.Samples(without_phase))


def test_prediction_takes_the_order_of_channels_from_the_run(capsys):
    run = bench(suite.load_dataset(FAULTS / "channel-order/d", ImportOptions(channels="VV,HH")))
    assert classes(run, FAULTS / "channel-order/new") == ["a", "b"]
    alone = bench(suite.load_dataset(FAULTS / "channel-order/d", ImportOptions(channels="VV")))
    assert classes(alone, FAULTS / "channel-order/new") == ["a", "b"]
    with pytest.raises(ZooError, match="has the channels HH, but the run was trained on VV"):
        classes(alone, FAULTS / "channel-order/new/a_HH_00.npy")
    new = suite.load_dataset(FAULTS / "channel-order/d", ImportOptions(channels="HH,VV"))
    np.save("bare.npy", new.hrrp[[0, -1]])
    assert classes(run, "bare.npy", channels="HH,VV") == ["a", "b"]
    assert classes(run, suite.Samples(new.hrrp[[0, -1]], channels=["hh", "vv"])) == ["a", "b"]
    capsys.readouterr()
    classes(run, "bare.npy")
    assert "(unnamed) are taken to be in the order of the run's (VV, HH)" in capsys.readouterr().err
