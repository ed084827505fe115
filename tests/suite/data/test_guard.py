"""The leak guard, on random data: noise never scores above chance, and independent rows are never joined."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from sklearn.neighbors import KNeighborsClassifier

import suite
import zoo
from suite.data.splits import make_split
from suite.studies.grid import read_grid
from zoo import ZooError

CELLS = 48
NOTHING = {"copies": 0, "recordings": 0, "recorded": 0}


def drifting(random, rows, tracks=3, memory=0.8, cells=CELLS):
    """(tracks, rows, cells) of noise, in which each row keeps `memory` of the one before."""
    return 12 + lfilter([1], [1, -memory], random.normal(size=(tracks, 30 + rows, cells)), axis=1)[:, 30:]


def shuffled(random, **columns):
    order = random.permutation(len(columns["label"]))
    return {key: values[order] for key, values in columns.items()}


def copies(random, noise=0.0, each=4, originals=300):
    """At other gains. Noise has a deviation of `noise` times the original's."""
    hrrp = np.repeat(random.normal(size=(originals, CELLS)), each, 0)
    hrrp += np.resize(noise, (len(hrrp), 1)) * random.normal(size=hrrp.shape)
    gain = random.uniform(0.5, 2, (len(hrrp), 1))
    return shuffled(random, hrrp=gain * (6 + hrrp), label=np.arange(len(hrrp)) // each % 3)


def recordings(random, rows=400, tracks=3, **columns):
    label = np.repeat(np.arange(tracks) % 3, rows)
    return {"hrrp": drifting(random, rows, tracks).reshape(-1, CELLS), "label": label} | {
        key: np.tile(values, tracks) for key, values in columns.items()
    }


def taking_turns(random, tracks, **columns):
    found = recordings(random, 120, tracks, **columns)
    return {
        key: values[np.arange(120 * tracks).reshape(tracks, -1).T.ravel()] for key, values in found.items()
    }


def replayed(random):
    hrrp, label = recordings(random).values()
    return {"hrrp": np.r_[hrrp, 2 * hrrp], "label": np.r_[label, label]}


def dealt_out(random, in_blocks, share=0.3):
    """A recording whose rows were drawn at random for the sides of a given split."""
    found = recordings(random) | {"split": 2 * (random.random(1200) < share)}
    order = np.argsort(found["split"] * in_blocks, kind="stable")
    return {key: values[order] for key, values in found.items()}


def among_independent_rows(random):
    hrrp = 12 + 1.7 * random.normal(size=(3, 400, CELLS))
    for start in range(0, 400, 100):
        hrrp[:, start : start + 40] = drifting(random, 40, memory=0.95)
    return {"hrrp": hrrp.reshape(-1, CELLS), "label": np.arange(1200) // 400}


def timed(random, name, times):
    found = shuffled(random, **recordings(random, clock=times))
    return {"meta": {name: found.pop("clock")}, **found}


def cloud_copies(random):
    clouds = np.repeat(random.random((300, 32, 3)), 3, 0) + 0.01 * random.normal(size=(900, 32, 3))
    clouds = np.array([random.uniform(1, 3) * random.permutation(cloud) for cloud in clouds])
    return shuffled(random, points=clouds, label=np.arange(900) // 3 % 3)


LEAKY = {
    "copies": copies,
    "copies at 25 dB": lambda random: copies(random, 0.05),
    "copies at 10 dB": lambda random: copies(random, 0.3),
    "pairs at 10 dB": lambda random: copies(random, 0.3, each=2),
    "copies at several SNRs": lambda random: copies(random, [0, 0.03, 0.1, 0.4]),
    "more copies than all pairs are tried for": lambda random: copies(random, 0.05, originals=1500),
    "copies under a given split": lambda random: (
        copies(random, 0.05, 3, 900) | {"split": np.arange(2700) % 3}
    ),
    "copies at other aspects": lambda random: copies(random) | {"aspect_deg": np.arange(1200) % 180},
    "copies of clouds": cloud_copies,
    "long recordings": recordings,
    "short recordings": lambda random: recordings(random, 10, 150),
    "a recording among independent rows": among_independent_rows,
    "a recording and its copy": replayed,
    "tracks that take turns": lambda random: taking_turns(random, 18),
    "tracks that take turns, under a given split": lambda random: taking_turns(
        random, 18, split=random.integers(3, size=120)
    ),
    "shuffled, with times": lambda random: timed(random, "Time (s)", np.arange(400) / 50),
    "shuffled, with a counter": lambda random: timed(random, "pulse", np.arange(400)),
    "a wandering aspect": lambda random: recordings(random, aspect_deg=random.normal(size=400).cumsum()),
    "a repeating aspect": lambda random: recordings(random, aspect_deg=np.arange(400) % 36),
    "a still aspect": lambda random: recordings(random, aspect_deg=np.full(400, 8)),
    "dealt out to alternating sides": lambda random: dealt_out(random, False),
    "dealt out to a training and a test file": lambda random: dealt_out(random, True),
    "dealt out to a small test file": lambda random: dealt_out(random, True, 0.1),
}


def nearest_neighbour_score(dataset, split):
    values = np.sort(dataset.points, 1) if dataset.hrrp is None else dataset.hrrp
    values = values.reshape(len(dataset), -1)
    model = KNeighborsClassifier(1, metric="correlation").fit(values[split.train], dataset.label[split.train])
    return model.score(values[split.test], dataset.label[split.test])


@pytest.mark.parametrize("kind", LEAKY)
def test_noise_scores_at_chance(kind):
    datasets = [suite.Dataset(**LEAKY[kind](np.random.default_rng(seed))) for seed in range(3)]
    guarded = np.mean([nearest_neighbour_score(each, make_split(each)) for each in datasets])
    trusting = make_split(datasets[0], "random" if "still" in kind else None, independent=True)
    assert guarded < 0.45 and nearest_neighbour_score(datasets[0], trusting) > 0.52


@pytest.mark.parametrize("kind", ["copies at 10 dB", "long recordings", "a recording and its copy"])
@pytest.mark.usefixtures("here")
def test_every_way_in_is_guarded(kind):
    arrays = LEAKY[kind](np.random.default_rng(0))
    pd.DataFrame(arrays["hrrp"]).add_prefix("cell").assign(label=arrays["label"]).to_csv("d.csv", index=False)
    suite.save_dataset(suite.Dataset(**arrays), "d.npz")
    zoo.register("data", "noise")(lambda: suite.Dataset(**arrays))
    runs = [
        suite.bench("template", data=data)[0] for data in ("d.csv", "d.npz", suite.Dataset(**arrays), "noise")
    ]
    assert all((run["guard"], run["confusion"]) == (runs[0]["guard"], runs[0]["confusion"]) for run in runs)
    assert runs[0]["guard"] != NOTHING and runs[0]["intervals"]["accuracy"][0] < 1 / 3


def noisy(random, echoes, snr_db):
    sigma = np.sqrt(np.mean(echoes**2) / 2) / 10 ** (np.reshape(snr_db, (-1, 1)) / 20)
    return np.abs(echoes + sigma * (random.normal(size=echoes.shape) + 1j * random.normal(size=echoes.shape)))


def targets(random, snr_db, shift=0.0, count=600):
    label, places = np.arange(count) % 3, random.uniform(10, 38, (3, 5, 1))
    offset = np.arange(CELLS) - places[label] - shift * random.uniform(-1, 1, (count, 1, 1))
    return {"hrrp": noisy(random, np.exp(-(offset**2) / 2).sum(1), snr_db), "label": label}


def turntable(random, aspects, snr_db):
    x, y = random.uniform(-15, 15, (2, 3, 1, 8, 1))
    turned = np.radians(aspects)[:, None, None]
    echoes = np.exp(-((np.arange(CELLS) - 24 - x * np.cos(turned) - y * np.sin(turned)) ** 2) / 2).sum(2)
    hrrp, label = noisy(random, echoes.reshape(-1, CELLS), snr_db), np.repeat(np.arange(3), len(aspects))
    return {"hrrp": hrrp, "label": label, "aspect_deg": np.tile(aspects, 3)}


INDEPENDENT = {
    "noise": lambda random: {"hrrp": random.random((600, CELLS)), "label": np.arange(600) % 3},
    "noise in four cells": lambda random: {"hrrp": random.random((600, 4)), "label": np.arange(600) // 200},
    "a few rows": lambda random: targets(random, 20, count=24),
    "many rows": lambda random: targets(random, 20, 2, 4500),
    "rows that correlate at 0.99999": lambda random: targets(random, 50),
    "shifted echoes with no noise": lambda random: targets(random, 100, 3),
    "all SNRs": lambda random: targets(random, random.uniform(0, 40, 600)),
    "one SNR after another": lambda random: targets(random, np.repeat([0, 10, 20, 30], 150)),
    "a turntable": lambda random: turntable(random, np.arange(360), 20),
    "a turntable with no noise": lambda random: turntable(random, np.arange(180, -180, -1.5), 200),
    "a turntable in fine steps": lambda random: turntable(random, np.arange(0, 45, 0.1), 30),
    "a turntable at uneven steps": lambda random: turntable(random, np.sort(random.uniform(0, 360, 300)), 60),
    "a turntable, there and back": lambda random: turntable(random, np.r_[0:180, 179:-1:-1], 10),
    "clouds": lambda random: {
        "points": random.random((300, 64, 3)) * (1 + 3 * np.eye(3)[np.arange(300) % 3, None]),
        "label": np.arange(300) % 3,
    },
}


@pytest.mark.parametrize("kind", INDEPENDENT)
def test_independent_rows_are_not_joined(kind):
    for seed in range(3):
        dataset = suite.Dataset(**INDEPENDENT[kind](np.random.default_rng(seed)))
        split, trusting = make_split(dataset), make_split(dataset, independent=True)
        assert split.guard.model_dump() == NOTHING and split.guarded is None
        assert (split.test.tolist(), split.view.tolist()) == (
            trusting.test.tolist(),
            list(range(len(dataset))),
        )


@pytest.mark.parametrize("apart", ["two recordings", "the end of one"])
def test_a_given_split_that_parts_no_recording_is_kept(apart):
    found = recordings(np.random.default_rng(0), tracks=6)
    split = 2 * (np.arange(2400) >= 1200 if apart == "two recordings" else np.arange(2400) % 400 >= 300)
    rows = slice(None) if apart == "two recordings" else slice(1200)
    made = make_split(suite.Dataset(found["hrrp"][rows], label=found["label"][rows], split=split[rows]))
    assert made.name == "given" and made.test.tolist() == np.flatnonzero(split[rows]).tolist()


def test_a_given_split_that_parts_a_recording_is_not_used_unless_asked_for():
    dataset = suite.Dataset(**dealt_out(np.random.default_rng(0), True))
    assert "The split given would part them" in make_split(dataset).findings
    with pytest.raises(ZooError, match=r"scatters.*--split random.*--independent"):
        make_split(dataset, "given")
    assert make_split(dataset, "given", independent=True).name == "given"


def test_copies_leave_the_test_side_of_a_given_split():
    hrrp, sides = np.random.default_rng(0).random((120, CELLS)), np.repeat([0, 1, 2], [60, 30, 30])
    hrrp[114:] = 3 * hrrp[:6].round(3) + 1
    split = make_split(suite.Dataset(hrrp, label=np.arange(120) % 3, split=sides))
    assert (split.name, split.moved, split.test.tolist()) == ("given", 6, list(range(90, 114)))


@pytest.mark.usefixtures("here")
def test_eval_leaves_out_the_rows_between_those_of_a_trained_recording():
    random = np.random.default_rng(0)
    hrrp, label = drifting(random, 400, memory=0.95).reshape(-1, CELLS), np.arange(1200) // 400
    (run,) = suite.bench("template", data=suite.Dataset(hrrp[::2], label=label[::2]))
    odd = suite.Dataset(hrrp[1::2], label=label[1::2])
    assert suite.evaluate(run, odd, independent=True)["metrics"]["accuracy"] > 0.75
    assert 70 <= suite.evaluate(run, odd)["samples"] <= 90  # as far on as the run's own 90 test rows
    other = suite.Dataset(drifting(random, 400, memory=0.95).reshape(-1, CELLS), label=label)
    assert suite.evaluate(run, other)["left_out"] == 0


@pytest.mark.parametrize("kind", ["a turntable with no noise", "rows that correlate at 0.99999"])
@pytest.mark.parametrize("symmetric", [False, True])
@pytest.mark.usefixtures("here")
def test_eval_knows_copies_among_rows_that_are_all_alike(kind, symmetric):
    arrays = INDEPENDENT[kind](np.random.default_rng(0)) | {"symmetric": symmetric}
    (run,) = suite.bench("template", data=suite.Dataset(**arrays))
    found = suite.evaluate(run, suite.Dataset(**arrays | {"hrrp": 3 * arrays["hrrp"]}))
    assert (found["samples"], found["confusion"]) == (run["counts"]["test"], run["confusion"])


def test_independent_has_its_own_board_command_and_suite_key(here, command):
    suite.save_dataset(suite.Dataset(**INDEPENDENT["noise"](np.random.default_rng(0))), "d.npz")
    runs = [suite.bench("template", data="d.npz", independent=each)[0] for each in (False, True)]
    guarded, trusting = suite.leaderboard()
    assert [guarded["runs"], trusting["runs"]] == [[run["id"]] for run in runs]
    assert guarded["board"] != trusting["board"] and "independent" not in runs[0]["config"]
    assert command(trusting["command"].removeprefix("zoo ") + " --json").json[0]["id"] == runs[1]["id"]
    (here / "s.toml").write_text('hrrp = "template"\ndata = "d.npz"\nindependent = [false, true]')
    assert [record["id"] for record in suite.run("s.toml").records] == [run["id"] for run in runs]
    assert [record["id"] for record in command("run s.toml --independent --json").json] == [runs[1]["id"]]
    (here / "s.toml").write_text('hrrp = "template"\nindependent = "yes"')
    with pytest.raises(ZooError, match="true or false"):
        read_grid("s.toml")


@pytest.mark.usefixtures("here")
def test_only_what_a_run_depends_on_gives_a_new_run():
    arrays = timed(np.random.default_rng(0), "time", np.arange(400) / 50)

    def run_id(**changes):
        return suite.bench("template", data=suite.Dataset(**arrays | changes))[0]["id"]

    first, meta = run_id(scale="linear"), arrays["meta"]
    assert (
        run_id(scale="linear", meta=meta | {"site": ["a", "b"] * 600}, channels=["HH"], cell_size=1) == first
    )
    assert len({first, run_id(scale="db"), run_id(scale="linear", meta={"time": -meta["time"]})}) == 3
