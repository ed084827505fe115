import math

import pytest
import timm
import torch

import zoo
from zoo.hrrp.timm_backbone import AngularField, Spectrogram


def test_angular_field_is_the_cosine_of_summed_angles():
    torch.manual_seed(0)
    x = torch.rand(2, 3, 32)
    angle = x.view(2, 3, 16, 2).mean(3).acos()
    torch.testing.assert_close(2 * AngularField(16)(x) - 1, (angle[..., None] + angle[:, :, None]).cos())


def test_spectrogram_equals_torch_stft():
    torch.manual_seed(0)
    x, taper = torch.rand(2, 17 * 16), torch.hann_window(32)
    padded = torch.nn.functional.pad(x, (8, 8))
    magnitude = (
        torch.stft(padded, 32, 16, window=taper, center=False, return_complex=True).abs() / taper.sum()
    )
    expected = torch.log1p(100 * magnitude) / math.log(101)
    torch.testing.assert_close(Spectrogram(17 * 16, 17)(x[:, None])[:, 0], expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize(
    ("options", "tokens"),
    [
        ("model=test_resnet,size=64", 4),
        ("model=test_convnext,size=64,image=stft", 4),  # its head has a norm
        ("model=mobilenetv3_small_050,size=64", 4),  # its head has a convolution
        ("model=test_vit,size=32", 5),
        ("model=test_vit", 101),  # at its own size
        ("model=test_mambaout,size=64", 4),  # channels last, as in Swin
    ],
)
def test_backbones_give_tokens_and_use_every_parameter(options, tokens):
    torch.manual_seed(0)
    encoder = zoo.create("hrrp", f"timm:{options}", channels=2, length=101)
    output = encoder(torch.rand(2, 2, 101))
    assert encoder.training and output.shape == (2, tokens, encoder.out_dim)
    output.square().sum().backward()
    assert all(p.grad.isfinite().all() for p in encoder.parameters())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("model=resnet81", "no model 'resnet81'. Did you mean"),
        ("model=resnet18.nothing", "list_pretrained"),
        ("model=test_vit,size=8", "another size"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(zoo.ZooError, match=message):
        zoo.create("hrrp", f"timm:{options}")


def test_a_failed_download_is_named(monkeypatch):
    def offline(*args, **kwargs):
        raise OSError("no route")

    monkeypatch.setattr(timm, "create_model", offline)
    with pytest.raises(zoo.ZooError, match=r"no route.*pretrained=false"):
        zoo.create("hrrp", "timm:pretrained=true")
