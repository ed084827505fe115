import pytest
import torch
import torch.nn.functional as F

import zoo
from zoo.hrrp.astt import SoftThreshold, WaveletMerging, WindowAttention
from zoo.hrrp.tcn import Level
from zoo.layers.windows import Windows
from zoo.registry import lookup


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


@pytest.mark.parametrize(("name", "params"), [("tacnn", 214_800), ("astt", 776_400), ("sa-net", 60_200)])
def test_approximations_have_their_listed_sizes(name, params):
    model = zoo.create_model(hrrp=name, num_classes=8, hrrp_length=256)
    assert sum(p.numel() for p in model.parameters()) == pytest.approx(params, rel=0.002)
    assert lookup("hrrp", name).approximate


@pytest.mark.parametrize("length", [2, 8, 31, 33, 101, 512, 4099])
@pytest.mark.parametrize("min_size", [1, 32])
def test_windows_hold_every_cell_in_order(length, min_size):
    cells = torch.arange(1.0, length + 1)
    windows = Windows(length, 32, min_size)(cells[None, None])[0, :, 0]
    assert len(windows) <= 32 and windows.shape[1] >= min_size
    assert torch.equal(windows[windows > 0].unique(), cells)
    assert all((window[window > 0].diff() == 1).all() for window in windows)


def reach(encoder, token, length=512):
    """The cells that one token depends on."""
    x = torch.rand(1, 1, length, requires_grad=True)
    encoder.eval()(x)[0, token].sum().backward()
    return x.grad[0, 0] != 0


@pytest.mark.parametrize("name", ["rnn", "lstm", "gru"])
def test_only_a_bidirectional_recurrence_looks_ahead(name):
    assert not reach(zoo.create("hrrp", name), 0)[32:].any()
    assert reach(zoo.create("hrrp", name, bidirectional=True), 0)[32:].any()


@pytest.mark.parametrize("options", [{}, {"kernel": 2, "steps": 32}])
def test_tcn_is_causal_and_its_last_step_sees_everything(options):
    encoder = zoo.create("hrrp", "tcn", **options)
    assert not reach(encoder, 0)[32:].any()
    assert reach(encoder, -1).all()


def test_a_tcn_level_keeps_its_weights_tap_by_tap():
    level, tokens = Level(4, kernel=3, dilation=2).eval(), torch.randn(2, 9, 4)
    x = tokens
    for linear, norm in level.convs:
        past = F.pad(x, (0, 0, 4, 0))
        x = norm(linear(torch.cat([past[:, tap : tap + 9] for tap in (0, 2, 4)], 2)).mT).mT.relu()
    torch.testing.assert_close(level(tokens.mT).mT, tokens + x)


def test_resnet_has_the_convolutions_of_resnet18():
    import timm

    with torch.device("meta"):
        ours, theirs = zoo.create("hrrp", "resnet1d", width=64, channels=3), timm.create_model("resnet18")
    layouts = [
        [(m.weight.shape[:3], m.stride[0]) for m in net.modules() if hasattr(m, "out_channels")]
        for net in (ours, theirs)
    ]
    assert len(layouts[0]) == 20 and layouts[0] == layouts[1]


def test_window_attention_treats_each_window_alone():
    module, tokens = WindowAttention(24), torch.randn(2, 19, 24)
    windows = [module.attention(window) for window in tokens[:, :16].split(8, 1)]
    torch.testing.assert_close(module(tokens)[:, :16], torch.cat(windows, 1))


def test_soft_threshold_is_softshrink():
    module, tokens = SoftThreshold(1), torch.randn(1, 50, 1)
    level = tokens.abs().mean()
    threshold = (level * module.share(level[None])).item()
    torch.testing.assert_close(module(tokens), F.softshrink(tokens, threshold))


def test_wavelet_merging_keeps_energy():
    module, tokens = WaveletMerging(4), torch.randn(2, 7, 4)
    module.mix = torch.nn.Identity()
    assert module(tokens).shape == (2, 4, 8)
    torch.testing.assert_close(module(tokens).norm(), tokens.norm())
