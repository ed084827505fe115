import shutil
from statistics import fmean

import pytest
import torch

import suite
import zoo
from suite.data.draws import Draws
from suite.measure.attention_maps import attention_received
from suite.measure.stress import LADDERS
from suite.runs.store import Store
from tests.reference.flagship import attention


@pytest.mark.parametrize("level", ["30", "0", "-15"])
def test_noise_has_its_signal_to_noise_ratio(level):
    keys = torch.arange(400)
    hrrp = torch.linspace(0, 1, 500).expand(400, 1, 500) * (torch.arange(500) >= 250)
    noisy = LADDERS["noise"].rungs[level]["hrrp"](hrrp, Draws(keys, keys * 0))
    ratio = hrrp.square().mean() / noisy[..., :250].square().mean()
    assert 10 * ratio.log10().item() == pytest.approx(float(level), abs=0.1)


def test_stress_is_stored_with_the_run(tiny, data_file, command):
    (record,) = suite.bench("tiny", data=data_file, protocol="quick:lr=0.05", epochs=30)
    found, clean = command(f"stress {record['id']} --json").json, record["metrics"]["accuracy"]
    curves = {name: curve["accuracy"] for name, curve in found["curves"].items()}
    assert list(curves) == list(LADDERS) and clean > 0.8
    assert curves["range shift"][0] == clean and curves["noise"][-1] < clean - 0.2
    assert curves["jitter"] == [clean] * 10 and curves["missing modality"] == [1 / 3, clean]
    assert found["robustness"] == pytest.approx(fmean(map(fmean, curves.values())))
    assert Store().locate(record).record.stress.model_dump() == found == suite.stress(record, force=True)
    assert "Robustness" in command(f"stress {record['id']}").out


def test_stress_needs_the_runs_own_data(tiny, echoes, here):
    suite.save_dataset(echoes(points=None), "sub/a.npz")
    (record,) = suite.bench("tiny", data="sub/a.npz", epochs=1)
    shutil.move("sub/a.npz", "b.npz")
    with pytest.raises(zoo.ZooError, match=r"Cannot find .*a\.npz.*--data"):
        suite.stress(record)
    with pytest.raises(zoo.ZooError, match="not the data that the run was made on"):
        suite.stress(record, data=echoes())
    assert list(suite.stress(record, data="b.npz")["curves"]) == ["noise", "range shift"]


def test_attention_maps_equal_torchs_weights():
    torch.manual_seed(0)
    model = zoo.create_model("cnn-transformer", "dgcnn", "bica:depth=1", num_classes=2, hrrp_length=32).eval()
    tokens = []
    model.fuser.register_forward_pre_hook(lambda _, inputs: tokens.extend(inputs))
    found = attention_received(model, {"hrrp": torch.rand(1, 1, 32), "points": torch.rand(1, 21, 3)})
    hrrp, points = tokens
    for key, block, query, context in [
        ("hrrp", model.fuser.point_blocks, points, hrrp),
        ("points", model.fuser.hrrp_blocks, hrrp, points),
    ]:
        torch.testing.assert_close(
            found[key], attention(block[0].attention)(query, context, context)[1][0].mean(0)
        )


def test_plot_draws_every_figure_and_keeps_names_as_text(here, echoes, command):
    suite.save_dataset(echoes(classes=["$\\oops{$", "_b", "<script>"]), "d.npz")
    (record,) = suite.bench("cnn-transformer", "dgcnn:k=4", "bica:depth=1", data="d.npz", epochs=1)
    done = command(f"plot {record['id']} --out f --format svg")
    assert done.code == 0 and "No stress figure" in done.err
    assert {path.stem for path in (here / "f").iterdir()} == {
        "confusion",
        "tsne",
        "aspect",
        "training",
        "attention",
    }
    assert (
        "<script>" not in (here / "f/confusion.svg").read_text() and "_b" in (here / "f/tsne.svg").read_text()
    )
    assert "mathdefault" not in (here / "f/training.svg").read_text()
    assert command(f"plot {record['id']} --out f --format svg").code == 2
    suite.stress(record)
    (path,) = suite.plot(record, "f", kinds=["stress"], format="pdf")
    assert path.read_bytes().startswith(b"%PDF")
