"""Fused programs against torch itself, on random shapes and strides."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch._ops import OpOverload
from torch.testing import assert_close

import zoo
from zoo.inference import methods
from zoo.inference.folding import fold_norms
from zoo.inference.fused import program
from zoo.inference.fused.layout import channels_last
from zoo.inference.tape import record

pytestmark = pytest.mark.usefixtures("many_pieces")


@pytest.fixture
def many_pieces(monkeypatch):
    """Every instruction is shared out, and among more pieces than there may be threads."""
    monkeypatch.setattr(program, "_CYCLES_A_PIECE", 1)
    monkeypatch.setattr(program, "_CYCLES_A_TEAM", 1)
    monkeypatch.setattr(program, "_most_threads", lambda: 3)
    with torch.no_grad():
        yield


@pytest.fixture(params=range(6))
def draw(request):
    torch.manual_seed(request.param)
    return random.Random(request.param).randint


def left_to_torch(function, x):
    tape = program.fuse(fold_norms(record(function, {"x": x}, channels_last)))
    return [str(step.function) for step in tape.steps if isinstance(step.function, OpOverload)]


def check(function, *shape, whole=True):
    assert not (whole and left_to_torch(function, torch.randn(shape)))
    runner = methods.fused(function, {"x": torch.randn(shape)})
    for x in torch.randn(2, *shape) * 3:
        assert_close(runner(x=x), function(x=x), rtol=1e-4, atol=1e-4)


def of(layer):
    return lambda x: layer(x)


ELEMENTWISE = {
    "relu": F.relu,
    "leaky_relu": lambda x: F.leaky_relu(x, 0.2),
    "sigmoid": torch.sigmoid,
    "tanh": torch.tanh,
    "silu": F.silu,
    "gelu": F.gelu,
    "abs": torch.abs,
    "sign": torch.sign,
    "sqrt": torch.sqrt,
    "log1p": torch.log1p,
    "arithmetic": lambda x: (1 - x) * -x / 3 + x,
    "extremes": lambda x: torch.maximum(x, -x).clamp_max(4) + torch.minimum(x, 2 * x).clamp_min(-1),
    "masks": lambda x: x * (x > 1) + (x < 0) + (x == 0),
}


@pytest.mark.parametrize("name", ELEMENTWISE)
def test_a_function_from_end_to_end(name):
    x = torch.logspace(-12, 6, 200)
    x = torch.cat([x, -x, torch.tensor([0, -1, torch.nan])])
    function = of(ELEMENTWISE[name])
    assert not left_to_torch(function, x)
    found = methods.fused(function, {"x": x})(x=x)
    assert_close(found, function(x.double()).float(), rtol=3e-6, atol=1e-6, equal_nan=True)


def test_strides_and_broadcasting(draw):
    shape, order = [draw(1, 5), draw(2, 40), draw(2, 700)], torch.randperm(3).tolist()

    def function(x):
        turned = x.permute(order).contiguous().permute(torch.tensor(order).argsort().tolist())
        y = torch.addcmul(x[:, :1], turned, x[..., :1])
        y[:, ::2] *= x[:1, ::2]
        y = torch.cat([y, x[..., ::3]], 2)
        return F.pad(torch.stack([y, -y], order[0] + 1), (1, 2, 0, 3), value=0.5)

    check(function, *shape)


@pytest.mark.parametrize("reduce", [torch.sum, torch.mean, torch.amax, torch.amin, torch.linalg.vector_norm])
def test_reductions(draw, reduce):
    dims, keep = torch.randperm(4)[: draw(1, 4)].tolist(), bool(draw(0, 1))
    check(lambda x: reduce(x.mT, dim=dims, keepdim=keep), *(draw(1, 21) for _ in range(4)))


def test_a_maximum_keeps_nan():
    x = torch.randn(9, 9).fill_diagonal_(torch.nan)
    assert methods.fused(lambda x: x.amax(0) + x.amin(1), {"x": x})(x=x).isnan().all()


@pytest.mark.parametrize("kind", ["dense", "grouped", "depthwise"])
@pytest.mark.parametrize("conv", [nn.Conv1d, nn.Conv2d])
def test_convolutions(draw, conv, kind):
    groups = {"dense": 1, "grouped": draw(2, 4), "depthwise": draw(2, 40)}[kind]
    inputs, outputs = (groups * (1 if kind == "depthwise" else draw(1, 37)) for _ in range(2))
    first = conv(inputs, outputs, draw(1, 5), draw(1, 3), draw(0, 4), draw(1, 3), groups, bool(draw(0, 1)))
    model = nn.Sequential(first, nn.ReLU(), conv(outputs, 5, 3, padding=1))
    check(of(model), draw(1, 3), inputs, *(draw(13, 30) for _ in first.kernel_size))


@pytest.mark.parametrize("pool", [nn.MaxPool1d, nn.AvgPool1d])
def test_pooling(draw, pool):
    size, width = draw(2, 5), draw(1, 20)
    layer = pool(size, draw(1, 4), draw(0, size // 2), ceil_mode=bool(draw(0, 1)))
    check(of(nn.Sequential(nn.Conv1d(1, width, 1), layer)), draw(1, 3), 1, draw(5, 50))


def test_products_norms_and_attention(draw):
    width, heads = draw(1, 30), draw(1, 3)
    linear, norm = (
        nn.Linear(7, width * heads),
        nn.LayerNorm(width * heads, elementwise_affine=bool(draw(0, 1))),
    )

    def function(x):
        q = norm(linear(x) + 5).unflatten(2, (heads, -1)).transpose(1, 2)
        attended = F.scaled_dot_product_attention(q, q[:, :, 1:], -q[:, :, 1:])
        return (attended @ q.mT).softmax(-1)

    check(function, draw(1, 3), draw(2, 40), 7)


@pytest.mark.parametrize("cell", [nn.RNN, nn.GRU, nn.LSTM])
def test_recurrent_layers(draw, cell):
    layer = cell(5, draw(1, 70), draw(1, 2), batch_first=True, bidirectional=bool(draw(0, 1)))
    check(lambda x: layer(x)[0], draw(1, 4), draw(1, 9), 5, whole=False)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: torch.where(x > 0, x * (x > 0), x.cumsum(1)) + 1,
        lambda x: torch.add(x, x, alpha=2) * x.max(1, keepdim=True).indices,
        lambda x: torch.fft.irfft(
            torch.view_as_complex(torch.view_as_real(torch.fft.rfft(x + 1)) * 2).conj()
        ),
        lambda x: (x + 1).addmm_(x, torch.eye(8)) + F.gelu(x, approximate="tanh"),
        lambda x: (x.double() * 2).float().div(3, rounding_mode="floor") + 1,
    ],
)
def test_what_has_no_rule_stays_with_torch(function):
    assert left_to_torch(function, torch.randn(8, 8))
    check(function, 8, 8, whole=False)


def test_many_passes_from_many_threads_agree():
    model = zoo.create_model("resnet1d", num_classes=3, hrrp_length=200).eval()
    inputs = torch.rand(4, 1, 1, 200)
    runner = methods.fused(model, {"hrrp": inputs[0]})
    first = [runner(hrrp=x) for x in inputs]
    assert_close(first, [model(x) for x in inputs], rtol=1e-4, atol=1e-5)
    with ThreadPoolExecutor(3) as pool:
        assert_close(list(pool.map(lambda x: runner(hrrp=x), [*inputs] * 25)), first * 25, rtol=0, atol=0)


def test_it_is_not_used_under_plain():
    model = zoo.create_model("cnn", num_classes=3, hrrp_length=64)
    with zoo.ops.plain():
        assert "not used" in zoo.optimize(model, torch.rand(1, 1, 64), methods="fused").report["fused"]
