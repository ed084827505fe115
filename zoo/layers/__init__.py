"""Blocks that several architectures share, and that plugins may use. Tokens are (B, T, C) throughout."""

from zoo.layers.attention import MultiHeadAttention, TransformerLayer
from zoo.layers.chain import Chain
from zoo.layers.conv import Conv1d, Depthwise
from zoo.layers.edge_conv import EdgeConv
from zoo.layers.grouping import OffsetLinear, PooledLayer
from zoo.layers.head import MLPHead
from zoo.layers.mamba import Mamba
from zoo.layers.pointwise import BatchNormAct, Dropout, Linear, SharedMLP
from zoo.layers.pooling import MaxPool, MeanPool
from zoo.layers.positions import Positions
from zoo.layers.readout import Readout
from zoo.layers.stem import Stem

__all__ = [
    "BatchNormAct",
    "Chain",
    "Conv1d",
    "Depthwise",
    "Dropout",
    "EdgeConv",
    "Linear",
    "MLPHead",
    "Mamba",
    "MaxPool",
    "MeanPool",
    "MultiHeadAttention",
    "OffsetLinear",
    "PooledLayer",
    "Positions",
    "Readout",
    "SharedMLP",
    "Stem",
    "TransformerLayer",
]
