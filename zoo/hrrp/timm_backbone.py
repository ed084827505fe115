"""Any backbone of timm (Wightman 2019) on an image of the profile.

The image is a Gramian angular summation field (Wang and Oates 2015) or a spectrogram, with one plane for each
channel. Chosen here: the image's size and scaling, and a LayerNorm and the zoo's read-out in place of
each backbone's own classifier.

Wightman, "PyTorch Image Models", github.com/huggingface/pytorch-image-models, 2019.
"""

import math
from difflib import get_close_matches
from typing import Annotated, Any, Literal

import timm
import torch
import torch.nn.functional as F
from pydantic import Field
from torch import Tensor, nn

from zoo.errors import ZooError, require
from zoo.layers.readout import Readout
from zoo.layers.windows import Windows

DEFAULT_SIZE = 128


class TimmBackbone(nn.Module):
    """Tokens are the backbone's last feature map. `size` is 128, or the model's own where that is fixed."""

    def __init__(
        self,
        channels: int,
        length: int,
        model: str = "resnet18",
        image: Literal["gaf", "stft"] = "gaf",
        pretrained: bool = False,
        size: Annotated[int, Field(ge=8, le=1024)] | None = None,
    ) -> None:
        super().__init__()
        self.backbone, size = _create_backbone(model, pretrained, channels, size)
        self.image = AngularField(size) if image == "gaf" else Spectrogram(length, size)
        self.out_dim = self.backbone.num_features
        self.norm = nn.LayerNorm(self.out_dim)
        self.standardise = Standardise(channels, self.backbone.pretrained_cfg if pretrained else None)
        try:
            self._drop_unused_parameters(torch.zeros(1, channels, size, size))
        except Exception as error:
            raise ZooError(
                f"'{model}' gives no single feature map for a {size}×{size} image ({error}). "
                "Set another size, or choose another model."
            ) from error

    def forward(self, x: Tensor) -> Tensor:
        return self._encode(self.standardise(self.image(x)))

    def head(self, num_classes: int) -> nn.Module:
        return Readout(self.out_dim, num_classes)

    def _encode(self, image: Tensor) -> Tensor:
        if image.is_cpu:  # where every layer then keeps this order, and runs faster in it
            image = image.to(memory_format=torch.channels_last)
        features = self.backbone.forward_features(image)
        if features.dim() == 4 and getattr(self.backbone, "output_fmt", "NCHW") == "NCHW":
            features = features.permute(0, 2, 3, 1)
        return self.norm(features.flatten(1, -2))

    def _drop_unused_parameters(self, image: Tensor) -> None:
        """Without its classifier a model may still own the layers before it, which would never train."""
        parameters = {name: p for name, p in self.backbone.named_parameters() if p.requires_grad}
        with torch.enable_grad():
            output = self.eval()._encode(image).sum()
        gradients = torch.autograd.grad(output, list(parameters.values()), allow_unused=True)
        for name, gradient in zip(parameters, gradients, strict=True):
            if gradient is None:
                owner, _, attribute = name.rpartition(".")
                setattr(self.backbone.get_submodule(owner), attribute, None)
        self.train()


def _create_backbone(name: str, pretrained: bool, channels: int, size: int | None) -> tuple[Any, int]:
    if not timm.is_model(name):
        near = get_close_matches(name.lower(), timm.list_models(), n=1)
        hint = f" Did you mean '{near[0]}'?" if near else ""
        raise ZooError(f"timm has no model '{name}'.{hint} timm.list_models() gives the names.")
    try:
        config = timm.get_pretrained_cfg(name)
    except RuntimeError as error:
        raise ZooError(f"{error} timm.list_pretrained() gives the names with their tags.") from error
    require(
        not pretrained or (config and config.has_weights), f"timm has no pretrained weights for '{name}'."
    )
    own_size = config.input_size[-1] if config and config.fixed_input_size else None
    options: dict[str, Any] = {"img_size": size} if own_size and size else {}
    try:
        backbone = timm.create_model(name, pretrained, num_classes=0, in_chans=channels, **options)
    except Exception as error:
        fix = "Check the connection to huggingface.co, or set pretrained=false"
        raise ZooError(
            f"timm could not {'load' if pretrained else 'build'} '{name}' ({type(error).__name__}: {error}). "
            f"{fix if pretrained else 'Set another size, or choose another model'}."
        ) from error
    return backbone, size or own_size or DEFAULT_SIZE


class Standardise(nn.Module):
    """The mean and deviation that pretrained weights were trained with. They are stored with the weights."""

    mean: Tensor | None
    deviation: Tensor | None
    _place: Tensor

    def __init__(self, channels: int, config: dict[str, Any] | None) -> None:
        super().__init__()
        for name, key in (("mean", "mean"), ("deviation", "std")):
            colours = torch.tensor(config[key] if config else 0.0).float()
            # For another number of planes, timm sums or repeats the colours' weights.
            repeats = colours.mean() if channels == 1 else colours.repeat(channels)[:channels]
            self.register_buffer(name, repeats.view(-1, 1, 1) if config else None)
        self.register_buffer("_place", torch.empty(0), persistent=False)  # has the model's device and type

    def forward(self, image: Tensor) -> Tensor:
        return image if self.mean is None or self.deviation is None else (image - self.mean) / self.deviation

    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, *rest: Any) -> None:
        for name in ("mean", "deviation"):
            stored = state_dict.get(prefix + name)
            setattr(self, name, None if stored is None else stored.to(self._place).clone())


class AngularField(nn.Module):
    """cos(φᵢ + φⱼ) with cos φ the profile, averaged into `size` bins: (B, C, L) -> (B, C, size, size).

    It is scaled to [0, 1], so that empty cells give 0. On a background of −1, batch norm's running means
    trail the weights by many standard deviations, and validation sits at chance.
    """

    def __init__(self, size: int) -> None:
        super().__init__()
        self.size = size

    def forward(self, x: Tensor) -> Tensor:
        cos = F.adaptive_avg_pool1d(x, self.size)[..., None]
        sin = (1 - cos * cos).clamp(min=1e-12).sqrt()
        return (1 + cos * cos.transpose(2, 3) - sin * sin.transpose(2, 3)) / 2


class Spectrogram(nn.Module):
    """Log magnitudes of Hann windows along range: (B, C, L) -> (B, C, size frequencies, size places)."""

    basis: Tensor

    def __init__(self, length: int, size: int) -> None:
        super().__init__()
        self.size, self.windows = size, Windows(length, size, min_size=16)
        taper = torch.hann_window(self.windows.size)
        angle = torch.linspace(0, torch.pi, size)[:, None] * torch.arange(self.windows.size)
        # A product with the Fourier basis gives exactly `size` frequencies from a window of any length.
        basis = torch.cat([angle.cos(), angle.sin()]) * taper / taper.sum()
        self.register_buffer("basis", basis, persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        real, imag = F.linear(self.windows(x), self.basis).permute(0, 2, 3, 1).chunk(2, dim=2)
        magnitude = (real * real + imag * imag + 1e-12).sqrt()
        return F.interpolate(torch.log1p(100 * magnitude) / math.log1p(100), (self.size, self.size))
