"""Template matching: the nearest neighbour (Cover and Hart 1967) by cosine similarity.

Chosen here: every training profile is a template, none is shifted into alignment, and a class's confidence
falls as a power of the cosine distance to its nearest template.

Cover and Hart, "Nearest Neighbor Pattern Classification", IEEE Transactions on Information Theory 13(1),
    1967.
"""

import torch
import torch.nn.functional as F
from sklearn.preprocessing import normalize
from torch import Tensor

from zoo.hrrp.classical import ABSENT, Classical

CHUNK = 8_192  # templates compared at a time, which bounds the memory of a batch
CALIBRATION_SAMPLES = 512


class Template(Classical):
    """Until it is fitted, it holds one blank template a class."""

    templates: Tensor
    labels: Tensor

    def __init__(self, channels: int, length: int, num_classes: int = 2) -> None:
        super().__init__(num_classes)
        self.register_buffer("templates", torch.zeros(num_classes, channels * length))
        self.register_buffer("labels", torch.arange(num_classes))

    def fit(self, profiles: Tensor, labels: Tensor) -> None:
        """Keep scaled `profiles` (N, C, L) with their `labels` (N,) as the templates."""
        self._check_labels(labels)
        self._store(templates=normalize(profiles.flatten(1).numpy()), labels=labels.clone())
        # Leave one out, among the samples that are not alone in their class.
        held = (labels.bincount()[labels] > 1).nonzero()[:, 0]
        held = held[:: len(held) // CALIBRATION_SAMPLES + 1]
        own = held.to(self.labels.device)
        self._calibrate(self.scores(self.templates[own], without=own).float().cpu(), labels[held])

    def scores(self, rows: Tensor, without: Tensor | None = None) -> Tensor:
        """−log of the cosine distance to each class. `without` gives each row a template to skip."""
        rows = F.normalize(rows, dim=1)
        nearest = rows.new_full((rows.shape[0], self.out_dim), -2.0)
        for start in range(0, self.labels.shape[0], CHUNK):
            cosines = F.linear(rows, self.templates[start : start + CHUNK]).to(rows.dtype)
            if without is not None:
                index = start + torch.arange(cosines.shape[1], device=rows.device)
                cosines = cosines.masked_fill(index == without[:, None], -2.0)
            classes = self.labels[start : start + CHUNK].expand_as(cosines)
            nearest = nearest.scatter_reduce(1, classes, cosines, "amax")
        # The offset keeps rounding from taking a distance to zero or below.
        return torch.where(nearest > -2, -((1 - nearest).abs() + 1e-6).log(), ABSENT)
