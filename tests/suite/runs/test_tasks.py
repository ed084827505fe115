"""Open sets and episodes, on data whose answer is known."""

import numpy as np
import onnxruntime
import pytest
import torch
from scipy.spatial.distance import cdist
from sklearn.covariance import LedoitWolf
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import NearestCentroid

import suite
from suite.measure.shares import open_set_shares, share_interval
from suite.runs.planner import Planner
from suite.runs.request import Request
from suite.runs.store import Run
from suite.runs.tasks.episodes import by_linear, by_prototypes
from zoo.model import Classifier
from zoo.novelty import Novelty

pytestmark = pytest.mark.usefixtures("tiny")
QUICK = {"epochs": 12, "lr": 3e-2, "augment": "none"}


def ripples(periods, count=60, seed=0):
    """A class for each period, named a, b, c and so on. A period of 0 is noise."""
    random, label = np.random.default_rng(seed), np.arange(len(periods) * count) % len(periods)
    period = np.array(periods, float)[label][:, None]
    wave = np.sin(2 * np.pi * np.arange(64) / np.maximum(period, 1) + random.uniform(0, 7, (len(label), 1)))
    hrrp = 2 + wave * (period > 0) + random.uniform(0, 0.3, wave.shape)
    return suite.Dataset(
        hrrp, label=label, classes=list("abcdefgh"[: len(periods)]), group=np.arange(len(label))
    )


def stored(record, here):
    return Run.open(here / "zoo-runs" / record["id"]).predictions()


@pytest.mark.parametrize("seed", range(10))
def test_auroc_is_scikit_learns_and_oscr_the_area_under_its_curve(seed):
    random = np.random.default_rng(seed)
    known, right = random.uniform(size=(2, 200)) < 0.7
    novelty = (random.normal(size=200) + ~known).round(seed % 3)
    shares = open_set_shares(novelty, known, right)
    limits = np.r_[-np.inf, np.unique(novelty)][:, None]
    correct, false = ((novelty <= limits) & right)[:, known].mean(1), (novelty <= limits)[:, ~known].mean(1)
    assert shares["auroc"].mean() == pytest.approx(roc_auc_score(~known, novelty))
    assert shares["oscr"].mean() == pytest.approx(np.trapezoid(correct, false))


