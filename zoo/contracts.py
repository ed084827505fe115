"""What each kind of component must be, and the optional hooks that it may have.

These are structural types: a component fits one by having its members, and need not inherit from it.
"""

from collections.abc import Callable, Iterable
from os import PathLike
from typing import Protocol, TypeGuard

from torch import Tensor, nn


class HrrpEncoder(Protocol):
    """An `nn.Module` of kind "hrrp". Its constructor may name `channels`, `length` and `num_classes`."""

    out_dim: int

    def forward(self, profiles: Tensor, /) -> Tensor:
        """(B, channels, length), scaled to [0, 1] -> (B, tokens, out_dim)."""


class PointEncoder(Protocol):
    """An `nn.Module` of kind "pc". Its constructor may name `num_points` and `num_classes`."""

    out_dim: int

    def forward(self, points: Tensor, /) -> Tensor:
        """(B, num_points, 3), in a centred cube of side 1 and in any order -> (B, tokens, out_dim)."""


class Fuser(Protocol):
    """An `nn.Module` of kind "fuse". Its constructor may name `dim` and `num_classes`."""

    out_dim: int

    def forward(self, hrrp: Tensor, points: Tensor, /) -> Tensor:
        """(B, T, dim) and (B, S, dim) -> (B, out_dim)."""


class InputStep(Protocol):
    """An `nn.Module` of kind "input". It takes the magnitudes of profiles, unless a hook says otherwise."""

    def forward(self, values: Tensor, /) -> Tensor:
        """(B, C, L) -> (B, any channels, any cells); or, for clouds, (B, N, 3) -> the same shape."""


class TemporalHead(Protocol):
    """An `nn.Module` of kind "temporal". Its constructor may name `dim` and `frames`."""

    out_dim: int

    def forward(self, features: Tensor, /) -> Tensor:
        """(B, frames, dim), oldest first -> (B, out_dim)."""


class AspectModule(Protocol):
    """An `nn.Module` of kind "aspect". One follows each encoder. Its constructor may name `dim`."""

    def forward(self, tokens: Tensor, degrees: Tensor, /) -> Tensor:
        """(B, T, dim) and (B,) -> (B, T, dim)."""


class Loss(Protocol):
    """An `nn.Module` of kind "loss". Its constructor may name `num_classes`, `dim` (of the features),
    `counts` (a tensor of each class's training samples) and `smoothing` (the protocol's)."""

    def forward(self, logits: Tensor, label: Tensor, /) -> Tensor:
        """One number. If it has a third argument, `features`, that gets what the last linear layer took."""


class Factory[Made](Protocol):
    """Kind "data" makes a `suite.Dataset`, "protocol" a `suite.Protocol` and "task" a `suite.Task`. Kind
    "split" is given `dataset`, and makes each row's side. Other arguments are options."""

    def __call__(self) -> Made: ...


class OwnHead(Protocol):
    """On an encoder. Without it, an encoder that runs alone gets `zoo.layers.Readout`."""

    def head(self, num_classes: int, /) -> nn.Module:
        """A new module that maps (B, tokens, out_dim) to (B, num_classes)."""


class Pretrained(Protocol):
    """On an encoder's class: a safetensors file of its `state_dict()`, for `--init pretrained`."""

    pretrained_weights: str | PathLike[str]


class OwnLoss(Protocol):
    """On an encoder or a fuser."""

    def aux_loss(self) -> Tensor | float:
        """One number from the last forward pass, which training adds to its loss."""


class OwnLabelledLoss(Protocol):
    """As `OwnLoss`, for a loss that needs the batch's classes."""

    def aux_loss(self, label: Tensor) -> Tensor | float: ...


class Classical(Protocol):
    """On an HRRP encoder that has no epochs. Unless it has a head, its tokens' mean is the logits."""

    def fit(self, profiles: Tensor, labels: Tensor, /) -> object:
        """Learn from all scaled training profiles at once, and keep the outcome in buffers."""


class GivesLogits(Protocol):
    """True on a fuser whose output is the logits, so that no head follows."""

    gives_logits: bool


class TakesOneAlone(Protocol):
    """True on a fuser that takes None for either input, so that the model answers when a sensor fails."""

    takes_one_alone: bool


class ExemptFromDecay(Protocol):
    """On any module."""

    def no_weight_decay(self) -> Iterable[str]:
        """The names of its parameters that are not decayed."""


class Scales(Protocol):
    """True on an input step whose output is ready for an encoder, so that no min-max scaling follows."""

    scales: bool


class TakesClouds(Protocol):
    """True on an input step for clouds."""

    takes_clouds: bool


class TakesPhase(Protocol):
    """True on an input step that takes real and imaginary parts, as (B, C, L, 2). It runs first."""

    takes_phase: bool


class TakesAmplitudes(Protocol):
    """True on an input step for which data in dB must be made linear, and that takes no negative values."""

    takes_amplitudes: bool


class TakesSigned(Protocol):
    """True on such a step if it does take negative values."""

    takes_signed: bool


class Adapts(Protocol):
    """On an input step."""

    def adapt(self, values: Tensor, /) -> None:
        """Take statistics from up to 4,096 training samples before training, and keep them in buffers."""


class WeighsClasses(Protocol):
    """True on a loss that counts every class alike, so that the validation loss does too."""

    weighs_classes: bool


class TakesCosines(Protocol):
    """On a loss: the last layer then gives this many times the cosine to each class's weights."""

    cosine_scale: float


CONTRACTS: dict[str, type] = {"hrrp": HrrpEncoder, "pc": PointEncoder, "fuse": Fuser}
CONTRACTS |= {"input": InputStep, "temporal": TemporalHead, "aspect": AspectModule, "loss": Loss}
# By member name: its protocol, and the kinds on which it has an effect.
HOOKS: dict[str, tuple[type, tuple[str, ...]]] = {
    "head": (OwnHead, ("hrrp", "pc")),
    "pretrained_weights": (Pretrained, ("hrrp", "pc")),
    "aux_loss": (OwnLoss, ("hrrp", "pc", "fuse")),
    "fit": (Classical, ("hrrp",)),
    "gives_logits": (GivesLogits, ("fuse",)),
    "takes_one_alone": (TakesOneAlone, ("fuse",)),
    "no_weight_decay": (ExemptFromDecay, ("hrrp", "pc", "fuse", "temporal", "aspect", "loss")),
    "scales": (Scales, ("input",)),
    "takes_clouds": (TakesClouds, ("input",)),
    "takes_phase": (TakesPhase, ("input",)),
    "takes_amplitudes": (TakesAmplitudes, ("input",)),
    "takes_signed": (TakesSigned, ("input",)),
    "adapt": (Adapts, ("input",)),
    "weighs_classes": (WeighsClasses, ("loss",)),
    "cosine_scale": (TakesCosines, ("loss",)),
}
_MEMBER: dict[object, str] = {hook: name for name, (hook, _) in HOOKS.items()}


def has_hook[Hook](part: object, hook: Callable[..., Hook]) -> TypeGuard[Hook]:
    """A flag that is False is no hook, and nor is a layer that happens to have a hook's name."""
    member = getattr(part, _MEMBER[hook], None)
    return not isinstance(member, nn.Module) and bool(member)
