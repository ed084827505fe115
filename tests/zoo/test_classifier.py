"""`forward_features` and `reset_classifier`, on every built-in and on heads of other kinds."""

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.testing import assert_close

import zoo
from tests.built_ins import NETWORKS

CLASSES = 7  # no layer has this width for another reason


def build(kind, name, num_classes=CLASSES):
    parts = {"hrrp": "cnn", "pc": "pair-net", "fuse": name} if kind == "fuse" else {kind: name}
    parts = {"hrrp": "timm:size=32"} if name == "timm" else parts
    return zoo.create_model(**parts, num_classes=num_classes, hrrp_length=64, num_points=32).eval()


def sample():
    return {"hrrp": torch.rand(2, 1, 64), "points": torch.rand(2, 32, 3)}


@pytest.mark.parametrize(
    ("kind", "name"), [pair for pair in NETWORKS if pair[1] not in ("template", "pca-svm")]
)
@torch.no_grad()
def test_features_feed_the_last_layer_and_survive_a_reset(kind, name):
    model, inputs = build(kind, name), sample()
    last = [layer for layer in model.modules() if getattr(layer, "out_features", None) == CLASSES]
    features = model.forward_features(**inputs)
    votes = [layer(part) for layer, part in zip(last, features.chunk(len(last), 1), strict=True)]
    assert_close(0.25 * votes[0] + votes[1] if name == "experts" else votes[0], model(**inputs))
    model.reset_classifier(num_classes=64)  # which hidden layers have too
    assert model(**inputs).shape == (2, 64) and len(model.classes) == 64
    assert_close(model.forward_features(**inputs), features)
    model.load_state_dict(build(kind, name, 64).state_dict())


def test_a_reset_to_as_many_classes_still_starts_afresh_and_keeps_type_and_frozen_weights():
    model = build("pc", "dgcnn").double().requires_grad_(False)
    before = model.head[-1].weight
    model.reset_classifier(CLASSES)
    assert not torch.equal(model.head[-1].weight, before) and model(**sample()).dtype == torch.float64
    assert [name for name, p in model.named_parameters() if p.requires_grad] == [
        "head.5.weight",
        "head.5.bias",
    ]


def test_a_plugin_with_class_centres_and_a_cosine_head():
    class Cosine(nn.Module):
        def __init__(self, num_classes):
            super().__init__()
            self.directions = nn.Parameter(torch.randn(4, num_classes))

        def forward(self, x):
            return F.normalize(x) @ F.normalize(self.directions, dim=0)

    @zoo.register("hrrp", "centred")
    class Centred(nn.Linear):
        out_dim = 4

        def __init__(self, length, num_classes):
            super().__init__(length, 4)
            self.centres = nn.Parameter(torch.zeros(num_classes, 4))

        def head(self, num_classes):
            return nn.Sequential(nn.Flatten(), Cosine(num_classes))

    model, x = build("hrrp", "centred"), sample()["hrrp"]
    features = model.forward_features(x)
    model.reset_classifier(9)
    assert model.hrrp.centres.shape == (9, 4) and torch.equal(model.head[1](features), model(x))


def test_a_classical_model_has_no_features():
    model = build("hrrp", "template")
    model.reset_classifier(3)
    model.hrrp.fit(torch.rand(9, 1, 64), torch.arange(9) % 3)
    assert model(**sample()).shape == (2, 3)
    with pytest.raises(zoo.ZooError, match="no last linear layer"):
        model.forward_features(**sample())
