"""How unlike every known class a sample is, and the threshold past which it is called unknown."""

from typing import Literal

import torch
from torch import Tensor, nn

Score = Literal["mahalanobis", "softmax", "energy"]


class Novelty(nn.Module):
    """The distance to the nearest class mean under a shared covariance (Lee et al. 2018), the doubt in the
    likeliest class (Hendrycks and Gimpel 2017), or the free energy of the logits (Liu et al. 2020)."""

    threshold: Tensor
    means: Tensor
    whitening: Tensor

    def __init__(self, score: Score, num_classes: int, dim: int) -> None:
        super().__init__()
        self.score = score
        self.register_buffer("threshold", torch.tensor(torch.inf))
        if score == "mahalanobis":
            self.register_buffer("means", torch.zeros(num_classes, dim))  # whitened
            self.register_buffer("whitening", torch.eye(dim))

    def learn_classes(self, features: Tensor, label: Tensor) -> None:
        """The covariance is shrunk (Ledoit and Wolf 2004), so that it holds with few samples too."""
        from sklearn.covariance import ledoit_wolf

        features = features.double()
        sums = features.new_zeros(self.means.shape).index_add_(0, label, features)
        means = sums / label.bincount(minlength=len(sums)).clamp_min(1)[:, None]
        covariance = ledoit_wolf((features - means[label]).numpy(), assume_centered=True)[0]
        variances, axes = torch.linalg.eigh(torch.from_numpy(covariance))
        whitening = axes / variances.clamp_min(1e-6 * float(features.var(0).mean()) + 1e-12).sqrt()
        self.whitening.copy_(whitening)
        self.means.copy_(means @ whitening)

    def forward(self, features: Tensor, logits: Tensor) -> Tensor:
        """(B,), higher for stranger samples."""
        if self.score == "mahalanobis":
            return ((features @ self.whitening)[:, None] - self.means).square().sum(2).amin(1).sqrt()
        if self.score == "energy":
            return -logits.logsumexp(1)
        # The log odds against the likeliest class, which rank as 1 - max p does but never round to a tie.
        best = logits.amax(1, keepdim=True)
        first = logits.argmax(1, keepdim=True) == torch.arange(logits.shape[1], device=logits.device)
        return (logits - best).masked_fill(first, -1e30).logsumexp(1)
