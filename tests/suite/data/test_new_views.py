import pytest
import torch
import torch.nn.functional as F
from torch.testing import assert_close

from suite.data.draws import Draws
from suite.data.new_views import new_views
from suite.data.rescan import rescan


def draws(count, first=0):
    return Draws(torch.arange(first, first + count), torch.arange(first, first + count) % 16)


def scanned_ball(count):
    """Beams spread evenly over the outline of a ball of radius 1/2."""
    torch.manual_seed(0)
    across = F.normalize(torch.randn(count, 256, 2), dim=2) * torch.rand(count, 256, 1).sqrt()
    return torch.cat([across, (1 - across.square().sum(2, keepdim=True)).clamp_min(0).sqrt()], 2) / 2


def test_a_rescanned_ball_is_the_half_that_faces_the_new_sensor():
    """It turns about the ball's centre, so a point on the surface has itself for its normal."""
    again = rescan(scanned_ball(64), draws(64))
    radius = again.norm(dim=2)
    on_surface = (radius - 0.5).abs() < 0.01
    assert on_surface.float().mean() > 0.4  # the others are on the face that closes it
    assert (radius > 0.55).float().mean() < 0.01  # a return may slide along its patch, off the curve
    assert (again[on_surface][:, 2] < -0.15).float().mean() < 0.05  # of a ball that was only turned, 35%


@pytest.mark.parametrize("sides", [(1, 1, 1), (1, 1, 0), (0, 0, 1), (0, 0, 0)])
@pytest.mark.parametrize("count", [1, 4, 300])
def test_awkward_clouds_stay_finite(sides, count):
    torch.manual_seed(0)
    points = (torch.rand(6, count, 3) - 0.5) * torch.tensor(sides)
    found = new_views({"points": points}, draws(6))["points"]
    assert found.shape == points.shape and found.isfinite().all()


def test_a_samples_view_does_not_depend_on_its_batch():
    batch = {"hrrp": torch.rand(12, 1, 64), "points": scanned_ball(12)}
    together = new_views(batch, draws(12))
    apart = new_views({key: x[7:] for key, x in batch.items()}, draws(5, first=7))
    assert_close(apart, {key: x[7:] for key, x in together.items()}, atol=1e-4, rtol=0)


def test_each_sensor_fails_a_tenth_of_the_time_and_never_both():
    torch.manual_seed(0)
    batch = {"hrrp": torch.rand(2000, 1, 8), "points": torch.rand(2000, 3, 3)}
    hrrp, points = (~x.flatten(1).any(1) for x in new_views(batch, draws(2000)).values())
    assert not (hrrp & points).any()
    assert [hrrp.float().mean(), points.float().mean()] == pytest.approx([0.1, 0.1], abs=0.025)
    assert new_views({"hrrp": batch["hrrp"]}, draws(2000))["hrrp"].flatten(1).any(1).all()
