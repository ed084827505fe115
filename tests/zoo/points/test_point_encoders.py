import copy

import pytest
import torch
from torch.utils.flop_counter import FlopCounterMode
from torch_geometric.nn import PointTransformerConv

import zoo
from tests.reference.point_networks import TEXTBOOK, nearest
from zoo import ops
from zoo.ops.arithmetic import declarations
from zoo.points.point_transformer import VectorAttention
from zoo.points.pointmamba import hilbert_curve

each_encoder = pytest.mark.parametrize("name", TEXTBOOK)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def clouds(batch, size):
    return torch.rand(batch, size, 3) - 0.5


def as_if_trained(name):
    """An encoder with no parameter left at 0 or 1, and with running statistics that fit its features."""
    encoder = zoo.create("pc", name)
    with torch.no_grad():
        for parameter in encoder.parameters():
            parameter += torch.randn_like(parameter) * (0.3 if parameter.dim() == 1 else 0.003)
        for module in encoder.modules():
            if isinstance(module, torch.nn.BatchNorm1d):
                module.momentum = 1.0
        encoder(clouds(8, 64))
    return encoder


def macs(forward):
    with ops.plain(), torch.no_grad(), declarations() as declared, FlopCounterMode(display=False) as counter:
        forward()
    return counter.get_total_flops() // 2, declared


@pytest.mark.parametrize(
    ("spec", "size", "params", "published_macs"),
    [
        ("pointnet", 1024, 3_480_049, None),
        ("pointnet2", 1024, 1_475_688, 0.84e9),
        ("pointmlp", 1024, 716_232, 0.90e9),
        ("pointmlp:size=full", 1024, 13_238_504, 15.6e9),
        ("pointmamba:size=full", 1024, 12_297_768, None),
        ("pointmamba", 256, None, 0.0871e9),
    ],
)
def test_published_sizes(spec, size, params, published_macs):
    model = zoo.create_model(pc=spec, num_classes=40, num_points=size).eval()
    if params:
        assert sum(p.numel() for p in model.parameters()) == params
    if published_macs:
        traced, declared = macs(lambda: model(points=clouds(1, size)))
        assert traced + sum(d.macs for d in declared) == pytest.approx(published_macs, rel=0.03)


@each_encoder
def test_declared_savings_restore_the_textbook_count(name, monkeypatch):
    for knn in ("zoo.ops.knn", "zoo.ops.sampling.knn"):  # the same search on both sides
        monkeypatch.setattr(knn, lambda points, k, at=None: nearest(points, k, points if at is None else at))
    encoder, points = zoo.create("pc", name).eval(), clouds(2, 64)
    traced, declared = macs(lambda: encoder(points))
    textbook, _ = macs(lambda: TEXTBOOK[name](encoder, points))
    assert traced + sum(d.macs for d in declared if d.op == "linear") == textbook


@each_encoder
def test_training_matches_the_textbook_form(name):
    ours, points = as_if_trained(name), clouds(4, 64)
    exact, textbook = copy.deepcopy(ours).double(), copy.deepcopy(ours).double()
    got, want = exact(points.double()), TEXTBOOK[name](textbook, points.double())
    torch.testing.assert_close(got, want)
    torch.testing.assert_close(exact.state_dict(), textbook.state_dict())  # the running statistics
    upstream = torch.randn_like(want)
    torch.testing.assert_close(
        torch.autograd.grad(got, list(exact.parameters()), upstream),
        torch.autograd.grad(want, list(textbook.parameters()), upstream),
        rtol=1e-5,
        atol=1e-6,
    )
    torch.testing.assert_close(ours(points), want.float(), rtol=2e-3, atol=2e-3)  # on the float32 kernels


@each_encoder
@torch.no_grad()
def test_inference_ignores_the_batch_and_the_order_of_points(name):
    encoder, points = as_if_trained(name).eval(), clouds(3, 101)
    tokens = encoder(points)
    torch.testing.assert_close(tokens, TEXTBOOK[name](encoder, points), rtol=1e-3, atol=1e-3)
    order = torch.randperm(101)
    want = tokens[1:2, order] if name == "pointnet" else tokens[1:2]
    torch.testing.assert_close(encoder(points[1:2, order]), want, rtol=1e-3, atol=1e-3)


