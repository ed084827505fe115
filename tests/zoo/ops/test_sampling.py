import os
from contextlib import nullcontext

import pytest
import torch

from tests.reference import point_networks as textbook
from zoo import ops
from zoo.errors import ZooError
from zoo.ops.arithmetic import declarations
from zoo.ops.cuda import sampling as cuda
from zoo.ops.dispatch import kernels_used


@pytest.fixture(params=["plain", "numba"])
def backend(request):
    torch.manual_seed(0)
    with ops.plain() if request.param == "plain" else nullcontext():
        yield request.param


@pytest.mark.parametrize(("size", "count"), [(1, 1), (7, 20), (101, 50), (1500, 33)])
def test_farthest_points_match_the_textbook(backend, size, count):
    points = torch.randn(3, 3, size).mT
    with kernels_used() as used, declarations() as declared:
        chosen = ops.farthest_points(points, count)
    assert torch.equal(chosen, textbook.farthest_points(points.double(), count))
    assert used.get("farthest_points", "plain") == backend
    assert [entry.macs for entry in declared] == [3 * min(count, size) * size * 3]


def test_farthest_points_on_a_line(backend):
    points = torch.tensor([4.0, 0, 10, 1, 8])[None, :, None] * torch.ones(3)
    assert ops.farthest_points(points, 5).tolist() == [[2, 1, 0, 4, 3]]


def test_every_distinct_point_comes_before_a_repeat(backend):
    points = torch.randn(1, 6, 3).repeat(1, 5, 1)
    assert set((ops.farthest_points(points, 20)[0, :6] % 6).tolist()) == set(range(6))


@pytest.mark.parametrize("value", [torch.nan, -torch.nan, torch.inf])
def test_broken_coordinates_still_give_valid_indices(backend, value):
    points = torch.randn(2, 20, 3)
    points[0, 3], points[1] = value, value
    chosen = ops.farthest_points(points, 10)
    assert chosen.min() >= 0 and chosen.max() < 20


def test_other_dimensions_are_refused():
    with pytest.raises(ZooError, match=r"\(B, N, 3\)"):
        ops.farthest_points(torch.zeros(2, 10, 2), 4)


@pytest.mark.parametrize(("radius", "k"), [(0.01, 4), (0.25, 8), (0.4, 100), (5.0, 8)])
def test_ball_query_matches_the_textbook(backend, radius, k):
    points, queries = torch.rand(2, 70, 3), torch.rand(2, 15, 3)
    got = ops.ball_query(points, radius, k, queries)
    assert torch.equal(got.sort().values, textbook.nearest(points, k, queries, radius).sort().values)


def test_export_keeps_one_loop_for_any_batch():
    class Sample(torch.nn.Module):
        def forward(self, points):
            return ops.farthest_points(points, 200)

    torch.manual_seed(0)
    batch = {0: torch.export.Dim("batch")}
    program = torch.export.export(Sample(), (torch.randn(2, 300, 3),), dynamic_shapes=(batch,))
    assert len(program.graph.nodes) < 50
    points = torch.randn(3, 300, 3)
    assert torch.equal(program.module()(points), Sample()(points))


@pytest.mark.skipif("TRITON_INTERPRET" not in os.environ, reason="run by test_triton_kernels_without_a_gpu")
@pytest.mark.parametrize("size", [1, 37, 64])
def test_triton_in_the_interpreter(size):
    choice = cuda.choose(torch.device("cpu"), size)  # compares it with the plain form
    assert choice.backend == "triton", choice.reason


def test_a_wrong_cuda_kernel_is_not_used(monkeypatch):
    monkeypatch.setattr(cuda, "triton_farthest", lambda points, first, count: first[:, None].repeat(1, count))
    assert cuda.choose.__wrapped__(torch.device("cpu"), 30).kernel is None


@pytest.mark.cuda
@pytest.mark.parametrize("size", [8, 256, 5000])
def test_on_a_gpu(size):
    points = torch.randn(3, size, 3, generator=torch.Generator().manual_seed(0))
    with kernels_used() as used:
        chosen = ops.farthest_points(points.cuda(), 50)
    assert used == {"farthest_points": "triton"}
    assert torch.equal(chosen.cpu(), textbook.farthest_points(points.double(), 50))
