import copy

import pytest
import torch
import torch.nn.functional as F
from mambapy.mamba import MambaBlock, MambaConfig
from torch.utils.flop_counter import FlopCounterMode

from zoo import ops
from zoo.layers import Mamba
from zoo.ops.arithmetic import declarations


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize(
    ("width", "length", "options"), [(64, 40, {}), (17, 2, {}), (9, 19, {"d_state": 5, "d_conv": 2})]
)
def test_matches_mambapy_on_the_same_weights(width, length, options):
    ours, theirs = Mamba(width, **options), MambaBlock(MambaConfig(width, n_layers=1, **options))
    for parameter in ours.parameters():
        parameter.data += 0.1 * torch.randn_like(parameter)
    theirs.load_state_dict(ours.state_dict())
    tokens, upstream = torch.randn(2, 3, length, width)

    def results(block):
        leaves = {"tokens": tokens.requires_grad_(), **dict(block.named_parameters())}
        out = block(tokens)
        return out, dict(zip(leaves, torch.autograd.grad(out, list(leaves.values()), upstream), strict=True))

    torch.testing.assert_close(results(ours), results(theirs), rtol=1e-4, atol=1e-4)


def test_size_and_initialisation_are_mamba_ssms():
    block = Mamba(128)
    assert sum(p.numel() for p in block.parameters()) == 116_480
    torch.testing.assert_close(block.A_log.exp(), torch.arange(1.0, 17).expand(256, 16))
    assert (block.D == 1).all()
    exponents = F.softplus(block.dt_proj.bias).log10().detach()
    torch.testing.assert_close(exponents.sort().values, torch.linspace(-3, -1, 256), rtol=0, atol=0.2)
    assert 0.99 < block.dt_proj.weight.abs().max() * 8**0.5 <= 1


def test_names_what_must_not_decay():
    block = Mamba(8)
    marked = {name for name, p in block.named_parameters() if getattr(p, "_no_weight_decay", False)}
    assert marked == copy.deepcopy(block).no_weight_decay() == {"A_log", "D"}


def test_macs_are_the_closed_form():
    d, E, N, R = 32, 64, 16, 2
    with ops.plain(), declarations() as declared, FlopCounterMode(display=False) as counter:
        Mamba(d)(torch.randn(3, 10, d))
    per_token = 3 * d * E + 4 * E + (R + 2 * N) * E + R * E + E * (4 * N + 3)
    assert counter.get_total_flops() // 2 + sum(entry.macs for entry in declared) == 30 * per_token
