"""The heavy operations, one signature each. An op picks its Numba, Triton or plain-torch kernel itself."""

from zoo.ops.arithmetic import declare_macs
from zoo.ops.attention import attention, efficient_attention, linear_attention
from zoo.ops.batch_norm import batch_norm_act
from zoo.ops.dispatch import plain
from zoo.ops.linear import linear
from zoo.ops.neighbour_max import neighbour_max
from zoo.ops.neighbours import gather, knn
from zoo.ops.sampling import ball_query, farthest_points
from zoo.ops.scan import scan_backend, selective_scan

__all__ = [
    "attention",
    "ball_query",
    "batch_norm_act",
    "declare_macs",
    "efficient_attention",
    "farthest_points",
    "gather",
    "knn",
    "linear",
    "linear_attention",
    "neighbour_max",
    "plain",
    "scan_backend",
    "selective_scan",
]
