"""Liu et al., "Efficient Low-rank Multimodal Fusion with Modality-Specific Factors", ACL 2018."""

from pydantic import PositiveInt
from torch import Tensor, nn

import zoo


@zoo.register("fuse", "low-rank", paper="Liu et al. 2018")
class LowRankFusion(nn.Module):
    """A low-rank map of the outer product of the pooled features

    The outer product of [hrrp, 1] and [points, 1] is never formed: each factor's bias stands for the 1.
    """

    def __init__(self, dim: int = 64, rank: PositiveInt = 4) -> None:
        super().__init__()
        self.out_dim = dim
        self.hrrp_factors, self.point_factors = nn.Linear(dim, rank * dim), nn.Linear(dim, rank * dim)

    def forward(self, hrrp: Tensor, points: Tensor) -> Tensor:
        terms = self.hrrp_factors(hrrp.mean(1)) * self.point_factors(points.mean(1))
        return terms.unflatten(1, (-1, self.out_dim)).sum(1)
