"""Pretraining rehearses what fine-tuning will ask: to tell new targets apart from a few views of each.

In every episode a ridge regression is fitted to the features of all views but one, and must name the target
of that one (after Bertinetto et al. 2019, "Meta-learning with differentiable closed-form solvers"). A
contrastive term also asks each view to find its pair (Chen et al. 2020, SimCLR).
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from suite.train.pretraining.batches import TARGETS, VIEWS
from zoo.layers import Readout
from zoo.model import Classifier

RIDGE, SHARPNESS = 0.5, 9.0
PAIR_WEIGHT, PAIR_TEMPERATURE = 0.3, 0.15


class Objective(nn.Module):
    def __init__(self, model: Classifier) -> None:
        super().__init__()
        self.hrrp, width = model.hrrp, 2 * model.hrrp.out_dim
        self.projection = nn.Sequential(
            nn.BatchNorm1d(width, affine=False), nn.Linear(width, 128), nn.ReLU(), nn.Linear(128, 64)
        )

    def forward(self, profiles: Tensor, simulated: int) -> tuple[Tensor, Tensor]:
        """The loss, and the share of views whose target was named in the first `simulated` episodes."""
        features, view = Readout.pooled(self.hrrp(profiles)), torch.arange(VIEWS, device=profiles.device)
        target = view // (VIEWS // TARGETS)
        answers = left_out_answers(features.unflatten(0, (-1, VIEWS))[:simulated], target).flatten(0, 1)
        target = target.repeat(simulated)
        unit = F.normalize(self.projection(features), dim=1).unflatten(0, (-1, VIEWS))
        likeness = (unit @ unit.mT / PAIR_TEMPERATURE).masked_fill(view[:, None] == view, -torch.inf)
        pairing = F.cross_entropy(likeness.flatten(0, 1), (view ^ 1).repeat(len(unit)))
        loss = F.cross_entropy(SHARPNESS * answers, target) + PAIR_WEIGHT * pairing
        return loss, (answers.argmax(1) == target).float().mean()


def left_out_answers(features: Tensor, label: Tensor) -> Tensor:
    """(episodes, views, width) -> each view's scores (episodes, views, classes) by a fit to the others."""
    centred = features - features.mean(1, keepdim=True)
    standard = centred * (centred.square().mean(1, keepdim=True) + 1e-3).rsqrt()
    kernel = standard @ standard.mT / standard.shape[2] + 1  # the 1 is an intercept
    inverse = torch.linalg.inv(kernel + RIDGE * torch.eye(len(label), device=label.device))
    wanted = F.one_hot(label).to(features.dtype)
    wanted = wanted - wanted.mean()
    return wanted - inverse @ wanted / inverse.diagonal(0, 1, 2)[..., None]
