"""The heavy operations, one signature each. An op picks its Numba, Triton or plain-torch kernel itself."""

from zoo.ops.activation import activate
from zoo.ops.arithmetic import accounted_for, declare_macs
from zoo.ops.attention import attention, efficient_attention, linear_attention
from zoo.ops.batch_norm import batch_norm_act
from zoo.ops.cell_norm import cell_norm
from zoo.ops.conv import conv1d, depthwise
from zoo.ops.dispatch import plain
from zoo.ops.dropout import dropout
from zoo.ops.layer_norm import add_norm
from zoo.ops.linear import linear
from zoo.ops.neighbour_max import linear_max, neighbour_max
from zoo.ops.neighbours import edges, gather, group_max, knn, weighted_sum
from zoo.ops.recurrence import recurrence
from zoo.ops.sampling import ball_query, farthest_points
from zoo.ops.scan import scan_backend, selective_scan
from zoo.ops.spectra import filter_evenly, filter_magnitudes

__all__ = [
    "accounted_for",
    "activate",
    "add_norm",
    "attention",
    "ball_query",
    "batch_norm_act",
    "cell_norm",
    "conv1d",
    "declare_macs",
    "depthwise",
    "dropout",
    "edges",
    "efficient_attention",
    "farthest_points",
    "filter_evenly",
    "filter_magnitudes",
    "gather",
    "group_max",
    "knn",
    "linear",
    "linear_attention",
    "linear_max",
    "neighbour_max",
    "plain",
    "recurrence",
    "scan_backend",
    "selective_scan",
    "weighted_sum",
]
