"""Plugins that are unlike the built-ins get the same treatment."""

import shutil
import threading
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from torch import nn
from torch.testing import assert_close

import suite
import zoo
from suite.deploy.export import to_onnx
from suite.runs.store import Store
from zoo import ZooError

FAULTS = Path(__file__).parents[2] / "faults"
pytestmark = pytest.mark.usefixtures("here")


def net(folder):
    zoo.load_plugin(FAULTS / folder / "net.py")
    return zoo.create_model("net", num_classes=3, hrrp_length=48)


def assert_answers_as_it_did(record, data):
    stored = Store().locate(record).predictions()
    logits = suite.load_model(record)(torch.from_numpy(data.hrrp[stored.index]))
    np.testing.assert_allclose(logits.softmax(1).detach(), stored.probability, atol=1e-5)


def test_the_layers_of_a_built_in_score_and_count_the_same_as_a_plugin(echoes):
    @zoo.register("hrrp", "same-layers")
    class SameLayers(nn.Module):
        def __init__(self, channels):
            super().__init__()
            self.inner = zoo.create("hrrp", "cnn:width=4,depth=2", channels=channels)
            self.out_dim = self.inner.out_dim

        def forward(self, x):
            return self.inner(x)

    ours, theirs = (
        suite.bench(m, data=echoes(), epochs=2)[0] for m in ("cnn:width=4,depth=2", "same-layers")
    )
    assert theirs["training"]["val_loss"] == ours["training"]["val_loss"]
    assert [theirs["cost"][key] for key in ("params", "macs")] == [
        ours["cost"][key] for key in ("params", "macs")
    ]


def test_a_classical_plugin_with_no_head_is_not_given_an_untrained_one(echoes):
    @zoo.register("hrrp", "means")
    class Means(nn.Module):
        def __init__(self, length, num_classes, extra=0):
            super().__init__()
            self.out_dim = num_classes + extra
            self.register_buffer("means", torch.zeros(num_classes, length))

        def fit(self, profiles, labels):
            self.means = torch.stack([profiles[labels == n, 0].mean(0) for n in range(len(self.means))])

        def forward(self, x):
            return -torch.cdist(x, self.means)

    assert suite.bench("means", data=echoes())[0]["metrics"]["accuracy"] > 0.9
    with pytest.raises(ZooError, match="out_dim must be num_classes"):
        suite.bench("means:extra=1", data=echoes())


@pytest.mark.parametrize("folder", ["complex-parameter", "complex128-buffer", "lazy-check"])
def test_it_trains_and_loads(folder, echoes):
    net(folder)
    assert_answers_as_it_did(suite.bench("net", data=echoes(), epochs=1)[0], echoes())


def test_lazy_layers_pass_the_check():
    assert net("lazy-check").training and all(result["passed"] for result in suite.check_plugin("net"))


def test_what_cannot_be_stored_is_refused_before_training(echoes):
    @zoo.register("hrrp", "sparse")
    class Sparse(nn.Linear):
        out_dim = 4

        def __init__(self, length):
            super().__init__(length, 4)
            self.register_buffer("graph", torch.eye(3).to_sparse())

        def forward(self, x):
            raise AssertionError("it must not get this far")

    with pytest.raises(ZooError, match=r"'hrrp\.graph' cannot be stored"):
        suite.bench("sparse", data=echoes())


@pytest.mark.filterwarnings("ignore:`torch.nn.utils.weight_norm` is deprecated")  # the plugin's call
def test_a_model_that_deepcopy_refuses_is_optimised():
    model, x = net("weight-norm-optimize"), torch.rand(2, 1, 48)
    model.hrrp.lock, model.hrrp.kept = threading.Lock(), {"last": [model(x)]}
    fast, expected = zoo.optimize(model, x, methods=["replay"]), model.eval()(x).detach()
    nn.init.zeros_(model.hrrp.conv.weight_g)
    assert_close(fast(x), expected)


