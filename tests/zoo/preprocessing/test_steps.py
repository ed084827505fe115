"""Input steps against NumPy, and on classes that only they reveal."""

import numpy as np
import onnxruntime
import pytest
import torch

import suite
import zoo

RANDOM = np.random.default_rng(0)
ECHOES = RANDOM.normal(size=(5, 2, 48, 2)) @ [1, 1j] * 1e-15
UNIT = np.abs(ECHOES) / np.abs(ECHOES).max((1, 2), keepdims=True)


def stepped(spec, values, **keys):
    model = zoo.create_model(
        "cnn", num_classes=2, channels=values.shape[1], hrrp_length=values.shape[2], input=spec, **keys
    )
    return model.input(
        "hrrp", torch.from_numpy(values.astype(np.complex64 if values.dtype.kind == "c" else np.float32))
    ).numpy()


@pytest.mark.parametrize(
    "spec, expected",
    [
        ("db:range=10", (1 + 2 * np.log10(UNIT)).clip(0)),
        ("l2", UNIT / np.linalg.norm(UNIT, axis=(1, 2), keepdims=True)),
        ("power:exponent=3e-1", UNIT**0.3),
    ],
)
def test_amplitude_steps_give_the_same_from_complex_values_and_from_db(spec, expected):
    np.testing.assert_allclose(stepped(spec, ECHOES), expected, atol=1e-5)
    np.testing.assert_allclose(stepped(spec, 20 * np.log10(np.abs(ECHOES)), scale="db"), expected, atol=1e-4)
    assert np.isfinite(stepped(spec, 0 * UNIT)).all()


def test_complex_parts():
    scaled = ECHOES / np.abs(ECHOES).max((1, 2), keepdims=True)
    np.testing.assert_allclose(
        stepped("complex", ECHOES), np.concatenate([scaled.real, scaled.imag], 1), atol=1e-6
    )


@pytest.mark.parametrize("cells", [64, 101])
def test_alignment_puts_the_centroid_in_the_middle_wherever_it_was(cells):
    profile = 0.05 * UNIT[0, 0, np.arange(cells) % 48]
    profile[[10, 14]] += 1
    found = stepped("align", np.array([np.roll(profile, n) for n in range(0, cells, 7)])[:, None])[:, 0]
    assert (found == found[0]).all() and sorted(found[0].argsort()[-2:]) == [cells // 2 - 2, cells // 2 + 2]


def test_resampling_interpolates_and_loses_no_echo():
    ramp = np.linspace(0, 1, 48)[None, None]
    expected = np.interp((np.arange(100) + 0.5) * 0.48 - 0.5, np.arange(48), ramp[0, 0])
    np.testing.assert_allclose(stepped("resample:cells=100", ramp)[0, 0], expected, atol=1e-5)
    assert stepped("resample:cells=8", np.eye(64)[:, None]).argmax(2)[:, 0].tolist() == [
        n // 8 for n in range(64)
    ]


def test_only_true_size_tells_large_from_small(here):
    random, label = np.random.default_rng(0), np.arange(400) % 2
    points = random.uniform(size=(400, 16, 3)) * (100 + 100 * label)[:, None, None] + 500
    options = {
        "pc": "gnn:conv=point,k=4,width=8,depth=1",
        "data": suite.Dataset(points=points, label=label),
        "epochs": 5,
        "lr": 1e-2,
    }
    (plain,), (sized,) = suite.bench(**options), suite.bench(input="true-size", **options)
    assert plain["metrics"]["accuracy"] < 0.7 < 0.95 < sized["metrics"]["accuracy"]
    assert [a["class"] for a in suite.predict(sized, suite.Samples(points=points[:4]))] == ["0", "1"] * 2
    assert suite.stress(sized, data=options["data"])["curves"]["jitter"]["accuracy"][0] > 0.9


def test_only_complex_parts_show_the_phase_and_export_applies_them(tiny):
    random, label = np.random.default_rng(0), np.arange(400) % 2
    slope = np.exp(1j * ((label - 0.5)[:, None] * np.arange(32) + random.uniform(0, 7, (400, 1))))
    data = suite.Dataset(random.uniform(0.5, 1, (400, 32)) * slope, label=label)
    options = {"data": data, "epochs": 5, "lr": 1e-2}
    (plain,), (parts,) = (
        suite.bench("tiny", **options),
        suite.bench("tiny", input="complex+align+resample:cells=24", **options),
    )
    assert plain["metrics"]["accuracy"] < 0.7 < 0.95 < parts["metrics"]["accuracy"]
    feed = {"hrrp": np.stack([data.hrrp.real, data.hrrp.imag], 3)[:6]}
    assert (
        onnxruntime.InferenceSession(suite.export(parts)).run(["logits"], feed)[0].argmax(1).tolist()
        == [0, 1] * 3
    )
    with pytest.raises(zoo.ZooError, match="no phase"):
        suite.predict(parts, suite.Samples(np.abs(data.hrrp)))
