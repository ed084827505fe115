"""What holds for everything in the registry."""

import itertools

import pytest
import torch

import suite
import zoo
from tests.built_ins import NETWORKS, built_in
from zoo.layers import Linear
from zoo.model import FUSION_DIM
from zoo.ops.cuda.precision import true_float32


@pytest.mark.parametrize(
    ("kind", "name"), [*NETWORKS, *(("protocol", name) for name in built_in("protocol"))]
)
def test_passes_the_plugin_check(kind, name):
    results = suite.check_plugin(name, kind)
    assert results and [result for result in results if not result["passed"]] == []


def test_every_neural_encoder_runs_with_every_fuser():
    torch.manual_seed(0)
    inputs = {"hrrp": torch.rand(2, 1, 64), "points": torch.rand(2, 32, 3)}
    neural = [name for name in built_in("hrrp") if name not in ("template", "pca-svm")]
    fusers = [zoo.create("fuse", name) for name in built_in("fuse")]
    for hrrp, pc in zip(neural, itertools.cycle(built_in("pc"))):
        model = zoo.create_model(hrrp, pc, "concat", num_classes=3, hrrp_length=64, num_points=32)
        model(**inputs).sum().backward()
        assert all(p.grad is not None and p.grad.isfinite().all() for p in model.parameters()), (hrrp, pc)
        with torch.no_grad():
            encoders = ((model.hrrp, inputs["hrrp"]), (model.pc, inputs["points"]))
            tokens = [Linear(encoder.out_dim, FUSION_DIM)(encoder(x)) for encoder, x in encoders]
        for fuser in fusers:
            fused = fuser(*tokens)
            assert fused.shape == (2, fuser.out_dim) and fused.isfinite().all(), (hrrp, pc, fuser)


@pytest.mark.cuda
@pytest.mark.parametrize(("kind", "name"), NETWORKS)
@true_float32()
def test_a_gpu_gives_the_cpus_logits(kind, name):
    torch.manual_seed(0)
    parts = {"hrrp": "cnn", "pc": "pointnet", "fuse": name} if kind == "fuse" else {kind: name}
    model = zoo.create_model(**parts, num_classes=3, hrrp_length=64, num_points=32).eval()
    inputs = {"hrrp": torch.rand(2, 1, 64), "points": torch.rand(2, 32, 3)}
    expected = model(**inputs)
    found = model.cuda()(**{key: x.cuda() for key, x in inputs.items()})
    torch.testing.assert_close(found.cpu(), expected, atol=2e-3, rtol=2e-3)
