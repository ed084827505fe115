"""The counts against closed forms."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch import nn

import suite
import zoo
from suite.measure.flops import count_macs
from suite.measure.memory import peak_bytes
from suite.measure.timing import time_calls

T, D, H = 10, 16, 24


class Calls(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


def macs(function, *shape):
    return count_macs(function if isinstance(function, nn.Module) else Calls(function), torch.rand(shape))


@pytest.mark.parametrize(("kind", "gates"), [(nn.RNN, 1), (nn.GRU, 3), (nn.LSTM, 4)])
def test_recurrent_layers(kind, gates):
    assert macs(kind(D, H, batch_first=True), 1, T, D).textbook == T * gates * H * (D + H)
    deep = kind(D, H, 2, bidirectional=True)
    assert macs(deep, T, 1, D).textbook == 2 * T * gates * H * ((D + H) + (2 * H + H))
    assert macs(getattr(nn, f"{kind.__name__}Cell")(D, H), 1, D).textbook == gates * H * (D + H)


@pytest.mark.parametrize(
    "make",
    [
        lambda: nn.TransformerEncoderLayer(D, 2, 4 * D, batch_first=True),
        lambda: zoo.layers.TransformerLayer(D, 2),
    ],
)
def test_transformer_layer(make):
    found = macs(make(), 1, T, D)
    assert (found.textbook, found.uncounted) == (12 * T * D * D + 2 * T * T * D, [])
    assert torch.backends.mha.get_fastpath_enabled()


def test_mamba_block():
    inner, states, rank = 2 * D, 16, 1
    products = T * (D * 2 * inner + inner * 4 + inner * (rank + 2 * states) + rank * inner + inner * D)
    found = macs(zoo.layers.Mamba(D), 1, T, D)
    scan = T * inner * (4 * states + 3)  # Δ·A, decay·h, Δx·B and C·h for each state; Δ·x, D·x and the gate
    assert (found.textbook, found.uncounted) == (products + scan, [])


@pytest.mark.parametrize(
    ("function", "shape", "expected"),
    [
        (
            lambda x: F.scaled_dot_product_attention(x, x[:, :, :4], x[:, :, :4, :3]),
            (1, 2, T, 8),
            2 * T * 4 * (8 + 3),
        ),
        (lambda x: torch.baddbmm(x[..., :1], x, x.mT), (2, T, D), 2 * T * T * D),
        (lambda x: x[0] @ x.mT, (3, T, D), 3 * T * T * D),
        (lambda x: x @ x[0], (T, D), T * D),
        (
            lambda x: torch.einsum("...id,...jd,...jk->...ik", x, x, x[..., :5]),
            (2, T, D),
            2 * T * T * (D + 5),
        ),
        (lambda x: torch.einsum("ij->ji", x), (T, D), 0),
        (lambda x: torch.tensordot(x, x.T, 1), (T, D), T * T * D),
        (lambda x: torch.cdist(x, x[:, :4]), (1, T, 3), T * 4 * 3),
        (lambda x: zoo.ops.knn(x, 3), (1, T, D), T * T * D),
        (lambda x: torch.fft.fft(x).abs(), (3, 64), 3 * 2 * 64 * 6),
        (lambda x: torch.fft.irfft(torch.fft.rfft(x, dim=0), x.shape[0], dim=0), (64, 3), 2 * 3 * 64 * 6),
        (lambda x: torch.fft.rfft2(x).abs(), (3, 8, 16), 3 * 128 * 7),
        (
            lambda x: torch.stft(x, 16, 8, window=torch.ones(16), return_complex=True).abs(),
            (1, 64),
            9 * 16 * 4,
        ),
        (nn.Conv1d(4, 6, 3, padding="same", groups=2), (1, 4, T), T * 6 * 2 * 3),
        (nn.ConvTranspose1d(4, 6, 3, stride=2), (1, 4, T), T * 4 * 6 * 3),
        (lambda x: F.bilinear(x, x, torch.ones(5, D, D)), (1, D), 5 * D * D),
    ],
)
def test_what_fvcore_misses(function, shape, expected):
    found = macs(function, *shape)
    assert (found.textbook, found.uncounted) == (expected, [])


class Opaque(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return x * 2


def test_heavy_work_with_no_rule_is_named():
    assert macs(lambda x: torch.linalg.svdvals(x.tanh().softmax(1)), T, D).uncounted == ["linalg_svdvals"]
    assert macs(Opaque.apply, T).uncounted == ["Opaque"]
    assert macs(lambda x: x + torch.from_numpy(np.sort(x.numpy())), T).uncounted == ["work outside torch"]


def test_declared_work_is_counted():
    def declared(x):
        zoo.ops.declare_macs("Opaque", 70, executed=20)
        return Opaque.apply(x)

    found = macs(declared, T)
    assert (found.textbook, found.executed, found.uncounted) == (70, 20, [])


def test_the_count_does_not_depend_on_the_kernels():
    parts = {"hrrp": "mamba1d", "pc": "dgcnn", "fuse": "bica", "length": 32, "points": 24, "device": "cpu"}
    tuned = suite.profile(**parts)
    with zoo.ops.plain():
        plain = suite.profile(**parts)
    assert tuned["kernels"] and not plain["kernels"]
    assert tuned["macs"] == plain["macs"] > tuned["executed_macs"] > 0
    assert tuned["latency_quartiles_ms"][0] <= tuned["latency_ms"] <= tuned["latency_quartiles_ms"][1]


def test_peak_memory():
    def call():
        first = torch.ones(1000)
        second = (first + 1).view(10, 100).mul_(2)
        del first, second
        torch.ones(1500)

    assert peak_bytes(call, torch.device("cpu")) == 2 * 4000


def test_timing_leaves_out_the_warm_up_and_takes_quartiles(monkeypatch):
    clock, durations = [0.0], iter([500, 100, 1, 2, 3, 4, 50])
    monkeypatch.setattr("time.perf_counter", lambda: clock[0])

    def call():
        clock[0] += next(durations)

    assert time_calls(call, torch.device("cpu"), least=5) == (2000, 3000, 4000)


CENTRES, GAIN = torch.rand(H, D), torch.rand(D)


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (lambda x: torch.cdist(x, CENTRES), T * H * D),
        (lambda x: ((x[:, None] - CENTRES) ** 2).sum(2), T * H * D),
        (lambda x: (x[:, None] - CENTRES).abs().mean(2), T * H * D),
        (lambda x: (x[:, None] - CENTRES).norm(dim=2), T * H * D),
        (lambda x: (x[:, None].expand(T, H, D) - CENTRES.expand(T, H, D)).pow(2).sum(2), T * H * D),
        (lambda x: (x[:, None].repeat(1, H, 1) * CENTRES).sum(2), T * H * D),
        (lambda x: F.cosine_similarity(x[:, None], CENTRES, dim=2), T * H * D),
        (lambda x: (x[:, None] - x).square().sum(2), T * T * D),
        (lambda x: (x.unfold(1, 5, 1) * GAIN[:5]).sum(2), T * (D - 4) * 5),
        (lambda x: (x * x.softmax(1)).sum(1), 0),  # pooling
        (lambda x: (x - x.mean(1, keepdim=True)).square().mean(1), 0),  # a norm
        (lambda x: x[:, None] + CENTRES, 0),  # no sum follows
    ],
)
def test_products_written_element_by_element(function, expected):
    found = macs(function, T, D)
    assert (found.textbook, found.uncounted) == (expected, [])
