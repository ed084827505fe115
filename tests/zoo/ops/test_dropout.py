import random

import pytest
import torch
import torch.nn.functional as F

from zoo import ops
from zoo.ops.cpu.dropout import is_torchs, scaled_mask
from zoo.ops.dispatch import kernels_used


@pytest.mark.skipif(not is_torchs(), reason="this torch draws its masks in another way")
@pytest.mark.parametrize("seed", range(4))
def test_masks_and_the_generator_go_as_torchs_do(seed):
    draw = random.Random(seed)
    ours, theirs = (torch.Generator().manual_seed(seed) for _ in range(2))
    for count in [312, 311, 1, 624, *(draw.randint(1, 2_000) for _ in range(30))]:
        keep, between = draw.uniform(0.01, 0.99), draw.randint(0, seed)
        expected = torch.empty(count).bernoulli_(keep, generator=theirs).div_(keep)
        assert scaled_mask(count, keep, ours).equal(expected)
        assert torch.randn(between, generator=ours).equal(torch.randn(between, generator=theirs))
        assert torch.rand(between, generator=ours).equal(torch.rand(between, generator=theirs))


def test_it_is_torchs_dropout_from_the_same_seed():
    x, found = torch.randn(9, 40, 33, requires_grad=True), []
    with kernels_used() as used:
        for form in (ops.dropout, F.dropout):
            torch.manual_seed(5)
            y = form(form(x, 0.1), 0.5)
            found.append((y, *torch.autograd.grad(y.sum(), x)))
    torch.testing.assert_close(*found, rtol=0, atol=0)
    assert ("dropout" in used) == is_torchs()
