"""Each tuned kernel against float64 forms that share no code with it."""

import copy
import subprocess
import sys
from contextlib import nullcontext

import numba
import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch.testing import assert_close

from zoo import layers, ops
from zoo.ops.cpu.vector_math import exp
from zoo.ops.dispatch import kernels_used


def same_values_and_gradients(tuned, plain, *inputs, tolerance=1e-4):
    ours, theirs = [x.clone().requires_grad_() for x in inputs], [x.double().requires_grad_() for x in inputs]
    found, expected = tuned(*ours), plain(*theirs)
    weights = torch.randn(found.shape)
    pairs = zip(
        (found, *torch.autograd.grad(found, ours, weights)),
        (expected, *torch.autograd.grad(expected, theirs, weights.double())),
        strict=True,
    )
    for a, b in pairs:
        assert_close(a, b.float(), rtol=tolerance, atol=tolerance * b.abs().max().item() + 1e-6)


def test_exp():
    x = np.float32(np.r_[np.linspace(-87, 87, 10_001), np.nan])
    found = numba.njit(lambda x: np.array([exp(value) for value in x]))(x)
    np.testing.assert_allclose(found, np.exp(x.astype(float)), rtol=6e-6)


@pytest.mark.parametrize(
    ("queries", "keys", "width", "size"), [(1, 1, 8, 1), (19, 37, 8, 1), (33, 5, 4, 1), (16, 16, 8, 8)]
)
def test_attention(queries, keys, width, size):
    def textbook(q, k, v):
        return torch.einsum(
            "bhts,bshd->bthd", (torch.einsum("bthd,bshd->bhts", q, k) / width**0.5).softmax(3), v
        )

    torch.manual_seed(0)
    with kernels_used() as used:
        same_values_and_gradients(
            ops.attention, textbook, *(size * torch.randn(2, n, 3, width) for n in (queries, keys, keys))
        )
    assert used == {"attention": "numba"}


def test_attention_kernels_of_linear_cost_equal_their_quadratic_forms():
    def linear(q, k, v):
        weights = torch.einsum("bthd,bshd->bhts", F.elu(q) + 1, F.elu(k) + 1)
        return torch.einsum("bhts,bshd->bthd", weights / weights.sum(3, keepdim=True), v)

    def efficient(q, k, v):
        return torch.einsum("bhts,bshd->bthd", torch.einsum("bthd,bshd->bhts", q.softmax(3), k.softmax(1)), v)

    torch.manual_seed(0)
    inputs = [torch.randn(2, n, 3, 4) for n in (5, 7, 7)]
    same_values_and_gradients(ops.linear_attention, linear, *inputs)
    same_values_and_gradients(ops.efficient_attention, efficient, *inputs)


@pytest.mark.parametrize("form", [nullcontext, ops.plain])
@pytest.mark.parametrize("seed", range(12))
def test_knn_finds_the_smallest_distances(seed, form):
    random = np.random.default_rng(seed)
    count, queries, width, k = (int(random.integers(1, top)) for top in (70, 40, 9, 30))
    # Small whole numbers give many ties and duplicates.
    points, asked = (
        torch.tensor(random.integers(0, 3 + seed, (2, n, width))).float() for n in (count, queries)
    )
    with form():
        index = ops.knn(points, k, asked)
    distances = (asked[:, :, None] - points[:, None]).square().sum(3)
    assert_close(distances.gather(2, index).sort().values, distances.sort().values[..., :k])
    assert (index.sort().values.diff() > 0).all()


@pytest.mark.parametrize("training", [True, False])
@pytest.mark.parametrize(
    ("shape", "slope", "mean"), [((2, 5), 0.0, 0), ((3, 700, 67), 0.2, 0), ((4, 9, 5, 16), 1, 100)]
)
def test_batch_norm_act(shape, slope, mean, training):
    torch.manual_seed(0)
    tuned, plain = layers.BatchNormAct(shape[-1], slope), torch.nn.BatchNorm1d(shape[-1])
    tuned.weight.data.normal_()
    plain.load_state_dict(tuned.state_dict())
    tuned.train(training), plain.double().train(training)

    def call(module, x, weight, bias):
        return torch.func.functional_call(module, {"weight": weight, "bias": bias}, x)

    same_values_and_gradients(
        lambda *inputs: call(tuned, *inputs),
        lambda x, *rest: F.leaky_relu(call(plain, x.flatten(0, -2), *rest), slope).view(shape),
        torch.randn(shape) + mean, tuned.weight.data, torch.randn(shape[-1]), tolerance=1e-3,
    )  # fmt: skip
    assert_close(dict(tuned.named_buffers()), dict(plain.float().named_buffers()))


def test_linear_by_convolution(monkeypatch):
    monkeypatch.setattr(sys.modules["zoo.ops.linear"], "PREFER_CONVOLUTION", True)
    torch.manual_seed(0)
    same_values_and_gradients(
        ops.linear, F.linear, torch.randn(4, 300, 130), torch.randn(129, 130), torch.randn(129)
    )


def test_nan_comes_out_of_every_kernel():
    x = torch.randn(2, 20, 16)
    x[0, 3] = torch.nan
    index = ops.knn(x, 20)
    assert index.min() >= 0 and index.max() < 20
    index = torch.arange(20).expand(2, 20, 20)
    assert ops.attention(*[x.view(2, 20, 2, 8)] * 3)[0].isnan().all()
    assert layers.BatchNormAct(16)(x).isnan().all()
    assert (
        ops.neighbour_max(x, torch.zeros_like(x), index, torch.nn.BatchNorm1d(16).eval(), 0.2)[0]
        .isnan()
        .all()
    )


def test_a_neighbour_outside_the_cloud_is_refused():
    x = torch.randn(1, 4, 16)
    with pytest.raises(IndexError):
        ops.neighbour_max(x, x, torch.full((1, 4, 2), 4), torch.nn.BatchNorm1d(16), 0.2)


def test_kernels_do_not_depend_on_the_thread_count():
    torch.manual_seed(0)
    x, norm, threads, results = torch.randn(5, 300, 16), torch.nn.BatchNorm1d(16), torch.get_num_threads(), []
    for count in (1, 2):
        torch.set_num_threads(count)
        source = x.clone().requires_grad_()
        y = ops.neighbour_max(source, x, ops.knn(x, 5), copy.deepcopy(norm), 0.2).view(5, 300, 2, 8)
        results.append((y, *torch.autograd.grad(ops.attention(y, y, y), source, y)))
    torch.set_num_threads(threads)
    assert_close(*results, rtol=0, atol=0)


def test_starting_numba_leaves_torchs_threads_alone():
    script = "import torch, zoo; torch.set_num_threads(1); zoo.ops.knn(torch.rand(1, 9, 3), 2)"
    script += "; print(torch.get_num_threads())"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "1\n"
