"""The heavy operations, one signature each. An op picks its Numba, Triton or plain-torch kernel itself."""

from zoo.ops.arithmetic import declare_macs
from zoo.ops.attention import attention
from zoo.ops.batch_norm import batch_norm_act
from zoo.ops.dispatch import plain
from zoo.ops.linear import linear
from zoo.ops.neighbour_max import neighbour_max
from zoo.ops.neighbours import gather, knn
from zoo.ops.scan import selective_scan

__all__ = [
    "attention",
    "batch_norm_act",
    "declare_macs",
    "gather",
    "knn",
    "linear",
    "neighbour_max",
    "plain",
    "selective_scan",
]
