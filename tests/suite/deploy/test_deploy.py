import csv
import io
import json

import numpy as np
import pytest
import torch
from scipy.io import savemat

import suite
import zoo
from suite.deploy.export import to_onnx
from suite.runs.store import Store
from tests.built_ins import NETWORKS


@pytest.fixture
def run(tiny, echoes):
    dataset = echoes(classes=["=narrow", "中等", "wide"])
    suite.save_dataset(dataset, "own.npz")
    return suite.bench("tiny", data="own.npz", protocol="quick:lr=0.05", epochs=30)[0], dataset


def table(rows):
    return np.array([list(row["probabilities"].values()) for row in rows])


@pytest.mark.parametrize("parts", [("tiny",), ("pca-svm",), ("tiny", "dgcnn:k=4", "bica")])
def test_predict_reproduces_the_stored_predictions(tiny, data_file, command, parts):
    (record,) = suite.bench(*parts, data=data_file, epochs=1)
    stored = Store().locate(record).predictions()
    rows = command(f"predict {record['id'][:8]} {data_file} --json").json
    np.testing.assert_allclose(table(rows)[stored.index], stored.probability, atol=1e-5)
    assert [rows[i]["class"] for i in stored.index] == [record["classes"][n] for n in stored.predicted]


def test_unlabelled_files_and_python_agree(run, command, here):
    record, dataset = run
    profiles = 1000 * dataset.hrrp[:5, 0]  # other units
    model = suite.load_model(f"zoo-runs/{record['id']}")
    expected = model(hrrp=torch.from_numpy(profiles)).softmax(1).detach()
    assert model.classes == dataset.classes
    np.savetxt("new.csv", profiles, delimiter=",")
    (here / "mats").mkdir()
    for number, profile in enumerate(profiles):
        savemat(f"mats/x{number}.mat", {"CoHH": profile})
    for data in ("new.csv", "mats", suite.Samples(profiles)):
        np.testing.assert_allclose(table(suite.predict(record, data)), expected, atol=1e-5)
    rows = list(csv.DictReader(io.StringIO(command(f"predict {record['id']} new.csv --format csv").out)))
    assert [row["class"] for row in rows[:3]] == ["'=narrow", "中等", "wide"]
    np.testing.assert_allclose([float(row["p_wide"]) for row in rows], expected[:, 2], atol=1e-5)
    assert "中等" in command(f"predict {record['id']} new.csv").out
    assert [command(f"predict {record['id']} new.csv --out p.json").code for _ in range(2)] == [0, 2]
    assert len(json.loads((here / "p.json").read_text())) == 5


def test_predict_refuses_what_does_not_fit_and_converts_decibels(run, capsys):
    record, dataset = run
    for samples, message in [
        (suite.Samples(np.ones((2, 99))), "trained on"),
        (suite.Samples(points=dataset.points), "no range profiles"),
    ]:
        with pytest.raises(zoo.ZooError, match=message):
            suite.predict(record, samples)
    in_db = suite.predict(record, suite.Samples(20 * np.log10(dataset.hrrp)))
    np.testing.assert_allclose(table(in_db), table(suite.predict(record, dataset)), atol=1e-4)
    assert "was converted" in capsys.readouterr().err


def test_eval_matches_classes_by_name(run, command):
    record, dataset = run
    own = command(f"eval {record['id']} --data own.npz --json").json
    assert own["metrics"] == record["metrics"] and own["samples"] == record["counts"]["test"]
    rows = dataset.label > 0
    other = suite.Dataset(dataset.hrrp[rows], label=2 - dataset.label[rows], classes=["WIDE", "中等"])
    suite.save_dataset(other, "other.npz")
    right = table(suite.predict(record, other)).argmax(1) == dataset.label[rows]
    found = suite.evaluate(record, "other.npz", all_rows=True)
    assert found["metrics"]["accuracy"] == right.mean() > 0.6 and found["class_recall"][0] is None
    assert "72 samples" in command(f"eval {record['id']} --data other.npz --all").out
    with pytest.raises(zoo.ZooError, match=r"class 'tank' .* not one that the run knows"):
        suite.evaluate(record, suite.Dataset(dataset.hrrp[:2] + 1, label=["tank", "wide"]))


def test_eval_leaves_out_what_the_run_learnt_from(run):
    record, dataset = run
    backwards = suite.Dataset(dataset.hrrp[::-1], label=dataset.label[::-1], classes=dataset.classes)
    found = suite.evaluate(record, backwards)
    assert (found["samples"], found["left_out"], found["confusion"]) == (24, 84, record["confusion"])
    assert suite.evaluate(record, "own.npz", split="random")["left_out"] > 0
    with pytest.raises(zoo.ZooError, match="learnt from every sample"):
        suite.evaluate(record, suite.Dataset(dataset.hrrp[:3], label=dataset.classes))


def test_a_run_says_which_plugin_it_needs(run):
    del zoo.registry._entries["hrrp"]["tiny"]
    with pytest.raises(zoo.ZooError, match=r"needs 'tiny' from tiny\.py"):
        suite.load_model(run[0])


def test_export_gives_the_runs_probabilities_from_raw_data(tiny, echoes, command, here):
    onnxruntime = pytest.importorskip("onnxruntime")
    dataset = echoes()
    (record,) = suite.bench("tiny", "dgcnn:k=4", "bica:depth=1", data=dataset, epochs=1)
    assert [command(f"export {record['id']} --out m.onnx").code for _ in range(2)] == [0, 2]
    session, stored = onnxruntime.InferenceSession("m.onnx"), Store().locate(record).predictions()
    (found,) = session.run(["probabilities"], {key: x[stored.index] for key, x in dataset.modalities.items()})
    np.testing.assert_allclose(found, stored.probability, atol=1e-3)
    assert json.loads(session.get_modelmeta().custom_metadata_map["classes"]) == dataset.classes
    assert str(here).encode() not in (here / "m.onnx").read_bytes()


def test_an_export_that_differs_is_not_kept(tiny, echoes, here):
    pytest.importorskip("onnxruntime")
    shifty = (
        tiny.read_text()
        .replace('"tiny"', '"shifty"')
        .replace("(1, 2)\n", "(1, 2) + torch.compiler.is_exporting()\n")
    )
    (here / "shifty.py").write_text(shifty)
    zoo.load_plugin("shifty.py")
    with pytest.raises(suite.RunFailed, match="differ from the model's"):
        suite.export(suite.bench("shifty", data=echoes(), epochs=1)[0])
    assert not list(here.glob("*.onnx")) + list(here.glob(".*.onnx"))


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "name"), NETWORKS)
def test_every_built_in_exports(kind, name):
    import onnx

    torch.manual_seed(0)
    parts = {"hrrp": "cnn", "pc": "pointnet", "fuse": name} if kind == "fuse" else {kind: name}
    model = zoo.create_model(**parts, num_classes=3)
    with torch.no_grad():
        for parameter in model.parameters():  # so that no layer hides behind a zero
            parameter += 0.02 * torch.randn_like(parameter)
    graph = onnx.load_from_string(to_onnx(model)).graph
    assert {value.type.tensor_type.shape.dim[0].dim_param for value in graph.input} == {"batch"}
