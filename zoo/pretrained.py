"""Weights that come with an encoder."""

from pathlib import Path

from safetensors import SafetensorError
from safetensors.torch import load
from torch import nn

from zoo.contracts import Pretrained, has_hook
from zoo.errors import ZooError, first_line


def weights_file(encoder: object) -> Path | None:
    """Of an encoder, or of its class."""
    return Path(encoder.pretrained_weights) if has_hook(encoder, Pretrained) else None


def none_come_with(*encoders: object) -> ZooError:
    return ZooError(
        f"No pretrained weights come with {' or '.join(repr(str(each)) for each in encoders)}. 'hrrp-base' "
        "has some, `zoo pretrain` makes them for any HRRP encoder, and timm's load as timm:pretrained=true."
    )


def load_pretrained(encoder: nn.Module) -> bytes:
    """Give `encoder` its weights, and return their file's content."""
    path = weights_file(encoder)
    if path is None:
        raise none_come_with(type(encoder).__name__)
    try:
        encoder.load_state_dict(load(content := path.read_bytes()))
    except (OSError, SafetensorError, RuntimeError) as error:
        raise ZooError(f"The pretrained weights {path} cannot be loaded: {first_line(error)}") from None
    return content
