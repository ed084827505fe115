import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from scipy.fft import dct
from torch.testing import assert_close

import zoo
from zoo.hrrp.hrrp_base import DYNAMIC_RANGE, HrrpBase, planes_of


def pretrained(**sizes):
    return zoo.create_model("hrrp-base", num_classes=5, pretrained=True, **sizes).eval()


@pytest.mark.parametrize(("channels", "cells"), [(1, 32), (2, 255), (3, 300), (4, 513), (9, 4096)])
@torch.no_grad()
def test_one_set_of_weights_takes_every_size_and_scale(channels, cells):
    model, stored = pretrained(channels=channels, hrrp_length=cells), load_file(HrrpBase.pretrained_weights)
    assert_close(dict(model.hrrp.state_dict()), stored, rtol=0, atol=0)
    echoes = torch.randn(
        3, channels, cells, dtype=torch.complex64, generator=torch.Generator().manual_seed(0)
    )
    assert_close(model(echoes), model(1e-9 * echoes.abs()), rtol=1e-3, atol=1e-4)
    in_db = model.forward_features(20 * echoes.abs().log10())
    assert in_db.isfinite().all() and not torch.allclose(in_db[0], in_db[1])


def test_the_weights_are_small_enough_for_the_wheel():
    assert HrrpBase.pretrained_weights.stat().st_size < 10e6


@pytest.mark.parametrize("channels", [1, 2, 3, 4, 7])
def test_the_contrasts_are_the_cosine_transform_across_channels(channels):
    x = np.random.default_rng(channels).uniform(size=(2, channels, 5))
    found = dct(np.log1p(DYNAMIC_RANGE * x) / np.log1p(DYNAMIC_RANGE), axis=1, norm="forward")[:, :4]
    expected = np.pad(found, [(0, 0), (0, 4 - found.shape[1]), (0, 0)]) * np.c_[[2, 4, 4, 4]]
    np.testing.assert_allclose(planes_of(torch.from_numpy(x))[:, 1:5], expected, atol=1e-12)


@torch.no_grad()
def test_no_cell_of_a_long_profile_is_skipped():
    model, echoes = pretrained(hrrp_length=4096), torch.zeros(9, 1, 4096)
    echoes[:, :, 100] = 1
    echoes[range(1, 9), 0, range(2000, 2008)] = 1
    features = model.forward_features(echoes)
    assert ((features[1:] - features[0]).norm(dim=1) > 0.01 * features[0].norm()).all()


def test_pretrained_loads_the_encoders_that_have_weights_and_needs_one():
    fused = zoo.create_model("hrrp-base", "pair-net", "concat", num_classes=3, pretrained=True)
    assert_close(fused.hrrp.state_dict(), pretrained().hrrp.state_dict())
    fresh = zoo.create_model("hrrp-base", num_classes=3)
    assert not torch.equal(next(fresh.parameters()), next(fused.parameters()))
    for kind, name in (("hrrp", "cnn"), ("pc", "pointnet")):
        with pytest.raises(zoo.ZooError, match=f"No pretrained weights come with '{name}'"):
            zoo.create_model(**{kind: name}, num_classes=3, pretrained=True)
