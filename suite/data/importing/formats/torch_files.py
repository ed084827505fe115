"""PyTorch's .pt, read with `weights_only`."""

import pickle
import zipfile
from typing import Any

import torch

from suite.data.importing.formats.contents import Contents, Source, check_archive, flatten
from suite.data.limits import check_size
from zoo.errors import ZooError


def read_pt(source: Source) -> Contents:
    if zipfile.is_zipfile(path := source.path):
        check_archive(path)
    try:
        return Contents(flatten(_to_numpy(path, torch.load(path, map_location="cpu", weights_only=True))))
    except pickle.UnpicklingError:
        raise ZooError(
            f"{path} is empty, damaged or holds pickled Python objects, which could run code. "
            "Save only tensors, numbers and str, in dictionaries or lists."
        ) from None


def _to_numpy(path: str, value: Any) -> Any:
    if isinstance(value, torch.Tensor):
        check_size(path, value.numel() * value.element_size())
        return (value.float() if value.dtype == torch.bfloat16 else value).numpy(force=True)
    if isinstance(value, list | tuple):
        if len({inner.ndim for inner in value if isinstance(inner, torch.Tensor)}) < 2:
            return [_to_numpy(path, inner) for inner in value]
        value = dict(enumerate(value, 1))  # (x, y), not a series of profiles
    if isinstance(value, dict):
        return {key: _to_numpy(path, inner) for key, inner in value.items()}
    return value
