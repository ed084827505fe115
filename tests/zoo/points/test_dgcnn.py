import copy
from contextlib import nullcontext

import pytest
import torch
from torch.testing import assert_close

import zoo
from suite.measure.flops import count_macs
from suite.measure.memory import peak_bytes
from tests.reference import flagship as textbook
from zoo import ops
from zoo.layers import EdgeConv

FORMS = pytest.mark.parametrize(
    ("device", "form"),
    [("cpu", nullcontext), ("cpu", ops.plain), pytest.param("cuda", nullcontext, marks=pytest.mark.cuda)],
)


def cloud(kind, width=3):
    points = torch.randn(3, 27, width)
    if kind == "duplicates":
        points[:, 9:] = points[:, :9].repeat(1, 2, 1)
    if kind == "lattice":  # many exactly tied distances
        points[..., :3], points[..., 3:] = torch.cartesian_prod(*[torch.arange(3.0)] * 3), 0
    return points + 300 if kind == "far" else points


def with_mixed_signs(model):
    for norm in model.modules():
        if isinstance(norm, torch.nn.BatchNorm1d):
            norm.weight.data.normal_()
            norm.bias.data.normal_()
    return model


def agree(tuned, plain, tolerance=2e-4):
    plain = plain.reshape(tuned.shape).float()
    assert_close(tuned.cpu().float(), plain, rtol=tolerance, atol=tolerance * plain.abs().max().item() + 1e-7)


@FORMS
@pytest.mark.parametrize("training", [True, False])
@pytest.mark.parametrize("kind", ["random", "duplicates", "lattice", "far"])
def test_edge_conv_equals_the_edge_tensor_form(kind, training, device, form):
    torch.manual_seed(0)
    tuned = with_mixed_signs(EdgeConv(5, 32)).train(training)
    plain = textbook.EdgeConv(tuned).double().train(training)
    tuned.to(device)
    for _ in range(2):  # the second pass starts from moved statistics
        x = cloud(kind, 5)
        index, weights = ops.knn(x, 6), torch.randn(3, 27, 32)
        x32, x64 = x.to(device, copy=True).requires_grad_(), x.double().requires_grad_()
        with form():
            found = tuned(x32, index.to(device))
        expected = plain(x64.transpose(1, 2), index).transpose(1, 2)
        (found * weights.to(device)).sum().backward()
        (expected * weights).sum().backward()
        agree(found, expected)
    for ours, theirs in zip(tuned.parameters(), plain.parameters(), strict=True):
        agree(ours.grad, theirs.grad, 2e-2 if kind == "far" else 2e-4)  # 300 ± 1 leaves float32 few digits
    for ours, theirs in zip(tuned.buffers(), plain.buffers(), strict=True):
        agree(ours, theirs)
    if kind == "duplicates":  # which of several equal points gets the gradient is arbitrary
        agree(x32.grad.view(3, 3, 9, 5).sum(1), x64.grad.view(3, 3, 9, 5).sum(1))
    else:
        agree(x32.grad, x64.grad)


@FORMS
@pytest.mark.parametrize("kind", ["random", "duplicates"])
def test_dgcnn_equals_the_textbook_network(kind, device, form):
    torch.manual_seed(1)
    tuned = with_mixed_signs(zoo.create("pc", "dgcnn", k=7))
    plain, points, weights = textbook.DGCNN(tuned).double(), cloud(kind), torch.randn(3, 27, 1024)
    with form():
        found = tuned.to(device)(points.to(device))
    expected = plain(points.double())
    (found * weights.to(device)).sum().backward()
    (expected * weights).sum().backward()
    agree(found, expected)
    for ours, theirs in zip(tuned.parameters(), plain.parameters(), strict=True):
        agree(ours.grad, theirs.grad, 1e-3)
    for ours, theirs in zip(tuned.buffers(), plain.buffers(), strict=True):
        agree(ours, theirs)


def test_edge_conv_equals_torch_geometric():
    from torch_geometric.nn import EdgeConv as Oracle

    torch.manual_seed(2)
    tuned, x = with_mixed_signs(EdgeConv(3, 16)), torch.randn(1, 30, 3)
    index, edge = ops.knn(x, 5), copy.deepcopy(tuned.edge)
    oracle = Oracle(torch.nn.Sequential(edge, copy.deepcopy(tuned.norm), torch.nn.LeakyReLU(0.2)))
    edge.weight.data = tuned.edge.weight.detach().roll(3, 1)  # it puts the centre first
    oracle.nn[1].load_state_dict(tuned.norm.state_dict())
    edges = torch.stack([index.flatten(), torch.arange(30).repeat_interleave(5)])
    agree(tuned(x, index)[0], oracle(x[0], edges))


@pytest.mark.parametrize("form", [nullcontext, ops.plain])
def test_memory_does_not_grow_with_the_edges(form):
    layer, x = EdgeConv(16, 128), torch.randn(2, 64, 16, requires_grad=True)
    index = ops.knn(x, 64)
    with form():
        peak = peak_bytes(lambda: layer(x, index).sum().backward(), torch.device("cpu"))
    assert peak < index.numel() * 128 * 4 / 2


def test_published_counts():
    model = zoo.create_model(pc="dgcnn", num_classes=40, num_points=1024)
    assert sum(p.numel() for p in model.parameters()) == 1_809_576
    macs = count_macs(model, points=torch.rand(1, 1024, 3))
    assert macs.by_op == pytest.approx({"linear": 2.39e9, "matmul": 0.27e9}, rel=0.01)
    assert macs.textbook - macs.executed == 1024 * 19 * (6 * 64 + 128 * 64 + 128 * 128 + 256 * 256)


def test_flagship_equals_its_textbook_form():
    torch.manual_seed(3)
    tuned = zoo.create_model("cnn-transformer", "dgcnn", "bica", num_classes=3).eval()
    plain, inputs = textbook.Flagship(tuned).eval(), (torch.rand(2, 1, 512), torch.rand(2, 40, 3))
    agree(tuned(*inputs), plain(*inputs))
    assert sum(p.numel() for p in tuned.parameters()) == pytest.approx(0.84e6, rel=0.01)
    assert count_macs(tuned, *inputs).textbook == count_macs(plain, *inputs).textbook