@each_encoder
@pytest.mark.parametrize("case", ["one point", "eight points", "duplicates", "one flat", "all flat"])
def test_awkward_clouds_give_finite_gradients(name, case):
    points = {
        "one point": clouds(2, 1),
        "eight points": clouds(2, 8),
        "duplicates": clouds(2, 5).repeat(1, 8, 1),
        "one flat": clouds(2, 40) * torch.tensor([0.0, 1.0])[:, None, None],
        "all flat": torch.ones(2, 40, 3),
    }[case]
    model = zoo.create_model(pc=name, num_classes=3, num_points=points.shape[1])
    loss = torch.nn.functional.cross_entropy(model(points=points), torch.tensor([0, 1])) + model.aux_loss()
    loss.backward()
    assert all(p.grad.isfinite().all() for p in model.parameters())


@each_encoder
@torch.no_grad()
def test_tokens_are_a_sequence_at_any_size(name):
    encoder = zoo.create("pc", name).eval()
    for size, fewest in [(8, 4), (256, 16), (4096, 16)]:
        tokens = encoder(clouds(1, size))
        assert tokens.shape[1] >= fewest and tokens.shape[2] == encoder.out_dim


def test_point_transformer_has_the_published_strides_on_large_clouds():
    encoder = zoo.create("pc", "point-transformer", num_points=1024).eval()
    assert encoder(clouds(1, 1024)).shape == (1, 4, 512)


def test_vector_attention_matches_torch_geometric():
    ours = VectorAttention(16).eval()
    theirs = PointTransformerConv(
        17, 16, add_self_loops=False
    )  # its layers have no bias: the 17th input is 1
    # It takes query - key and pᵢ - pⱼ, and has one weight a channel.
    del theirs.pos_nn
    theirs.pos_nn = lambda offset: ours.position(-offset)
    theirs.attn_nn = lambda relation: ours.score(relation).repeat(1, 8)
    pairs = [(theirs.lin, ours.value, 1), (theirs.lin_src, ours.key, -1), (theirs.lin_dst, ours.query, -1)]
    for target, source, sign in pairs:
        target.weight.data = sign * torch.cat([source.weight, source.bias[:, None]], 1).detach()
    points, x = clouds(1, 30), torch.randn(1, 30, 16)
    near = nearest(points, 6, points)
    edges = torch.stack([near.flatten(), torch.arange(30).repeat_interleave(6)])
    want = theirs(torch.cat([x[0], torch.ones(30, 1)], 1), points[0], edges)
    torch.testing.assert_close(ours(points, x, near)[0], want)


def test_pointnet_regulariser():
    encoder = zoo.create("pc", "pointnet")
    assert encoder.aux_loss() == 0
    keys = set(encoder.state_dict())
    encoder.feature_transform.matrix.bias.data = torch.eye(64).flatten()  # A = 2I, so AAᵀ - I = 3I
    encoder(clouds(2, 16))
    loss = encoder.aux_loss()
    assert loss.item() == pytest.approx(0.001 * 64 * 9)
    loss.backward()
    assert encoder.feature_transform.matrix.bias.grad.any()
    assert copy.deepcopy(encoder).aux_loss() == 0 and set(encoder.state_dict()) == keys
    assert encoder.eval().aux_loss() == 0


@pytest.mark.parametrize("bits", [1, 2, 5])
def test_hilbert_curve_walks_every_cell_and_finishes_each_octant(bits):
    place = hilbert_curve(bits)
    assert torch.equal(place.flatten().sort().values, torch.arange(8**bits))
    path = torch.stack(torch.unravel_index(place.flatten().argsort(), place.shape), 1)
    assert (path.diff(dim=0).abs().sum(1) == 1).all()
    for level in range(1, bits):
        cubes = (path >> level).view(-1, 8**level, 3)
        assert (cubes == cubes[:, :1]).all()
