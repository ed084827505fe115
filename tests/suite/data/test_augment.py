import numpy as np
import pytest
import torch
from scipy.spatial.transform import Rotation
from torch.testing import assert_close

from suite.data.augment import AUGMENTATIONS, add_noise, drop_points, joint, resample, rotate, zoom_and_shift
from suite.data.draws import Draws


def draws(count, copy=0, first=0):
    return Draws(torch.arange(first, first + count), torch.zeros(count, dtype=torch.int64) + copy)


@pytest.fixture
def batch():
    torch.manual_seed(0)
    return {"hrrp": torch.rand(16, 2, 256), "points": torch.rand(16, 300, 3) - 0.5}


def test_there_are_fifteen_and_each_changes_both_modalities(batch):
    assert len(set(AUGMENTATIONS.values())) == 16
    for key, values in joint(batch, draws(16, torch.arange(16))).items():
        change = (values - batch[key]).flatten(1).abs().amax(1)
        assert values.shape == batch[key].shape and change[0] < 1e-6 and (change[1:] > 1e-3).all()


def test_a_copy_depends_on_its_key_alone(batch):
    together = joint(batch, draws(16, 15))
    for key in batch:
        assert_close(joint({key: batch[key][5:6]}, draws(1, 15, first=5))[key], together[key][5:6])


@pytest.mark.cuda
def test_a_gpu_makes_the_same_copies(batch):
    keys = torch.arange(16)
    found = joint({key: x.cuda() for key, x in batch.items()}, Draws(keys.cuda(), keys.cuda()))
    assert_close(found, joint(batch, Draws(keys, keys)), check_device=False, atol=1e-3, rtol=0)


def test_streams_are_standard_and_independent():
    a, b, flat = draws(20_000).normal("a"), draws(20_000).normal("b"), draws(20_000).uniform("c")
    assert abs(a.mean()) < 0.03 and abs(a.std() - 1) < 0.03 and abs(flat.var() - 1 / 3) < 0.01
    assert abs((a * b).mean()) < 0.03 and abs((a[1:] * a[:-1]).mean()) < 0.03


def test_resampling_is_linear_interpolation(batch):
    cells, profile = np.arange(256), batch["hrrp"][:1]
    found = resample(profile, torch.tensor([[[1.1]]]), torch.tensor([[[7.5]]]))
    np.testing.assert_allclose(
        found[0, 1], np.interp((cells - 135) / 1.1 + 127.5, cells, profile[0, 1]), atol=1e-4
    )


def test_msdps_shift_reaches_32_cells():
    echo = torch.exp(-((torch.arange(512.0) - 255.5) ** 2) / 20).expand(500, 1, 512)
    peaks = zoom_and_shift({"hrrp": echo}, draws(500))["hrrp"].argmax(2) - 255.5
    assert -33 < peaks.min() < -30 and 30 < peaks.max() < 33


def test_noise_adds_its_power():
    noisy = add_noise(torch.ones(50, 1, 1000), 0.5, draws(50))
    assert noisy.square().mean().item() == pytest.approx(1 + 2 * 0.25, rel=0.02)


def test_dropping_keeps_exactly_its_share_of_the_points(batch):
    kept = drop_points(batch["points"], 0.7, draws(16))[3].unique(dim=0)
    assert len(kept) == 90 and (kept[:, None] == batch["points"][3]).all(2).any(1).all()


@pytest.mark.parametrize("axis", range(3))
def test_rotation_matches_scipy(batch, axis):
    expected = Rotation.from_euler("xyz"[axis], 30, degrees=True).apply(batch["points"][0].numpy())
    np.testing.assert_allclose(
        rotate(batch["points"], axis, torch.tensor([[[30.0]]]))[0], expected, atol=1e-6
    )
