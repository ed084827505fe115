"""Without a GPU, a stand-in for CUDA graphs repeats a step's torch operations and none of its Python."""

import copy
import random
from contextlib import contextmanager, nullcontext
from dataclasses import replace

import pytest
import torch
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

import suite
import zoo
from suite.train import graphed_step
from suite.train.graphed_step import GraphedStep
from suite.train.loop import unbiased_statistics
from suite.train.optimizers import AdamOnDevice, make_optimizer, make_schedule
from suite.train.protocols import point_hrrp, quick
from suite.train.step import Step
from tests.built_ins import NETWORKS
from zoo import ops
from zoo.ops.cuda import graphs


class Operations(TorchDispatchMode):
    def __init__(self, watch):
        super().__init__()
        self.watch = watch

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        result = function(*args, **(kwargs or {}))
        self.watch(function, args, kwargs or {}, result)
        return result


@pytest.fixture
def stand_in(monkeypatch):
    steps = []

    def capture(call, stream):
        tape, start = [], graphed_step._Snapshot(steps[-1])
        with Operations(lambda *step: tape.append(step)):
            result = call()
        start.restore()  # a capture runs nothing
        tape = tree_map_only(torch.Tensor, torch.Tensor.detach, tape)

        def launch():
            for function, args, kwargs, kept in tape:
                if not function.is_view:
                    for old, new in zip(
                        tree_leaves(kept), tree_leaves(function(*args, **kwargs)), strict=True
                    ):
                        if isinstance(old, torch.Tensor) and old.data_ptr() != new.data_ptr():
                            old.copy_(new)

        return launch, result

    @contextmanager
    def never_waiting():
        def refuse(function, *_):
            if function is torch.ops.aten._local_scalar_dense.default:
                raise RuntimeError("called a synchronizing CUDA operation")

        with Operations(refuse):
            yield

    def make(*arguments):
        steps.append(GraphedStep(*arguments))
        return steps[-1]

    monkeypatch.setattr(graphs, "capture", capture)
    monkeypatch.setattr(graphs, "never_waiting", never_waiting)
    monkeypatch.setattr(graphs, "on_stream", nullcontext)
    monkeypatch.setattr(torch.cuda, "Stream", lambda device: None)
    monkeypatch.setattr(torch.cuda, "get_rng_state", lambda device: None)
    monkeypatch.setattr(torch.cuda, "set_rng_state", lambda state, device: None)
    with ops.plain():
        yield make


def with_quirk(quirk):
    class Encoder(torch.nn.Module):
        out_dim, calls = 8, 0

        def __init__(self):
            super().__init__()
            self.layers = torch.nn.Sequential(torch.nn.Conv1d(1, 8, 5, bias=False), torch.nn.BatchNorm1d(8))

        def forward(self, x):
            return self.layers(x).relu().mT * quirk(self, x)

    zoo.register("hrrp", "quirky")(Encoder)
    torch.manual_seed(0)
    return zoo.create_model("quirky", num_classes=3, hrrp_length=16)


def trained(model, kind, protocol):
    model, protocol = copy.deepcopy(model), replace(protocol, epochs=10)
    optimizer, data = make_optimizer(model, protocol), torch.Generator().manual_seed(0)
    schedule, step, losses = make_schedule(optimizer, protocol, 3), kind(model, optimizer, protocol), []
    random.seed(0)
    for number, size in enumerate([8, 8, 5] * 10, 1):
        inputs, label = (
            {"hrrp": torch.rand(size, 1, 16, generator=data)},
            torch.randint(3, (size,), generator=data),
        )
        with unbiased_statistics(model, number) as early:
            losses.append(step(inputs, label, usual=not early))
        schedule.step()
    return step.how, (losses, model.state_dict(), optimizer.state_dict()["state"])


@pytest.mark.parametrize(
    "protocol", [quick(lr=0.03), replace(point_hrrp(), weight_decay=0.1)], ids=["AdamW", "Adam"]
)
def test_a_graph_trains_as_eager_steps_do(stand_in, protocol):
    model = with_quirk(lambda self, x: 1)
    (how, found), (_, expected) = trained(model, stand_in, protocol), trained(model, Step, protocol)
    assert how == "CUDA graph"
    assert_close(found, expected, rtol=1e-4, atol=1e-5)


def counting(self, x):
    self.calls += 1
    return 1 + self.calls / 1000


@pytest.mark.parametrize(
    ("quirk", "reason"),
    [
        (lambda self, x: x.mean().item(), "synchronizing"),
        (lambda self, x: random.random(), "random numbers on the CPU"),
        (counting, "counts steps"),
        (lambda self, x: 10 * float(x.numpy().flat[0]), "differ in the"),
    ],
)
def test_a_plugin_that_cannot_be_captured_runs_eagerly_and_says_why(stand_in, quirk, reason):
    model = with_quirk(quirk)
    (how, found), (_, expected) = trained(model, stand_in, quick()), trained(model, Step, quick())
    assert how.startswith("eager") and reason in how
    assert_close(found, expected, rtol=0, atol=0)


def test_a_wrong_update_is_noticed(stand_in, monkeypatch):
    monkeypatch.setattr(AdamOnDevice, "send_settings", lambda self: self.settings.fill_(0.5))
    assert "differ in the weights" in trained(with_quirk(lambda self, x: 1), stand_in, quick())[0]


@pytest.mark.parametrize(
    ("kind", "name"), [pair for pair in NETWORKS if pair[1] not in ("template", "pca-svm")]
)
def test_built_ins_train_in_bf16_and_never_read_a_value(kind, name, stand_in):
    """Reading one would make a GPU wait, which rules out a graph."""
    torch.manual_seed(0)
    parts = {"hrrp": "cnn", "pc": "dgcnn", "fuse": name} if kind == "fuse" else {kind: name}
    model = zoo.create_model(**parts, num_classes=2, hrrp_length=64, num_points=16)
    step, inputs = (
        Step(model, None, replace(quick(), precision="bf16")),
        {"hrrp": torch.rand(2, 1, 64), "points": torch.rand(2, 16, 3)},
    )
    with graphs.never_waiting():
        _, total = step.losses(inputs, torch.tensor([0, 1]))
    total.backward()
    assert all(parameter.grad.isfinite().all() for parameter in model.parameters())


@pytest.mark.cuda
@pytest.mark.parametrize("precision", ["fp32", "bf16"])
@pytest.mark.parametrize(
    "parts",
    [
        ("cnn-transformer", "dgcnn", "bica"),
        ("lstm", "pointnet", "bi-mamba"),
        ("msdp-net", "pointmlp", "gating"),
    ],
)
def test_training_is_captured_on_a_gpu(parts, precision, echoes, here):
    (record,) = suite.bench(*parts, data=echoes(), epochs=25, precision=precision, device="cuda")
    assert record["training"]["step"] == "CUDA graph" and record["metrics"]["accuracy"] > 0.8
