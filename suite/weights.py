"""Tensors as safetensors bytes, the only form in which they are stored."""

from collections.abc import Mapping

import torch
from safetensors.torch import save
from torch import Tensor


def pack(tensors: Mapping[str, Tensor]) -> bytes:
    """Packs copies, since safetensors refuses tensors that share memory, as tied weights do."""
    compact = torch.contiguous_format
    return save({key: x.detach().to("cpu", memory_format=compact, copy=True) for key, x in tensors.items()})
