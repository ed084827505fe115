import torch
import zoo_low_rank

import suite


def test_passes_every_check():
    results = suite.check_plugin("low-rank", "fuse")
    assert results
    assert [result["message"] for result in results if not result["passed"]] == []


def test_equals_a_full_tensor_on_the_outer_product():
    torch.manual_seed(0)
    fuser = zoo_low_rank.LowRankFusion(dim=5, rank=3)
    hrrp, points = torch.randn(2, 7, 5), torch.randn(2, 4, 5)
    factors = (fuser.hrrp_factors, fuser.point_factors)
    a, b = (torch.cat([f.weight, f.bias[:, None]], 1).view(3, 5, 6) for f in factors)
    x, y = (torch.cat([tokens.mean(1), torch.ones(2, 1)], 1) for tokens in (hrrp, points))
    tensor, outer = torch.einsum("roi,roj->oij", a, b), x[:, :, None] * y[:, None]
    torch.testing.assert_close(fuser(hrrp, points), torch.einsum("oij,bij->bo", tensor, outer))
