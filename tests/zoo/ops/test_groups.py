"""The ops on groups of neighbours, against forms that make every edge."""

import copy
import os

import pytest
import torch
from torch.testing import assert_close

from tests.reference.gradients import same_values_and_gradients
from tests.reference.point_networks import run, take
from zoo import layers, ops
from zoo.ops.cuda import pooling
from zoo.ops.dispatch import kernels_used


@pytest.fixture
def index():
    torch.manual_seed(0)
    return torch.randint(11, (3, 7, 5))


def test_edges(index):
    with kernels_used() as used:
        same_values_and_gradients(
            lambda source, centre: ops.edges(source, centre, index),
            lambda source, centre: take(source, index) + centre[:, :, None],
            torch.randn(3, 11, 6),
            torch.randn(3, 7, 6),
        )
    assert used == {"edges": "numba"}
    with pytest.raises(IndexError):
        ops.edges(torch.randn(3, 4, 6), torch.randn(3, 7, 6), index)


@pytest.mark.parametrize(("width", "shared", "fused"), [(32, 4, True), (64, 32, True), (6, 3, False)])
def test_weighted_sum(index, width, shared, fused):
    def textbook(source, offsets, weights):
        values = (take(source, index) + offsets).unflatten(3, (-1, shared))
        return torch.einsum("bmkgc,bmkc->bmgc", values, weights).flatten(2)

    inputs = (torch.randn(3, 11, width), torch.randn(3, 7, 5, width), torch.randn(3, 7, 5, shared))
    with kernels_used() as used:
        same_values_and_gradients(lambda *given: ops.weighted_sum(*given, index), textbook, *inputs)
    assert bool(used) == fused


def test_group_max_breaks_ties_as_torch_does():
    torch.manual_seed(0)
    with kernels_used() as used:
        same_values_and_gradients(ops.group_max, lambda x: x.max(2).values, torch.randn(9, 30, 7, 21).round())
    assert used == {"group_max": "numba"}


@pytest.mark.parametrize("training", [True, False])
@pytest.mark.parametrize("groups", [3, 37])
def test_linear_max(training, groups):
    torch.manual_seed(0)
    tuned, x = layers.PooledLayer(32, 48).train(training), torch.randn(groups, 9, 32) + 1
    for tensor in (tuned.norm.weight, tuned.norm.bias, tuned.norm.running_mean):
        tensor.data.normal_()
    plain, x64 = copy.deepcopy(tuned).double(), x.double().requires_grad_()
    with kernels_used() as used:
        found = tuned(x.requires_grad_())
    expected, upstream = run(plain, x64), torch.randn(groups, 48)
    assert used == {"linear_max": "numba"}
    exact = torch.autograd.grad(expected, [x64, *plain.parameters()], upstream.double())
    assert_close(
        (found, *torch.autograd.grad(found, [x, *tuned.parameters()], upstream), *tuned.buffers()),
        (expected, *exact, *plain.buffers()),
        rtol=1e-4, atol=1e-4, check_dtype=False,
    )  # fmt: skip


@pytest.mark.skipif("TRITON_INTERPRET" not in os.environ, reason="run by test_triton_kernels_without_a_gpu")
@pytest.mark.parametrize("width", [5, 70])
def test_triton_in_the_interpreter(index, width):
    def textbook(values):
        edges = take(values, index)
        return torch.stack([edges.amax(2), edges.mean(2), edges.square().mean(2)])

    same_values_and_gradients(
        lambda values: torch.stack(pooling.triton_pools(values, index)), textbook, torch.randn(3, 11, width)
    )
    assert pooling.choose(torch.device("cpu"), width).backend == "triton"


def test_a_wrong_cuda_kernel_is_not_used(monkeypatch):
    monkeypatch.setattr(pooling, "triton_pools", lambda values, index: [take(values, index).amax(2)] * 3)
    assert pooling.choose.__wrapped__(torch.device("cpu"), 16).kernel is None


@pytest.mark.cuda
def test_the_triton_kernel_is_chosen_on_a_gpu():
    choice = pooling.choose(torch.device("cuda"), 64)
    assert choice.backend == "triton", choice.reason
