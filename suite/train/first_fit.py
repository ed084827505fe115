"""The head of a pretrained encoder starts from a ridge regression, and not from random weights.

With a few labels, a random head's gradients would undo what the encoder has learnt before the head caught up
(Kumar et al. 2022, "Fine-tuning can distort pretrained features").
"""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from zoo.layers import Readout

MOST_ROWS = 4_096
_RIDGE, _SHARPNESS = 0.3, 8.0
_LEAST_VARIANCE = 1e-3  # so that a feature that these few rows hardly move is not blown up
_HEAD_RATE = 0.1  # features this small, and weights this much larger, slow Adam's steps on the head alike


@torch.no_grad()
def fit_readout(head: Readout, pooled: Tensor, label: Tensor) -> None:
    """Fit `head` to pooled tokens (rows, features), and fix its norm."""
    norm: Any = head.norm
    mean, variance = pooled.mean(0), pooled.var(0, correction=0) + _LEAST_VARIANCE
    standard, width = ((pooled - mean) / variance.sqrt()).double(), pooled.shape[1]
    wanted = F.one_hot(label, len(head.linear.weight)).double()
    gram = standard.T @ standard + _RIDGE * width * torch.eye(width)
    weights = torch.cholesky_solve(standard.T @ wanted, torch.linalg.cholesky(gram))
    norm.running_mean.copy_(mean)
    norm.running_var.copy_(variance - norm.eps)
    norm.requires_grad_(False).weight.fill_(_HEAD_RATE)
    head.linear.weight.copy_(_SHARPNESS / _HEAD_RATE * weights.T)
    if (bias := getattr(head.linear, "bias", None)) is not None:  # a layer of cosines has none
        bias.copy_(_SHARPNESS * wanted.mean(0))
