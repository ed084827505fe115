"""The kernels of the HRRP encoders against torch's own layers, at random sizes."""

import copy

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch import nn

from zoo import ops
from zoo.layers import Chain
from zoo.ops.dispatch import kernels_used


def assert_same(op, tuned, plain, inputs, weights=(), their_weights=None):
    """In the outputs and in every gradient. The plain form runs in double precision."""
    with kernels_used() as used:
        found = tuned(*inputs)
    assert op in used
    exact = [x.detach().double().requires_grad_() for x in inputs]
    expected, direction = plain(*exact), torch.randn_like(found)
    ours = found, *torch.autograd.grad(found, [*inputs, *weights], direction)
    theirs = expected, *torch.autograd.grad(expected, [*exact, *(their_weights or ())], direction.double())
    for a, b in zip(ours, theirs, strict=True):
        torch.testing.assert_close(a.double(), b, rtol=1e-4, atol=2e-5 * float(b.detach().abs().max()) + 1e-6)


def leaves(*shapes):
    return [torch.randn(shape, requires_grad=True) for shape in shapes]


@pytest.fixture(params=range(10))
def draw(request, set_threads):
    torch.manual_seed(request.param)
    set_threads(1 + request.param % 3)
    random = np.random.default_rng(request.param)
    return lambda low, high: int(random.integers(low, high + 1))


@pytest.mark.parametrize("longest", [40, 1500])
def test_dense_convolution(draw, longest):
    taps, stride, dilation, width, outs = draw(1, 9), draw(1, 4), draw(1, 3), draw(1, 19), draw(1, 19)
    reach = dilation * (taps - 1)
    geometry, length = (stride, draw(0, reach), dilation), 2 * reach + 8 * stride + draw(0, longest)
    inputs = leaves((draw(2, 37), width, length), (outs, width, taps), (outs,))
    assert_same("conv1d", lambda *x: ops.conv1d(*x, *geometry), lambda *x: F.conv1d(*x, *geometry), inputs)


def test_causal_convolution(draw):
    taps, stride, dilation = draw(1, 5), draw(1, 2), draw(1, 4)
    before = dilation * (taps - 1)
    assert_same(
        "conv1d",
        lambda x, weight: ops.conv1d(x, weight.mT, None, stride, before, dilation, causal=True),
        lambda x, weight: F.conv1d(F.pad(x, (before, 0)), weight.mT, None, stride, 0, dilation),
        leaves((draw(2, 37), 5, draw(20, 90)), (7, taps, 5)),
    )


def test_depthwise_convolution_of_cells(draw):
    taps, dilation, width = draw(1, 9), draw(1, 4), draw(2, 9)
    geometry = 1, draw(0, dilation * (taps - 1)), dilation, width
    inputs = leaves((draw(1, 9), width, dilation * taps + draw(0, 70)), (width, 1, taps), (width,))
    assert_same("conv1d", lambda *x: ops.conv1d(*x, *geometry), lambda *x: F.conv1d(*x, *geometry), inputs)


def test_depthwise_convolution_of_tokens(draw):
    width, reach = draw(16, 70), draw(0, 8)

    def plain(tokens, weight):
        return F.conv1d(tokens.mT, weight, padding=reach, groups=width).mT

    assert_same(
        "depthwise", ops.depthwise, plain, leaves((draw(1, 5), draw(1, 30), width), (width, 1, 2 * reach + 1))
    )


def test_filtering_magnitudes_keeps_the_phase(draw):
    def plain(x, gain):
        spectrum = torch.fft.rfft(x, norm="ortho")
        return torch.fft.irfft((gain * spectrum.abs()).cos() * spectrum.sgn(), x.shape[2], norm="ortho")

    def tuned(x, gain):
        return ops.filter_magnitudes(x, lambda magnitude: (gain * magnitude).cos())

    assert_same("filter_magnitudes", tuned, plain, leaves((3, 4, draw(2, 41)), (4, 1)))
    assert not tuned(torch.zeros(2, 4, 8), torch.ones(4, 1)).any()


@pytest.mark.parametrize("activation", [nn.ReLU(), nn.LeakyReLU(0.1), nn.SiLU(), nn.GELU()], ids=str)
def test_a_chain_is_its_layers(draw, activation):
    width, size = draw(3, 9), draw(1, 5)
    norm = nn.BatchNorm1d(width, momentum=[None, 0.3][draw(0, 1)])
    with torch.no_grad():
        norm.weight.normal_(), norm.bias.normal_(), norm.running_mean.normal_(4)
    rest = [nn.MaxPool1d(size, ceil_mode=True), activation][:: [1, -1][draw(0, 1)]]
    chain = Chain(Chain(norm), *rest).train(draw(0, 2) > 0)
    x = (3 * torch.randn(draw(50, 70), width, draw(120, 140)) + 5).requires_grad_()
    exact = nn.Sequential(copy.deepcopy(norm), *rest).double().train(chain.training)
    assert_same("cell_norm", chain, exact, [x], list(norm.parameters()), list(exact.parameters()))
    torch.testing.assert_close(
        norm.state_dict(), exact[0].state_dict(), check_dtype=False, rtol=1e-4, atol=1e-5
    )


def test_a_residual_sum_and_pooling_with_no_norm(draw):
    size, inputs = draw(1, 3), leaves(*[(40, 5, draw(100, 103))] * 2)

    def plain(x, skip):
        return F.max_pool1d(x + skip, size, ceil_mode=True).relu()

    assert_same("cell_norm", lambda x, skip: ops.cell_norm(x, None, 0.0, skip, size), plain, inputs)


@pytest.mark.parametrize("name", ["silu", "gelu"])
def test_smooth_activations_from_end_to_end(name):
    x = torch.cat([torch.linspace(-12, 12, 70_001), torch.tensor([-1e4, -90, 90])]).requires_grad_()
    torch.testing.assert_close(ops.activate(x, name), getattr(F, name)(x), rtol=1e-5, atol=1e-6)
    assert_same("activate", lambda x: ops.activate(x, name), getattr(F, name), [x])


@pytest.mark.parametrize("cell", [nn.RNN, nn.GRU])
def test_recurrence(draw, cell):
    layer = cell(draw(1, 40), draw(32, 70), draw(1, 2), batch_first=True, bidirectional=bool(draw(0, 1)))
    exact, inputs = copy.deepcopy(layer).double(), leaves((draw(4, 15), draw(1, 20), layer.input_size))
    weights = list(layer.parameters()), list(exact.parameters())
    assert_same("recurrence", lambda x: ops.recurrence(x, layer), lambda x: exact(x)[0], inputs, *weights)


@pytest.mark.parametrize("activation", [0.0, "silu", "gelu"])
def test_nan_shows(activation):
    x = torch.rand(40, 4, 128)
    x[3, 1, 7] = torch.nan
    assert ops.cell_norm(x, None, activation, pool=2).isnan().nonzero().tolist() == [[3, 1, 3]]
    assert ops.recurrence(x, nn.GRU(128, 32, batch_first=True))[3, 1:].isnan().all()
