"""Each loss against its paper's formula, written out sample by sample."""

import math

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from sklearn.utils.class_weight import compute_sample_weight

import suite
import zoo


@pytest.fixture
def batch():
    random = torch.Generator().manual_seed(0)
    return (
        torch.randn(9, 4, generator=random),
        torch.tensor([0, 0, 0, 0, 1, 1, 1, 2, 3]),
        torch.randn(9, 5, generator=random),
    )


def test_weighted_is_scikit_learns_balance(batch):
    logits, label, _ = batch
    expected = np.mean(
        compute_sample_weight("balanced", label) * F.cross_entropy(logits, label, reduction="none").numpy()
    )
    assert float(zoo.create("loss", "weighted", counts=label.bincount())(logits, label)) == pytest.approx(
        expected
    )


def test_focal(batch):
    logits, label, _ = batch
    own = logits.softmax(1)[range(9), label]
    torch.testing.assert_close(
        zoo.create("loss", "focal:gamma=1.5")(logits, label), (-((1 - own) ** 1.5) * own.log()).mean()
    )


def test_centre(batch):
    logits, label, features = batch
    loss = zoo.create("loss", "centre:weight=0.2", num_classes=4, dim=5)
    loss(logits, label, features)
    centres = torch.stack([0.5 * features[label == n].sum(0) / (1 + (label == n).sum()) for n in range(4)])
    expected = F.cross_entropy(logits, label) + 0.1 * (features - centres[label]).square().sum() / 9
    torch.testing.assert_close(loss(logits, label, features), expected)


def test_arcface(batch):
    logits, label, _ = batch
    angles = (0.9 * logits.tanh()).acos()
    expected = F.cross_entropy(8 * (angles + 0.2 * F.one_hot(label)).cos(), label)
    torch.testing.assert_close(
        zoo.create("loss", "arcface:margin=0.2,scale=8")(8 * angles.cos(), label), expected
    )


def test_supervised_contrastive(batch):
    logits, label, features = batch
    near = (F.cosine_similarity(features[:, None], features, dim=2) / 0.1).exp().tolist()
    anchors = [
        np.mean(
            [
                -math.log(near[i][p] / (sum(near[i]) - near[i][i]))
                for p in range(9)
                if p != i and label[p] == label[i]
            ]
        )
        for i in range(7)
    ]
    expected = float(F.cross_entropy(logits, label)) + 0.5 * np.mean(anchors)
    assert float(zoo.create("loss", "supcon")(logits, label, features)) == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("loss", ["weighted", "focal", "centre", "arcface", "supcon"])
def test_each_trains_and_leaves_nothing_of_its_own_in_the_model(loss, tiny, echoes):
    options = {"data": echoes(216), "epochs": 12, "lr": 1e-2}
    (plain,), (record,) = suite.bench("tiny", **options), suite.bench("tiny", loss=loss, **options)
    assert record["metrics"]["accuracy"] > 0.9 and record["cost"]["params"] <= plain["cost"]["params"]
    assert suite.evaluate(record, options["data"])["metrics"] == record["metrics"]
    assert len({row["board"] for row in suite.leaderboard()}) == 1


def test_weighting_finds_a_rare_class_that_plain_training_ignores(tiny):
    random, label = np.random.default_rng(0), (np.arange(2000) % 20 == 0) * 1
    width = 4 + 0.8 * (random.normal(size=2000) + label)
    hrrp = np.exp(-(((np.arange(32) - 16) / width[:, None]) ** 2)) + random.uniform(0, 0.1, (2000, 32))
    options = {"data": suite.Dataset(hrrp, label=label), "epochs": 4, "lr": 1e-2, "independent": True}
    plain, weighted = (
        suite.bench("tiny", loss=loss, **options)[0]["class_recall"][1] for loss in (None, "weighted")
    )
    assert plain < 0.2 and weighted > 0.5
