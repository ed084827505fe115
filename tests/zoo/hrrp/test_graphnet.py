import pytest
import torch

import zoo
from suite.measure.flops import count_macs


def dense_logits(model, x):
    """The textbook form: torch-geometric's layer on one L×L adjacency a sample."""
    encoder, (attention, classifier) = model.hrrp, model.head
    amplitude, cell = x.mean(1), torch.arange(x.shape[2])
    adjacency = amplitude[:, :, None] * amplitude[:, None] / ((cell[:, None] - cell).abs() + 1)
    maps = encoder.graph.conv(encoder.local(x).transpose(1, 2), adjacency).transpose(1, 2)
    return classifier((attention.score(maps).softmax(1) * maps).sum(1))


@pytest.mark.parametrize(("channels", "length"), [(1, 8), (2, 131), (1, 512)])
def test_equals_the_dense_form_in_value_and_gradient(channels, length):
    torch.manual_seed(0)
    model = zoo.create_model(hrrp="hrrp-graphnet", num_classes=3, hrrp_length=length, channels=channels)
    x = torch.rand(3, channels, length)
    results = []
    for logits in (model.head(model.hrrp(x)), dense_logits(model, x)):
        results.append((logits, *torch.autograd.grad(logits.square().mean(), list(model.parameters()))))
    torch.testing.assert_close(*results, atol=2e-4, rtol=2e-4)


def test_counts_the_dense_product_and_executes_less():
    length = 512
    macs = count_macs(zoo.create("hrrp", "hrrp-graphnet"), torch.rand(1, 1, length))
    assert macs.textbook == length * (3 * 16 + length * 16 + 2 * 16 * 32)
    assert macs.executed < macs.textbook / 4 and not macs.uncounted


def test_long_profiles_need_no_square_matrix():
    encoder = zoo.create("hrrp", "hrrp-graphnet", length=65_536)  # it would take 17 GB
    assert encoder(torch.rand(1, 1, 65_536)).shape[1] == 128
