import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from torch import nn
from torch.testing import assert_close

import zoo
from tests.built_ins import NETWORKS
from zoo.inference import methods
from zoo.inference.agreement import check_agreement
from zoo.inference.folding import fold_norms
from zoo.inference.tape import record

FLAGSHIP = {"hrrp": "cnn-transformer", "pc": "dgcnn", "fuse": "bica"}


def sample(batch=1, device="cpu"):
    return {
        "hrrp": torch.rand(batch, 1, 64, device=device),
        "points": torch.rand(batch, 32, 3, device=device),
    }


def as_if_trained(**parts):
    """With norms that are far from the identity, and logits that depend on the input."""
    torch.manual_seed(0)
    model = zoo.create_model(**parts, num_classes=4, hrrp_length=64, num_points=32)
    with torch.no_grad():
        for norm in model.modules():
            if isinstance(norm, nn.modules.batchnorm._BatchNorm):
                norm.momentum = 1.0
                for values, spread in zip(norm.parameters(), (1, 0.3), strict=False):
                    values.normal_(0, spread)
        model(**sample(16))
    return model.eval()


def with_encoder(forward):
    class Encoder(nn.Module):
        out_dim = 1

        def __init__(self):
            super().__init__()
            self.register_buffer("calls", torch.zeros(()))

        def forward(self, x):
            return forward(self, x).mT

    zoo.register("hrrp", "odd")(Encoder)
    return as_if_trained(hrrp="odd")


@pytest.fixture(autouse=True)
def brief_timing(monkeypatch):
    monkeypatch.setattr("zoo.inference.optimize._SECONDS_A_TURN", 1e-4)


@pytest.fixture
def always_faster(monkeypatch):
    """No test may depend on which method wins a race."""
    monkeypatch.setattr("zoo.inference.optimize._CLEAR_GAIN", 1e9)


@pytest.mark.parametrize(("kind", "name"), NETWORKS)
@pytest.mark.parametrize("method", [methods.replay, methods.fused])
@torch.no_grad()
def test_a_replay_gives_every_built_ins_logits_on_new_inputs(kind, name, method):
    model = as_if_trained(
        **({"hrrp": "cnn", "pc": "dgcnn", "fuse": name} if kind == "fuse" else {kind: name})
    )
    runner, first, second = method(model, sample(2)), sample(2), sample(2)
    assert_close([runner(**first), runner(**second)], [model(**first), model(**second)], rtol=1e-3, atol=1e-3)


@torch.no_grad()
def test_norms_are_folded_into_the_layers_before_them():
    tape = record(as_if_trained(hrrp="cnn:width=160", pc="pointnet", fuse="concat"), sample())
    norms = [step for step in tape.steps if "batch_norm" in str(step.function)]
    folded = fold_norms(tape)
    assert len(norms) >= 15 and len(tape.steps) - len(folded.steps) == len(norms)


@pytest.mark.parametrize(
    "method", ["fused", "replay", "onnxruntime", pytest.param("inductor", marks=pytest.mark.slow)]
)
def test_the_result_is_called_as_the_model_is(method, always_faster):
    model = as_if_trained(hrrp="cnn:depth=2").train()
    fast = zoo.optimize(model, **sample(), methods=[method])
    assert fast.method == method, fast.report
    assert model.training and all(p.requires_grad for p in model.parameters())
    inputs = [sample()["hrrp"], sample(3)["hrrp"], sample()["hrrp"].double(), torch.rand(1, 64)]
    expected = [model.eval()(x).detach() for x in inputs]
    nn.init.zeros_(model.head.linear.weight)  # it holds a copy
    with ThreadPoolExecutor(4) as pool:
        assert_close(list(pool.map(fast, inputs * 5)), expected * 5, rtol=1e-3, atol=1e-4)
    with pytest.raises(zoo.ZooError, match="hrrp="):
        fast(points=sample()["points"])


def test_a_large_batch_in_pieces(always_faster):
    model, inputs = as_if_trained(hrrp="cnn", pc="pointnet", fuse="add"), sample(70)
    fast = zoo.optimize(model, **sample(70), methods=["in-pieces"])
    assert fast.method == "in-pieces", fast.report
    assert_close(fast(**inputs), model(**inputs).detach(), rtol=1e-3, atol=1e-4)


def test_a_slower_method_is_not_chosen(monkeypatch):
    monkeypatch.setattr(
        "zoo.inference.optimize.medians_in_turns", lambda *_, **__: {"eager": 1.0, "replay": 0.99}
    )
    assert zoo.optimize(as_if_trained(hrrp="cnn"), **sample(), methods="replay").method == "eager"


