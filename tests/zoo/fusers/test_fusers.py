import pytest
import torch
from torch.testing import assert_close

import zoo
from tests.reference.flagship import CrossBlock
from tests.reference.fusers import TEXTBOOK


@pytest.fixture
def tokens():
    torch.manual_seed(0)
    return torch.randn(2, 5, 64), torch.randn(2, 9, 64)


def test_pooled_fusers(tokens):
    h, p = (x.sum(1) / x.shape[1] for x in tokens)
    for name, expected in {"concat": torch.hstack([h, p]), "add": h + p, "product": h * p}.items():
        assert_close(zoo.create("fuse", name)(*tokens), expected)
    gating = zoo.create("fuse", "gating")
    for bias, expected in ((100, h), (-100, p)):
        gating.gate[0].bias.data.fill_(bias)
        assert_close(gating(*tokens), expected)


@pytest.mark.parametrize("name", TEXTBOOK)
def test_attention_fusers_equal_their_textbook_forms(name):
    torch.manual_seed(0)
    fuser, tokens = zoo.create("fuse", name), (torch.randn(9, 128, 64), torch.randn(9, 130, 64))
    upstream = torch.randn(9, 128)
    found, expected = (
        (fused, *torch.autograd.grad(fused, list(fuser.parameters()), upstream))
        for fused in (fuser(*tokens), TEXTBOOK[name](fuser, *tokens))
    )
    assert_close(found, expected, rtol=1e-3, atol=1e-4)


def test_self_attention_equals_torchs_on_the_joined_sequence(tokens):
    fuser, joined = zoo.create("fuse", "self-attention"), torch.cat(tokens, 1)
    for block in fuser.blocks:
        joined = CrossBlock(block)(joined, joined)
    assert_close(fuser(*tokens), torch.hstack([joined[:, :5].mean(1), joined[:, 5:].mean(1)]))


@pytest.mark.parametrize(
    "name", ["bica", "self-attention", "linear-attention", "efficient-attention", "bi-mamba"]
)
def test_each_modality_informs_the_other(name, tokens):
    hrrp, points = (x.requires_grad_() for x in tokens)
    fused = zoo.create("fuse", name)(hrrp, points)
    for own, other in ((fused[:, 0], points), (fused[:, 64], hrrp)):
        assert torch.autograd.grad(own.sum(), other, retain_graph=True)[0].abs().sum() > 0
