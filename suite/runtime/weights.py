"""Tensors as safetensors bytes, the only form in which they are stored."""

from collections.abc import Mapping

import torch
from safetensors.torch import load, save
from torch import Tensor

from zoo.errors import ZooError

_IN_PARTS = ":real+imag"  # ends the key of a complex type that safetensors lacks


def pack(tensors: Mapping[str, Tensor]) -> bytes:
    """Packs copies, since safetensors refuses tensors that share memory, as tied weights do."""
    copies = {}
    for key, x in tensors.items():
        if not isinstance(x, Tensor) or x.layout != torch.strided:
            raise ZooError(
                f"'{key}' cannot be stored, since it is not a dense tensor. Keep it as one, or register it "
                "with persistent=False if the constructor makes it."
            )
        x = x.detach().to("cpu", memory_format=torch.contiguous_format, copy=True).resolve_conj()
        in_parts = x.is_complex() and x.dtype != torch.complex64
        copies[key + _IN_PARTS * in_parts] = torch.view_as_real(x) if in_parts else x
    return save(copies)


def unpack(packed: bytes) -> dict[str, Tensor]:
    return {
        key.removesuffix(_IN_PARTS): torch.view_as_complex(x) if key.endswith(_IN_PARTS) else x
        for key, x in load(packed).items()
    }