@pytest.mark.parametrize(
    ("forward", "reason"),
    [
        (lambda self, x: x if x.sum() < 1e9 else -x, "depends on its input's values"),
        (lambda self, x: x * len(x[x > -1]), "depends on its input's values"),
        (lambda self, x: x + torch.from_numpy(x.numpy().clip(1e9)) - 1e9, "outside torch"),
        (lambda self, x: x + 0 * self.calls.add_(1), "its own state"),
        (lambda self, x: x + torch.rand(()), "logits differ"),
    ],
)
def test_what_a_tape_cannot_hold_runs_eagerly(forward, reason, always_faster):
    model = with_encoder(forward)
    with torch.inference_mode():
        fast = zoo.optimize(model, **sample(), methods=["replay"])
    assert fast.method == "eager" and reason in fast.report["replay"]


def test_work_in_place_is_replayed(always_faster):
    def forward(self, x):
        total = torch.ones(len(x), 1, 64)
        total[..., :32] += x[..., 32:]
        return total.mul_(x).transpose_(1, 2).mT

    model, x = with_encoder(forward), sample()["hrrp"]
    fast = zoo.optimize(model, sample()["hrrp"], methods=["replay"])
    assert fast.method == "replay", fast.report
    assert_close([fast(x), fast(x)], [model(x).detach()] * 2)


def test_mistakes_are_named():
    model = as_if_trained(**FLAGSHIP)
    for call, message in [
        (lambda: zoo.optimize(model, hrrp=sample()["hrrp"]), "points="),
        (lambda: zoo.optimize(model, **sample(), methods=["repaly"]), "Did you mean 'replay'"),
        (lambda: zoo.optimize(nn.Linear(2, 2), **sample()), "create_model"),
    ]:
        with pytest.raises(zoo.ZooError, match=message):
            call()


def test_a_constant_does_not_pass_for_a_model_whose_logits_hardly_move():
    logits = 0.1 + 1e-4 * torch.randn(12, 3, generator=torch.Generator().manual_seed(0))
    check_agreement(logits + 1e-7, logits, clouds=True)
    for wrong in (logits[:1].expand(12, 3), logits.index_fill(0, torch.tensor(3), torch.nan)):
        with pytest.raises(ArithmeticError):
            check_agreement(wrong, logits, clouds=True)


@torch.no_grad()
def test_a_result_that_nothing_reads_is_not_copied():
    attend = torch.nn.functional.scaled_dot_product_attention
    tape = record(lambda x: attend(x, x, x), {"x": torch.rand(1, 2, 5, 8)})
    (step,) = tape.steps
    x, log_sums = tape.inputs["x"].normal_(), step.results[1].fill_(torch.nan)
    step.bind()()
    assert_close(tape.output, (x @ x.mT / 8**0.5).softmax(3) @ x)
    assert log_sums.isnan().all()


def test_onnx_runtime_starts_with_its_telemetry_off():
    script = "import os, sys, zoo.inference.onnx"
    script += "; print(os.environ['ORT_DISABLE_TELEMETRY'], 'onnxruntime' in sys.modules)"
    environment = {key: value for key, value in os.environ.items() if key != "ORT_DISABLE_TELEMETRY"}
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, env=environment)
    assert run.stdout == "1 False\n"


@pytest.mark.cuda
@pytest.mark.parametrize("method", methods.DEFAULTS["cuda"])
def test_each_method_works_on_a_gpu(method, always_faster):
    model, inputs = as_if_trained(**FLAGSHIP).cuda(), sample(device="cuda")
    fast = zoo.optimize(model, **sample(device="cuda"), methods=[method])
    assert fast.method == method, fast.report
    assert_close(fast(**inputs), model(**inputs).detach(), rtol=1e-2, atol=1e-3)


@pytest.mark.cuda
def test_calls_from_two_streams_take_turns():
    def slow(x):
        torch.cuda._sleep(2**24)
        return x + 1

    inputs, found = torch.arange(4.0, device="cuda"), []
    runner = methods.cuda_graph(slow, {"x": inputs[0]})
    torch.cuda.synchronize()
    for x in inputs:
        with torch.cuda.stream(torch.cuda.Stream()):
            found.append(runner(x=x))
    torch.cuda.synchronize()
    assert torch.stack(found).tolist() == [1, 2, 3, 4]