def test_an_export_that_fails_names_the_layer():
    with pytest.raises(suite.RunFailed, match=r"hrrp\.pool \(AdaptiveMaxPool1d\).*fixed kernel"):
        to_onnx(net("adaptive-max-export"))


TUNED = """
import json, pathlib, torch, zoo
from safetensors.torch import load_file

@zoo.register("hrrp", "tuned")
class Tuned(torch.nn.Linear):
    out_dim = 4

    def __init__(self, length, weights: str = "", settings: str = "", fixed: bool = False):
        super().__init__(length, 4)
        if weights or fixed:
            self.load_state_dict(load_file(weights or "start.safetensors"))
        self.gain = json.loads(pathlib.Path(settings).read_text()) if settings else 1

    def forward(self, x):
        return super().forward(x) * self.gain
"""


@pytest.fixture
def tuned(here, echoes):
    (here / "tuned.py").write_text(TUNED)
    zoo.load_plugin("tuned.py")
    return lambda options: suite.bench(f"tuned:{options}", data=echoes(), epochs=1)[0]


@pytest.mark.parametrize("options", ["weights=start.safetensors", "fixed=true"])
def test_other_starting_weights_give_another_run(options, tuned):
    ids = []
    for seed in (0, 1, 0):
        torch.manual_seed(seed)
        save_file(nn.Linear(32, 4).state_dict(), "start.safetensors")
        ids.append(tuned(options)["id"])
    assert ids[0] == ids[2] != ids[1] and len(suite.leaderboard()) == 2


def test_a_run_loads_without_its_starting_weights(tuned, echoes):
    save_file(nn.Linear(32, 4).state_dict(), "start.safetensors")
    record = tuned("weights=start.safetensors")
    Path("start.safetensors").unlink()
    assert_answers_as_it_did(record, echoes())


def test_a_file_that_holds_more_than_weights_is_still_needed(tuned, echoes):
    Path("gain.json").write_text("5")
    record = tuned("settings=gain.json")
    assert_answers_as_it_did(record, echoes())
    Path("gain.json").write_text("9")
    with pytest.raises(ZooError, match="no longer answers as it did"):
        suite.load_model(record)


@pytest.mark.parametrize("channels", [1, 3])
def test_a_pretrained_backbone_gets_its_mean_and_deviation_and_loads_offline(channels, echoes, monkeypatch):
    import timm

    create, given, hub = timm.create_model, [], [True]

    def from_the_hub(name, pretrained, **options):
        assert hub or not pretrained
        with torch.random.fork_rng([]):
            torch.manual_seed(int(pretrained))
            model = create(name, False, **options)
        model.conv1.register_forward_pre_hook(lambda _, inputs: given.append(inputs[0]))
        return model

    monkeypatch.setattr(timm, "create_model", from_the_hub)
    data = echoes(hrrp=echoes().hrrp.repeat(channels, 1))
    (record,) = suite.bench("timm:model=test_resnet,pretrained=true,size=16", data=data, epochs=1)
    hub.clear()
    assert_answers_as_it_did(record, data)
    encoder, x = suite.load_model(record).hrrp, torch.rand(2, channels, 32)
    encoder(x)
    assert_close(given[-1], (encoder.image(x) - 0.5) / 0.5)  # test_resnet's own figures

    older = load_file(Store().locate(record).folder / "weights.safetensors")
    model = suite.load_model(record)
    model.load_state_dict({key: x for key, x in older.items() if "standardise" not in key})
    model.hrrp(x)
    assert_close(given[-1], encoder.image(x))  # weights that were trained without them


def test_two_copies_of_a_run_that_differ(command):
    shutil.copytree(FAULTS / "merged-runs/runs", "runs")
    board, pair = (command(f"{line} --results runs --json") for line in ("leaderboard", "compare f35d ee4f"))
    assert board.json[1]["metrics"]["accuracy"] == pair.json["a"]["accuracy"] == pytest.approx(89 / 150)
    assert all("Two copies of run f35d" in done.err for done in (board, pair))
