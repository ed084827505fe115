import numpy as np
import pytest
from scipy.stats import beta
from sklearn import metrics

from suite.measure.scores import class_recall, confusion_matrix, intervals, scores
from tests.suite.report.simulation import World, coverage


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("seed", range(20))
def test_metrics_equal_scikit_learns(seed):
    """Small samples of many classes, so that some are absent, never predicted, or only predicted."""
    random = np.random.default_rng(seed)
    classes, count = random.integers(2, 12), random.integers(1, 40)
    label = random.integers(classes, size=count)
    predicted = np.where(random.random(count) < 0.5, label, random.integers(classes, size=count))
    confusion = confusion_matrix(label, predicted, classes)
    precision, recall, f1, _ = metrics.precision_recall_fscore_support(
        label, predicted, labels=np.unique(label), average="macro"
    )
    accuracy = metrics.accuracy_score(label, predicted)
    found = scores(confusion)
    assert found == pytest.approx({"accuracy": accuracy, "f1": f1, "precision": precision, "recall": recall})
    assert (confusion == metrics.confusion_matrix(label, predicted, labels=range(classes))).all()
    recalls = metrics.recall_score(
        label, predicted, labels=range(classes), average=None, zero_division=np.nan
    )
    np.testing.assert_allclose(np.array(class_recall(confusion), float), recalls)
    for metric, (low, high) in intervals(label, predicted, np.arange(count)).items():
        assert 0 <= low <= found[metric] + 1e-12 and found[metric] - 1e-12 <= high <= 1


@pytest.mark.parametrize("right", [10, 60, 110, 119, 120])
def test_the_accuracy_of_single_samples_has_jeffreys_interval(right):
    view = np.arange(120)
    found = intervals(view % 3, np.where(view < right, view % 3, (view + 1) % 3), view)["accuracy"]
    low, high = beta.ppf([0.025, 0.975], right + 0.5, 120.5 - right)
    assert found == pytest.approx((low, max(high, right / 120)))


def test_copies_of_a_view_or_of_a_seed_narrow_nothing():
    label, predicted = np.random.default_rng(0).integers(3, size=(2, 90))
    view = np.arange(90)
    once = intervals(label, predicted, view)["accuracy"]
    copied = intervals(label.repeat(16), predicted.repeat(16), view.repeat(16))["accuracy"]
    assert copied == pytest.approx(once)
    assert intervals(label, np.stack([predicted] * 3), view)["accuracy"] == pytest.approx(once)


@pytest.mark.parametrize(
    ("world", "seeds"),
    [
        (World(0.35), 1),
        (World(0.97), 1),
        (World(0.7), 5),
        (World(0.8, copies=16), 1),
        (World(0.8, views=100, classes=20), 1),
    ],
    ids=str,
)
def test_intervals_cover_about_95_percent(world, seeds):
    for metric, share in coverage(world, seeds, trials=400).items():
        assert 0.92 <= share <= 0.985, metric  # 400 trials have a standard error of 0.011
