import torch.nn.functional as F
from torch import Tensor, nn


def batch_norm_act(x: Tensor, norm: nn.BatchNorm1d, slope: float) -> Tensor:
    return F.leaky_relu(nn.BatchNorm1d.forward(norm, x.flatten(0, -2)), slope).view(x.shape)
