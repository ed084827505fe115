"""`kfold` and `by`: each row is tested once, and the leak guard holds in every fold."""

import numpy as np
import pytest
from sklearn.metrics import f1_score

import suite
from suite.data.splits import Splitter, make_split
from suite.runs.store import Run
from zoo import ZooError


def noise(random, count, **keys):
    return suite.Dataset(random.uniform(size=(count, 32)), **keys)


@pytest.mark.parametrize("seed", range(12))
def test_folds_are_stratified_test_each_row_once_and_keep_groups_whole(seed):
    random = np.random.default_rng(seed)
    folds, size = int(random.integers(2, 7)), random.integers(1, 4)
    label = random.permutation(np.repeat([0, 1, 2], random.integers(14, 40, 3))).repeat(size)
    data = noise(random, len(label), label=label, group=np.arange(len(label)) // size)
    splits = Splitter(data).folds(f"kfold:{folds}")
    assert sorted(np.concatenate([split.test for split in splits])) == [*range(len(data))]
    counts = np.array([np.bincount(label[split.test]) for split in splits])
    assert len(splits) == folds and np.ptp(counts, axis=0).max() <= size
    for split in splits:
        groups = [set(data.group[rows]) for rows in (split.train, split.val, split.test)]
        assert sum(map(len, groups)) == len(set(data.group)) == len(set.union(*groups))


def test_copies_that_nobody_marked_stay_in_one_fold(here):
    random = np.random.default_rng(0)
    originals, label = random.uniform(size=(150, 64)), np.arange(150) % 3
    hrrp = np.concatenate([gain * originals + 1e-3 * random.normal(size=(150, 64)) for gain in (1, 2, 3)])
    suite.bench("template", data=suite.Dataset(hrrp, label=np.tile(label, 3)), split="kfold:3")
    assert suite.leaderboard()[0]["metrics"]["accuracy"] < 0.45


@pytest.mark.parametrize("stated", [True, False])
def test_a_long_recording_is_cut_in_time_with_a_gap(stated):
    random, label = np.random.default_rng(0), np.arange(600) // 200
    drift = np.cumsum(random.normal(size=(600, 32)), 0)
    data = suite.Dataset(drift - drift.min(), label=label, sequence=label if stated else None)
    splits = Splitter(data).folds("kfold:4")
    assert sorted(np.concatenate([split.test for split in splits])) == [*range(600)]
    for split in splits:
        test, used = (rows[rows < 200] for rows in (split.test, np.r_[split.train, split.val]))
        assert np.ptp(test) == 49 and np.abs(used[:, None] - test).min() > 10 and len(used) > 120


def test_short_recordings_stay_whole():
    sequence = np.arange(360) // 12
    data = noise(np.random.default_rng(0), 360, label=sequence % 3, sequence=sequence)
    for split in Splitter(data).folds("kfold:5"):
        assert len(split.test) == 12 * len(set(sequence[split.test])) == 72


def test_folds_are_one_row_and_no_seeds(command, here, echoes):
    data = echoes(150)
    data.label[::5] = (data.label[::5] + 1) % 3
    suite.save_dataset(data, "d.npz")
    records = command("bench --hrrp template --data d.npz --split kfold:3 --json").json
    other = command("bench --hrrp template --input l2 --data d.npz --split kfold:3 --json").json
    row = next(row for row in suite.leaderboard() if not row["input"])
    assert [record["fold"] for record in records] == [1, 2, 3] and row["runs"] == [r["id"] for r in records]
    assert (row["seeds"], row["folds"], row["spread"], row["test_views"]) == (1, 3, None, 150)
    tests = [Run.open(here / "zoo-runs" / record["id"]).predictions() for record in records]
    label, predicted = (np.concatenate([getattr(t, key) for t in tests]) for key in ("label", "predicted"))
    assert row["metrics"]["f1"] == pytest.approx(f1_score(label, predicted, average="macro"))
    assert suite.compare(records[1], other[2])["significant"] is None
    (here / "zoo-runs" / records[0]["id"] / "record.json").unlink()
    done = command("leaderboard --json")
    assert len(done.json) == 1 and "2 of its 3 folds" in done.err


@pytest.mark.parametrize(
    "spec, name, tested",
    [
        ("by:Elevation=15.0", "by:elevation=15", [0]),
        ("by:elevation=17..30", "by:elevation=17..30", [1, 2]),
        ("by:elevation=45+15", "by:elevation=15+45", [0, 3]),
        ("by:snr=0.1", "by:snr=0.1", [1]),
        ("by:snr=-5..0.1", "by:snr=-5..0.1", [0, 1]),
        ("by:day= TUE", "by:day=Tue", [1]),
        ("by:day=a+b", "by:day=a+b", [2]),
    ],
)
def test_by_tests_just_those_rows(spec, name, tested):
    kind = np.arange(240) // 3 % 4
    columns = {
        "elevation": [15, 17, 30, 45],
        "snr": np.float32([-5, 0.1, 3, 9]),
        "day": ["Mon", "Tue", "a+b", "a"],
    }
    meta = {key: np.asarray(values)[kind] for key, values in columns.items()}
    split = make_split(noise(np.random.default_rng(0), 240, label=np.arange(240) % 3, meta=meta), spec)
    assert split.name == name and split.test.tolist() == np.flatnonzero(np.isin(kind, tested)).tolist()
    assert len(split.val) and len(split.train) + len(split.val) + len(split.test) == 240


def test_by_leaves_out_copies_of_the_test_rows_and_follows_its_column(here):
    data = noise(np.random.default_rng(0), 120, label=np.arange(120) % 2, meta={"day": np.arange(120) // 40})
    data.hrrp[0] = 2 * data.hrrp[100]
    split = make_split(data, "by:day=2")
    assert len(split.test) == 40 and 0 not in np.r_[split.train, split.val]
    first = suite.bench("template", data=data, split="by:day=2")[0]["id"]
    data.meta["day"] = data.meta["day"][::-1]
    assert suite.bench("template", data=data, split="by:day=2")[0]["id"] != first


@pytest.mark.parametrize(
    "spec, cause",
    [
        ("kfold:1", "2 to 100"),
        ("kfold", "2 to 100"),
        ("kfold:90", "no test samples"),
        ("by:day", "COLUMN=VALUE"),
        ("by:night=1", "'day'"),
        ("by:day=7", "0, 1, 2"),
        ("by:day=0..2", "no training"),
    ],
)
def test_a_split_that_cannot_be_made_says_why(spec, cause):
    data = noise(np.random.default_rng(0), 60, label=np.arange(60) % 2, meta={"day": np.arange(60) // 20})
    with pytest.raises(ZooError, match=cause):
        Splitter(data).folds(spec)