@pytest.mark.parametrize("apart, truth", [(0, 0.5), (1.19, 0.8), (3.29, 0.99)])
def test_aurocs_interval_covers_the_truth(apart, truth):
    random, covered, known = np.random.default_rng(0), 0, np.arange(120) < 90
    for _ in range(300):
        novelty = (random.normal(size=120) + apart * ~known).repeat(3)  # three copies of each view
        shares = open_set_shares(novelty, known.repeat(3), known.repeat(3))["auroc"]
        low, high = share_interval(shares, np.arange(360) // 3, known.repeat(3) - 1)
        covered += low <= truth <= high
    assert covered / 300 >= 0.92 and high - low < 0.3


def test_novelty_scores_are_their_textbook_forms():
    random, label = torch.Generator().manual_seed(0), torch.arange(90) % 3
    features, logits = (
        torch.randn(90, 5, generator=random) + label[:, None],
        torch.randn(90, 3, generator=random),
    )
    (distance := Novelty("mahalanobis", 3, 5)).learn_classes(features, label)
    means = torch.stack([features[label == n].mean(0) for n in range(3)])
    precision = LedoitWolf(assume_centered=True).fit(features - means[label]).precision_
    np.testing.assert_allclose(
        distance(features, logits), cdist(features, means, "mahalanobis", VI=precision).min(1), 1e-3
    )
    torch.testing.assert_close(
        Novelty("softmax", 3, 5)(features, logits).sigmoid(), 1 - logits.softmax(1).amax(1)
    )
    torch.testing.assert_close(Novelty("energy", 3, 5)(features, logits), -logits.exp().sum(1).log())


def test_an_unlike_class_is_called_unknown_everywhere(command, here):
    data = ripples([3, 0, 8, 30])
    suite.save_dataset(data, "d.npz")
    (record,) = suite.bench("tiny", data="d.npz", task="open:unknown=B", **QUICK)
    test = stored(record, here)
    assert record["metrics"]["auroc"] == pytest.approx(roc_auc_score(test.label < 0, test.novelty))
    assert min(record["metrics"].values()) > 0.95 and record["classes"] == ["a", "c", "d"]
    assert record["counts"]["train"] == 3 * 42 and record["intervals"]["auroc"][0] < 0.95
    assert suite.bench("tiny", data="d.npz", task="open:unknown=b", **QUICK)[0]["id"] == record["id"]
    assert suite.evaluate(record)["metrics"] == record["metrics"]
    new = ripples([3, 0, 8, 30], 20, seed=1)
    np.save("new.npy", new.hrrp)
    answers = command(f"predict {record['id']} new.npy --json").json
    assert (
        np.mean(
            [a["class"] == ["a", "unknown", "c", "d"][n] for a, n in zip(answers, new.label, strict=True)]
        )
        > 0.9
    )
    assert suite.evaluate(record, new)["metrics"]["auroc"] > 0.95
    assert "unknown" in command(f"predict {record['id']} new.npy --format csv").out
    (unknown,) = onnxruntime.InferenceSession(suite.export(record)).run(["unknown"], {"hrrp": new.hrrp})
    assert unknown.tolist() == [answer["class"] == "unknown" for answer in answers]
    assert command(f"stress {record['id']}").code == command(f"plot {record['id']} --kind tsne").code == 0


@pytest.mark.parametrize(
    "model, score", [("tiny", "mahalanobis"), ("tiny", "energy"), ("template", "softmax")]
)
def test_an_unknown_class_drawn_from_the_known_ones_is_at_chance(model, score):
    data = ripples([3, 8], 600)
    label = np.where(np.arange(1200) % 6 < 2, 2, data.label)
    data = suite.Dataset(data.hrrp, label=label, classes=list("abc"))
    options = {"task": f"open:unknown=c,score={score}", "independent": True, "epochs": 2}
    low, high = suite.bench(model, data=data, **options)[0]["intervals"]["auroc"]
    assert 0.3 < low < 0.5 < high < 0.7


def test_the_threshold_comes_from_validation_rows_alone():
    data, sides = ripples([3, 0, 8]), np.arange(180) // 3 % 5 - 2
    options = {"task": "open:unknown=b,accept=0.8", **QUICK}
    first = suite.Dataset(data.hrrp, label=data.label, classes=data.classes, split=sides.clip(0))
    changed = np.where(((sides == 2) | (data.label == 1))[:, None, None], data.hrrp**3, data.hrrp)
    second = suite.Dataset(changed, label=data.label, classes=data.classes, split=sides.clip(0))
    a, b = (suite.bench("tiny", data=each, **options)[0] for each in (first, second))
    assert (
        a["findings"]["threshold"] == b["findings"]["threshold"]
        and a["weights_sha256"] == b["weights_sha256"]
    )
    answers = suite.predict(a, suite.Samples(data.hrrp[(sides == 1) & (data.label != 1)]))
    assert sum(answer["class"] != "unknown" for answer in answers) == 20  # of 24


def test_open_sets_have_a_board_of_their_own_in_every_format(command, here):
    suite.save_dataset(ripples([3, 0, 8]), "d.npz")
    for options in ("", "--task open:unknown=b --seeds 2", "--task open:unknown=b --seeds 2 --input l2"):
        assert command(f"bench --hrrp template --data d.npz --split kfold:2 {options}").code == 0
    plain, *rows = suite.leaderboard()
    assert (plain["task"], rows[0]["task"], rows[0]["ranked_by"]) == (None, "open:unknown=b", "oscr")
    assert rows[0]["board"] == rows[1]["board"] != plain["board"]
    assert rows[0]["metrics"]["oscr"] >= rows[1]["metrics"]["oscr"]
    assert suite.compare(rows[0]["runs"][0], rows[1]["runs"][0])["metric"] == "oscr"
    for name in ("table", "md", "latex", "csv", "html"):
        assert "auroc" in command(f"leaderboard --format {name}").out.lower()
    assert command("leaderboard --task open --pivot --metric auroc").code == 0
    assert command("leaderboard --pivot --metric auroc").code == 2


@pytest.mark.parametrize("shots", [1, 4])
def test_both_classifiers_are_scikit_learns(shots):
    random = torch.Generator().manual_seed(0)
    support, queries = (
        torch.randn(shape, generator=random).double() for shape in [(6, 3, shots, 9), (6, 20, 9)]
    )
    nearest, linear, label = (
        by_prototypes(support, queries).argmax(2),
        by_linear(support, queries),
        np.arange(3).repeat(shots),
    )
    for n in range(6):
        given = support[n].flatten(0, 1).numpy()
        expected = LogisticRegression(tol=1e-8, max_iter=999).fit(
            np.r_[given, given], np.r_[label, label], [0.5] * 6 * shots
        )
        np.testing.assert_allclose(linear[n].softmax(1), expected.predict_proba(queries[n]), atol=2e-3)
        centroids = NearestCentroid().fit(np.r_[given + 1, given - 1], np.r_[label, label])
        assert nearest[n].tolist() == centroids.predict(queries[n]).tolist()


def test_episodes_are_the_same_for_every_model_and_encode_each_sample_once(here, monkeypatch):
    data, encoded, encode = ripples([3, 6, 20, 4, 10, 40]), [], Classifier.features_and_logits

    def counted(model, **inputs):
        encoded.append(len(inputs["hrrp"]))
        return encode(model, **inputs)

    monkeypatch.setattr(Classifier, "features_and_logits", counted)
    options = {"data": data, "task": "episodes:ways=2,shots=3,novel=d+e+f,count=50"} | QUICK
    (first,) = suite.bench("tiny", **options)
    assert sum(encoded) <= 180 and first["counts"]["train"] == 3 * 42 and first["classes"] == list("def")
    assert min(first["metrics"]["accuracy"], first["metrics"]["linear_accuracy"]) > 0.9
    second = suite.bench("tiny:dropout=0", seeds=2, **options)[1]
    assert stored(first, here).index.tolist() == stored(second, here).index.tolist()
    assert len({row["board"] for row in suite.leaderboard()}) == 1
    assert suite.load_model(first).classes == list("abc")


def test_no_query_is_a_copy_of_an_example_or_was_trained_on():
    random = np.random.default_rng(0)
    hrrp = np.tile(random.uniform(size=(200, 64)), (3, 1)) * random.uniform(1, 2, (600, 1))
    data = suite.Dataset(hrrp, label=np.arange(600) % 5, classes=list("abcde"))
    plan = Planner().plan(Request("tiny", data=data, task="episodes:ways=2,shots=20,novel=c+d+e"))
    way, support, query = plan.blueprint.task.build().draw(plan.material(torch.device("cpu")))
    assert not np.isin(query % 200, support % 200).any() and data.label[plan.split.train].max() == 1
    assert all((data.label[rows] == 2 + way[..., None]).all() for rows in (support, query))
    assert (np.diff(np.sort(support % 200), axis=2) > 0).all()  # twenty views, and not copies of fewer
