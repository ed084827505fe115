from torch import Tensor, nn

from zoo.ops.batch_norm import batch_norm_act
from zoo.ops.neighbours import gather


def neighbour_max(
    source: Tensor, centre: Tensor, neighbours: Tensor, norm: nn.BatchNorm1d, slope: float
) -> Tensor:
    """max over k of LeakyReLU(norm(source[neighbours] + centre)): (B, N, C), (B, M, C), (B, M, k) -> (B, M, C)."""
    return batch_norm_act(gather(source, neighbours) + centre[:, :, None], norm, slope).amax(2)
