import numpy as np
import pytest
import torch
from safetensors.torch import load, save
from sklearn.decomposition import PCA
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import normalize
from sklearn.svm import SVC

import zoo
from zoo.hrrp import pca_svm, template
from zoo.inputs import scale_profiles

both = pytest.mark.parametrize("name", ["template", "pca-svm"])


def sample(count, seed, noise=0.7):
    """Noisy copies of three two-channel shapes."""
    shapes = np.random.default_rng(0).random((3, 2, 20))
    labels = np.arange(count) % 3
    profiles = shapes[labels] + np.random.default_rng(seed).normal(0, noise, (count, 2, 20))
    return scale_profiles(torch.tensor(profiles, dtype=torch.float32)), torch.tensor(labels)


def build(name, classes=3):
    return zoo.create_model(hrrp=name, num_classes=classes, hrrp_length=20, channels=2).eval()


def fitted(name, profiles, labels, classes=3):
    model = build(name, classes)
    model.hrrp.fit(profiles, labels)
    return model


def test_template_predicts_as_scikit_learn(monkeypatch):
    monkeypatch.setattr(template, "CHUNK", 32)
    (profiles, labels), (queries, _) = sample(90, 1), sample(300, 2)
    reference = KNeighborsClassifier(1, metric="cosine").fit(profiles.flatten(1), labels)
    predicted = fitted("template", profiles, labels)(queries).argmax(1)
    assert predicted.tolist() == reference.predict(queries.flatten(1)).tolist()


def test_pca_svm_predicts_as_scikit_learn():
    (profiles, labels), (queries, _) = sample(90, 1), sample(300, 2)
    settings = pca_svm.search(profiles.flatten(1).numpy(), labels.numpy())[0]
    rows, query_rows = (normalize(x.flatten(1).numpy() ** settings.power) for x in (profiles, queries))
    pca = PCA(min(settings.components, 40), svd_solver="randomized", random_state=0).fit(rows)
    machine = SVC(C=settings.penalty, gamma=settings.gamma / pca.explained_variance_.sum())
    reference = OneVsRestClassifier(machine).fit(pca.transform(rows), labels)
    model = fitted("pca-svm", profiles, labels)
    assert model(queries).argmax(1).tolist() == reference.predict(pca.transform(query_rows)).tolist()
    scores = model(queries) / model.hrrp.sharpness
    np.testing.assert_allclose(scores, reference.decision_function(pca.transform(query_rows)), atol=5e-3)


@both
def test_confidence_tracks_accuracy(name):
    queries, truth = sample(900, 2)
    confidence, predicted = fitted(name, *sample(150, 1))(queries).softmax(1).max(1)
    accuracy = (predicted == truth).float().mean()
    assert 0.6 < accuracy < 0.99 and abs(confidence.mean() - accuracy) < 0.1


@both
def test_a_fresh_model_runs_and_loads_a_fitted_one(name):
    model, fresh, queries = fitted(name, *sample(12, 1)), build(name), sample(20, 2)[0]
    assert fresh(queries).isfinite().all() and not list(model.parameters())
    fresh.load_state_dict(load(save(model.state_dict())))
    assert torch.equal(fresh(queries), model(queries))


@both
def test_one_sample_a_class_and_a_class_with_none(name):
    (profiles, labels), (queries, truth) = sample(3, 1, noise=0.05), sample(30, 2, noise=0.05)
    logits = fitted(name, profiles, labels + 1, classes=4)(queries)
    assert torch.equal(logits.argmax(1), truth + 1) and (logits.softmax(1)[:, 0] == 0).all()


@both
def test_blank_profiles_give_finite_logits(name):
    blank = torch.zeros(4, 2, 20)
    assert fitted(name, blank, torch.arange(4) % 3)(blank).isfinite().all()


@both
def test_labels_past_the_classes_are_refused(name):
    with pytest.raises(zoo.ZooError, match="num_classes"):
        fitted(name, *sample(6, 1), classes=2)


def test_pca_svm_refuses_what_it_cannot_fit():
    count = pca_svm.MAX_SAMPLES + 1
    with pytest.raises(zoo.ZooError, match="--shots"):
        fitted("pca-svm", torch.zeros(1, 2, 20).expand(count, -1, -1), torch.arange(count) % 3)
    with pytest.raises(zoo.ZooError, match="two classes"):
        fitted("pca-svm", torch.rand(4, 2, 20), torch.zeros(4, dtype=torch.int64))
