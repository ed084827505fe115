import torch
import torch.nn.functional as F
from torch.testing import assert_close

import zoo
from zoo.layers.surface import patches


def test_patches_agree_with_an_eigensolver():
    torch.manual_seed(0)
    points = (
        torch.randn(20, 10, 3).double()
        * torch.tensor([1, 0.7, 0.03])
        @ torch.linalg.qr(torch.randn(20, 3, 3).double())[0]
    )
    across, area, _ = patches(points, points[:, :1])
    centred = points - points.mean(1, keepdim=True)
    values, vectors = torch.linalg.eigh(centred.mT @ centred / 10)
    assert_close(across[:, 0], vectors[:, :, :1] @ vectors[:, :, :1].mT, atol=1e-3, rtol=0)
    assert_close(area[:, 0], values.sum(1))


def test_pairs_on_a_sphere_have_the_angles_of_a_chord():
    """A chord of length l meets both normals at a cosine of l/2, and they meet at one of 1 - l²/2."""
    torch.manual_seed(0)
    pairs = zoo.create("pc", "pair-net").describe_pairs(F.normalize(torch.randn(1, 20_000, 3), dim=2))
    half, first, second, _, alike = pairs.unbind(3)[:5]
    assert_close([first, second, alike], [half, half, (1 - 2 * half**2) ** 2], atol=0.05, rtol=0)


@torch.no_grad()
def test_no_rotation_shift_or_scale_changes_the_logits():
    torch.manual_seed(0)
    model, points = zoo.create_model(pc="pair-net", num_classes=3).double(), torch.rand(4, 100, 3).double()
    moved = 7 * points @ torch.linalg.qr(torch.randn(3, 3).double())[0] + 3
    assert_close(model(points=moved), model(points=points), atol=1e-3, rtol=0)
