"""Each tuned kernel against float64 forms that share no code with it."""

import copy
import os
import subprocess
import sys
from contextlib import nullcontext
from types import SimpleNamespace

import numba
import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch.testing import assert_close

from suite.measure.memory import peak_bytes
from tests.reference.gradients import same_values_and_gradients
from zoo import layers, ops
from zoo.ops.cpu.vector_math import exp
from zoo.ops.dispatch import kernels_used


def test_exp():
    x = np.float32(np.r_[np.linspace(-87, 87, 10_001), np.nan])
    found = numba.njit(lambda x: np.array([exp(value) for value in x]))(x)
    np.testing.assert_allclose(found, np.exp(x.astype(float)), rtol=6e-6)


@pytest.mark.parametrize(
    ("queries", "keys", "width", "size"),
    [(1, 1, 8, 1), (19, 37, 8, 1), (33, 5, 4, 1), (16, 16, 8, 8), (600, 50, 16, 1), (7, 18, 3, 1)],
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


@pytest.mark.parametrize(("heads", "width", "fused"), [(3, 4, False), (2, 8, True), (8, 8, True)])
def test_attention_kernels_of_linear_cost_equal_their_quadratic_forms(heads, width, fused):
    def linear(q, k, v):
        weights = torch.einsum("bthd,bshd->bhts", F.elu(q) + 1, F.elu(k) + 1)
        return torch.einsum("bhts,bshd->bthd", weights / weights.sum(3, keepdim=True), v)

    def efficient(q, k, v):
        return torch.einsum("bhts,bshd->bthd", torch.einsum("bthd,bshd->bhts", q.softmax(3), k.softmax(1)), v)

    torch.manual_seed(0)
    inputs = [2 * torch.randn(2, n, heads, width) for n in (5, 7, 7)]
    with kernels_used() as used:
        same_values_and_gradients(ops.linear_attention, linear, *inputs)
        same_values_and_gradients(ops.efficient_attention, efficient, *inputs)
    assert len(used) == 2 * fused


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


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="needs oneDNN")
def test_linear_by_convolution_reaches_onednn_on_one_thread_as_in_a_suite(monkeypatch, set_threads):
    monkeypatch.setattr(sys.modules["zoo.ops.linear"], "PREFER_CONVOLUTION", True)
    set_threads(1)
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        ops.linear(torch.randn(1200, 130), torch.randn(129, 130))
    assert "aten::mkldnn_convolution" in {event.name for event in profile.events()}


def test_a_large_product():
    torch.manual_seed(0)
    same_values_and_gradients(
        ops.linear, F.linear, torch.randn(3, 3000, 5), torch.randn(130, 5), torch.randn(130)
    )


@pytest.mark.parametrize("slope", [0.0, 0.2])
def test_batch_norm_with_a_skip(slope):
    torch.manual_seed(0)
    same_values_and_gradients(
        layers.BatchNormAct(9, slope),
        lambda x, skip: F.leaky_relu(F.batch_norm(x.mT, None, None, training=True).mT + skip, slope),
        *torch.randn(2, 4, 70, 9),
    )


def test_add_norm():
    def tuned(x, skip, weight, bias):
        return ops.add_norm(x, skip, SimpleNamespace(weight=weight, bias=bias, eps=1e-5))

    torch.manual_seed(0)
    inputs = (torch.randn(3, 500, 48) + 20, torch.randn(3, 500, 48), torch.randn(48), torch.randn(48))
    same_values_and_gradients(tuned, lambda x, skip, *rest: F.layer_norm(x + skip, (48,), *rest), *inputs)


@pytest.mark.parametrize("seed", range(16))
def test_conv1d_of_any_groups_by_whichever_route(seed):
    random = np.random.default_rng(seed)
    groups, width, outs, taps, dilation = (int(random.integers(1, top)) for top in (4, 4, 4, 8, 5))
    reach = dilation * (taps - 1)
    geometry = (1, int(random.integers(reach + 1)), dilation, groups)
    torch.manual_seed(seed)
    x = torch.randn(int(random.integers(2, 40)), groups * width, reach + int(random.integers(1, 100)))
    inputs = [x, torch.randn(groups * outs, width, taps), *[torch.randn(groups * outs)] * (seed % 2)]
    same_values_and_gradients(
        *(lambda x, w, b=None, form=form: form(x, w, b, *geometry) for form in (ops.conv1d, F.conv1d)),
        *inputs,
    )


@pytest.mark.parametrize("form", [nullcontext, ops.plain])
def test_memory_grows_with_the_size_and_not_its_square(form):
    def peak(size):
        x = torch.rand(1, size, 2, 8, requires_grad=True)
        calls = (lambda: ops.knn(x[:, :, 0], 8), lambda: ops.attention(x, x, x).sum().backward())
        with form():
            return np.array([peak_bytes(call, torch.device("cpu")) for call in calls])

    assert (peak(4096) < 2.2 * peak(2048)).all()


def test_nan_comes_out_of_every_kernel():
    x = torch.randn(2, 20, 16)
    x[0, 3] = torch.nan
    index = ops.knn(x, 20)
    assert index.min() >= 0 and index.max() < 20
    index = torch.arange(20).expand(2, 20, 20)
    assert ops.attention(*[x.view(2, 20, 2, 8)] * 3)[0].isnan().all()
    assert layers.BatchNormAct(16)(x).isnan().all()
    for kernel in (ops.linear_attention, ops.efficient_attention):
        assert kernel(*[x.view(2, 20, 2, 8)] * 3)[0].isnan().all()
    assert ops.group_max(x.repeat(100, 1, 1))[0].isnan().all()
    assert (
        ops.neighbour_max(x, torch.zeros_like(x), index, torch.nn.BatchNorm1d(16).eval(), 0.2)[0]
        .isnan()
        .all()
    )


def test_a_neighbour_outside_the_cloud_is_refused():
    x = torch.randn(1, 4, 16)
    with pytest.raises(IndexError):
        ops.neighbour_max(x, x, torch.full((1, 4, 2), 4), torch.nn.BatchNorm1d(16), 0.2)


def test_kernels_do_not_depend_on_the_thread_count(set_threads):
    torch.manual_seed(0)
    x, norm, results = torch.randn(5, 300, 16), torch.nn.BatchNorm1d(16), []
    for count in (1, 2):
        set_threads(count)
        source = x.clone().requires_grad_()
        y = ops.neighbour_max(source, x, ops.knn(x, 5), copy.deepcopy(norm), 0.2).view(5, 300, 2, 8)
        results.append((y, *torch.autograd.grad(ops.attention(y, y, y), source, y)))
    assert_close(*results, rtol=0, atol=0)


def test_starting_numba_leaves_torchs_threads_alone():
    script = "import torch, zoo; torch.set_num_threads(1); zoo.ops.knn(torch.rand(1, 9, 3), 2)"
    script += "; print(torch.get_num_threads())"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "1\n"


@pytest.mark.skipif(sys.platform != "linux", reason="counts threads in /proc")
def test_torch_and_numba_share_one_pool_however_many_cores():
    script = """
import os, torch, zoo
def threads(): return len(os.listdir("/proc/self/task"))
torch.set_num_threads(64)
torch.rand(2**22).exp()
before = threads()
zoo.ops.knn(torch.rand(64, 64, 3), 2)
print(before, threads())
"""
    environment = os.environ | {
        "NUMBA_NUM_THREADS": "64",
        "OPENBLAS_NUM_THREADS": "1",
        "OMP_WAIT_POLICY": "passive",
    }
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, env=environment)
    before, after = map(int, run.stdout.split())
    assert before >= 64 and after <= before
