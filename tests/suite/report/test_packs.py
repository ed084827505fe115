import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest

import suite
from suite.report import packs
from suite.runs.plan import run_id
from suite.runs.records import Config
from suite.runs.store import Run
from zoo import ZooError, registry


@pytest.fixture
def packed(tiny, data_file):
    suite.pack(suite.bench("tiny", data=data_file, epochs=1, seeds=2)[0], "pack.zip")
    del registry._entries["hrrp"]["tiny"]  # whoever checks it does not have the plugin
    return "pack.zip"


def edited(file, record=None, columns=None, new_id=False):
    """A pack of the first run of `file`, after `record` and `columns` have changed those in place."""
    with zipfile.ZipFile(file) as old:
        manifest = json.loads(old.read("pack.json"))
        name = manifest["runs"][0]
        fields, arrays = (
            json.loads(old.read(f"{name}/record.json")),
            dict(np.load(old.open(f"{name}/predictions.npz"))),
        )
    for change, target in ((record, fields), (columns, arrays)):
        change and change(target)
    if new_id:
        name = fields["id"] = run_id(Config(**fields["config"]), fields["seed"])
    np.savez(predictions := io.BytesIO(), **arrays)
    with zipfile.ZipFile("edited.zip", "w") as new:
        new.writestr("pack.json", json.dumps(manifest | {"runs": [name]}))
        new.writestr(f"{name}/record.json", json.dumps(fields))
        new.writestr(f"{name}/predictions.npz", predictions.getvalue())
    return "edited.zip"


def test_a_pack_joins_a_board_marked_and_with_its_scores(packed, data_file, command):
    (theirs,) = suite.leaderboard()
    suite.bench("cnn:width=2,depth=1", data=data_file, epochs=1, results="board")
    for _ in range(2):
        assert command(f"verify {packed} --data {data_file} --add --results board").code == 0
    rows = {row["self_reported"]: row for row in suite.leaderboard("board")}
    assert rows[True]["board"] == rows[False]["board"] and rows[True]["name"] == "tiny (self-reported)"
    assert all(rows[True][key] == theirs[key] for key in ("seeds", "metrics", "intervals", "confusion"))
    for format in ("table", "md", "latex", "csv", "html"):
        assert "self-reported" in command(f"leaderboard --results board --format {format}").out
    with zipfile.ZipFile(packed) as archive:
        assert json.loads(archive.read("pack.json"))["plugins"] == {"tiny": "tiny.py"}
        assert len(archive.namelist()) == 5
    assert command(f"pack {theirs['runs'][0]} --out {packed}").code == 2


def test_what_does_not_match_is_refused_with_its_cause(packed, data_file, echoes):
    def relabel(columns):
        columns["label"], columns["predicted"] = (columns[key][::-1] for key in ("label", "predicted"))

    cases = [
        ("do not agree", lambda r: r["metrics"].update(accuracy=0.999), None, False),
        ("metrics are not", lambda r: r["metrics"].update(f1=0.999), None, False),
        ("intervals are not", lambda r: r["intervals"].update(accuracy=[0.9, 1]), None, False),
        ("id does not follow", lambda r: r["config"]["settings"].update(lr=0.1), None, False),
        ("match the protocol", lambda r: r["config"]["settings"].update(lr=0.1), None, True),
        ("match the protocol", lambda r: r.update(overrides={}), None, False),
        ("match the split", lambda r: r.update(split="angle:18"), None, False),
        ("model's name", lambda r: r["model"].update(hrrp="cnn"), None, False),
        ("finite", lambda r: r["cost"].update(latency_ms=float("nan")), None, False),
        ("test rows are not", None, lambda c: c.update(index=c["index"] - 1), False),
        ("labels are not", None, relabel, False),
        ("damaged", None, lambda c: c.pop("view"), False),
    ]
    for cause, *changes in cases:
        with pytest.raises(ZooError, match=cause):
            suite.verify(edited(packed, *changes), data_file, add=True, results="board")
    assert not Path("board").exists() and suite.verify(edited(packed), data_file)
    with pytest.raises(ZooError, match="match the data"):
        suite.verify(packed, echoes(hrrp=2 * echoes().hrrp))
    with pytest.raises(ZooError, match="with --data"):
        suite.verify(packed)


def test_a_damaged_or_oversized_pack_is_refused(packed, data_file, monkeypatch):
    whole, random = Path(packed).read_bytes(), np.random.default_rng(0)
    (row,) = suite.verify(packed, data_file)
    for place in random.integers(0, len(whole), 30):
        for content in (whole[:place], whole[:place] + bytes([whole[place] ^ 0x55]) + whole[place + 1 :]):
            Path("bad.zip").write_bytes(content)
            try:
                assert suite.verify("bad.zip", data_file) == [row]  # the byte was a date, or the like
            except ZooError as error:
                assert "damaged" in str(error) or "limit" in str(error)
    with zipfile.ZipFile("bad.zip", "w") as archive:
        archive.writestr("pack.json", json.dumps({"runs": ["../elsewhere"], "plugins": {}}))
    with pytest.raises(ZooError, match="no valid id"):
        suite.verify("bad.zip")
    monkeypatch.setattr(packs, "MAX_BYTES", 1000)
    with pytest.raises(ZooError, match="limit"):
        suite.verify(packed, data_file)


@pytest.mark.parametrize(
    "options",
    [
        {"split": "kfold:2", "shots": 4, "loss": "focal", "input": "l2"},
        {"task": "open:unknown=wide"},
        {"task": "episodes:ways=2,shots=1,novel=d+e"},
        {"trials": 2, "aspect": "concat:error=5", "pc": "pair-net", "fuse": "add"},
    ],
)
def test_each_kind_of_experiment_passes(options, tiny, echoes):
    five = {"label": np.arange(180) % 5, "classes": list("abcde")}
    data = echoes(180, **five) if "episodes" in options.get("task", "") else echoes()
    suite.pack(suite.bench("tiny", data=data, epochs=1, **options)[0], "pack.zip")
    assert suite.verify("pack.zip", data)[0]["metrics"] == suite.leaderboard()[0]["metrics"]


def test_compact_predictions_give_the_same_row(tiny, data_file):
    (record,) = suite.bench("tiny", data=data_file, epochs=1, task="open:unknown=wide")
    before, run = suite.leaderboard(), Run.open(Path("zoo-runs", record["id"]))
    run.compact()
    assert suite.leaderboard() == before and not (run.folder / "predictions.npy").exists()
