"""What turns a model's last tokens or features into logits."""

from collections.abc import Callable
from typing import Any

import torch.nn.functional as F
from torch import Tensor, nn

from zoo.contracts import Classical, GivesLogits, OwnHead, has_hook
from zoo.errors import require
from zoo.layers import MeanPool, Readout

HIDDEN = 64


def encoder_head(encoder: Any, num_classes: int) -> nn.Module:
    if has_hook(encoder, OwnHead):
        return encoder.head(num_classes)
    width = encoder.out_dim
    if has_hook(encoder, Classical):  # nothing would train a layer after it
        require(
            width == num_classes,
            f"A model with fit() gives the logits itself: its out_dim must be num_classes, not {width}.",
        )
        return MeanPool()
    return Readout(width, num_classes)


def fuser_head(fuser: Any, num_classes: int) -> nn.Module:
    width = fuser.out_dim
    if has_hook(fuser, GivesLogits):
        return nn.Identity()
    return nn.Sequential(nn.Linear(width, HIDDEN), nn.ReLU(), nn.Linear(HIDDEN, num_classes))


def last_layers(module: nn.Module, num_classes: int) -> list[nn.Module]:
    """The layers in `module` that hold a weight for each class, in the order in which they were made."""
    return [
        layer
        for layer in module.modules()
        if any(
            weight.dim() > 1 and num_classes in (weight.shape[:1] if name == "weight" else weight.shape)
            for name, weight in layer.named_parameters(recurse=False)
        )
    ]


class CosineLinear(nn.Module):
    """`scale` times the cosine between the features and each class's weights."""

    def __init__(self, weight: nn.Parameter, scale: float) -> None:
        super().__init__()
        self.weight, self.scale = weight, scale

    def forward(self, features: Tensor) -> Tensor:
        return self.scale * F.linear(F.normalize(features, dim=-1), F.normalize(self.weight, dim=1))


def ending_in_cosines(head: nn.Module, num_classes: int, scale: float | None) -> nn.Module:
    """With a `scale`, `head` with a `CosineLinear` in place of its last layer."""
    if scale is None:
        return head
    last: Any = next(reversed(last_layers(head, num_classes)), None)
    require(isinstance(last, nn.Linear), "A loss on cosines needs a model that ends in one linear layer.")
    cosines = CosineLinear(last.weight, scale)
    if last is head:
        return cosines
    name = next(name for name, layer in head.named_modules() if layer is last)
    head.set_submodule(name, cosines)
    return head


def for_other_classes(old: nn.Module, build: Callable[[int], nn.Module], num_classes: int) -> nn.Module:
    """`build(num_classes)`, with every tensor of `old` whose shape does not follow the number of classes."""
    new, larger = build(num_classes), build(num_classes + 1).state_dict()
    shared = {key for key, x in new.state_dict().items() if key in larger and x.shape == larger[key].shape}
    new.load_state_dict({key: x for key, x in old.state_dict().items() if key in shared}, strict=False)
    frozen = {key for key, weight in old.named_parameters() if not weight.requires_grad}
    for key, weight in new.named_parameters():
        weight.requires_grad_(weight.requires_grad and key not in frozen & shared)
    return new
