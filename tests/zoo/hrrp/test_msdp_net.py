import pytest
import torch
import torch.nn.functional as F
from torch import nn

import zoo
from zoo.hrrp.msdp_net import FrequencyPerception, ScaleFusion, ScalePerception


def build(options=""):
    return zoo.create_model(hrrp=f"msdp-net:{options}", num_classes=8, hrrp_length=256)


def count(module):
    return sum(p.numel() for p in module.parameters())


@pytest.mark.parametrize(
    ("options", "params"),
    {
        "": 110_159,
        "width=12": 237_407,
        "width=16": 413_647,
        "width=20": 638_879,
        "hidden=8": 107_503,
        "hidden=24": 113_583,
        "hidden=32": 117_775,
    }.items(),
)
def test_parameter_counts(options, params):
    assert count(build(options)) == params


@pytest.mark.parametrize(
    ("options", "millions"),
    {
        "sp=false": 0.0847,
        "fp=false": 0.0748,
        "hsf=false": 0.1079,
        "fp=false,hsf=false": 0.0726,
        "sp=false,hsf=false": 0.0825,
        "block=se": 0.0438,
        "block=cbam": 0.0439,
    }.items(),
)
def test_ablations_have_the_sizes_of_tables_4_5_and_8(options, millions):
    model = build(options)
    assert abs(count(model) - millions * 1e6) < 100  # the paper rounds some figures and truncates others
    model(torch.rand(2, 256)).square().sum().backward()
    assert all(p.grad.isfinite().all() for p in model.parameters())


def test_without_dp_blocks_only_they_are_missing():
    blocks = sum(2 * (6 * dim**2 + 27 * dim) for dim in (8, 16, 32, 64))
    assert count(build("block=none")) == 110_159 - blocks


@pytest.mark.parametrize(("options", "macs"), [("", 4.95e6), ("width=16", 18.21e6), ("hidden=32", 5.3e6)])
def test_macs_in_the_papers_convention(options, macs):
    counts = []

    def record(layer, inputs, output):
        if isinstance(layer, nn.Conv1d | nn.Linear):
            counts.append(output.numel() * layer.weight[0].numel())
        elif isinstance(layer, nn.BatchNorm1d | nn.LayerNorm):
            counts.append(4 * output.numel())

    model = build(options).eval()
    for layer in model.modules():
        layer.register_forward_hook(record)
    model(torch.rand(1, 256))
    assert sum(counts) == pytest.approx(macs, rel=0.005)


@pytest.mark.parametrize(("length", "mean"), [(16, 1), (17, 1), (16, 1e-6), (16, 1e-5)])
def test_frequency_perception_equals_its_polar_form(length, mean):
    """A mean near zero is a real bin about to change its sign."""
    torch.manual_seed(0)
    module, x = FrequencyPerception(8).double(), torch.randn(3, 8, length, dtype=torch.float64)
    x = (x - x.mean(2, keepdim=True) + mean).requires_grad_()
    spectrum = torch.fft.rfft(x, norm="ortho")
    magnitude = torch.cat([module.wide(spectrum.abs()[:, :4]), module.narrow(spectrum.abs()[:, 4:])], 1)
    restored = module.mix(F.gelu(magnitude)) * torch.exp(1j * spectrum.angle())
    expected = module.out(F.gelu(torch.fft.irfft(restored, length, norm="ortho")) * F.gelu(x))
    found, wanted = ((y, *torch.autograd.grad(y.square().sum(), x)) for y in (module(x), expected))
    torch.testing.assert_close(found, wanted)


@pytest.mark.parametrize("level", [0.0, 1e-30, 1e-7, 1.0])
def test_zero_bins_have_moderate_gradients(level):
    module, x = FrequencyPerception(8), torch.full((2, 8, 16), level, requires_grad=True)
    module(x).sum().backward()
    assert all(tensor.grad.abs().max() < 100 for tensor in (x, *module.parameters()))


def test_scale_perception_interleaves_heads_of_growing_dilation():
    module = ScalePerception(8)
    module.mix = nn.Identity()
    impulse = F.one_hot(torch.tensor(10), 21).float().expand(1, 8, 21)
    response = module(impulse) - module(0 * impulse)
    assert [int(row.nonzero().max()) - 10 for row in response[0]] == [2, 4, 6, 8] * 2


def test_scale_fusion_follows_equations_6_and_7():
    torch.manual_seed(0)
    module, fine, coarse = ScaleFusion(16, lift=True).eval(), torch.randn(2, 12, 16), torch.randn(2, 6, 16)
    lifted = F.cosine_similarity(fine[:, :, None], coarse[:, None], dim=3).softmax(2) @ coarse
    gate = module.gate(torch.cat([fine, lifted], 2))
    torch.testing.assert_close(module(fine, coarse), gate * fine + (1 - gate) * lifted)


def test_scale_fusion_draws_unit_vectors_onto_the_coarse_cells():
    torch.manual_seed(0)
    module, fine, coarse = ScaleFusion(16, lift=False).eval(), torch.randn(2, 12, 16), torch.randn(2, 6, 16)
    weights = F.cosine_similarity(coarse[:, :, None], fine[:, None], dim=3).softmax(2)
    drawn = weights @ (fine / fine.norm(dim=2, keepdim=True))
    gate = module.gate(torch.cat([coarse, drawn], 2))
    torch.testing.assert_close(module(fine, coarse), gate * coarse + (1 - gate) * drawn)


@pytest.mark.parametrize("form", ["code", "equations"])
def test_mean_token_is_every_scale_averaged(form):
    torch.manual_seed(0)
    encoder, scales = zoo.create("hrrp", "msdp-net", length=101, fusion=form).eval(), []
    encoder.projections[-1].register_forward_hook(lambda _, x, y: scales.insert(0, y.mean(2)))
    for fusion in encoder.fusions:
        fusion.register_forward_hook(lambda _, x, y: scales.insert(0, y.mean(1)))
    tokens = encoder(torch.rand(2, 1, 101))
    torch.testing.assert_close(tokens.mean(1), torch.cat(scales, 1))


@pytest.mark.parametrize(
    ("options", "message"),
    [("width=6", "multiple"), ("sp=false,fp=false", "block=none"), ("block=se,sp=false", "block=dp")],
)
def test_impossible_variants_are_refused(options, message):
    with pytest.raises(zoo.ZooError, match=message):
        build(options)
