"""What a training protocol is, and the built-in ones."""

from collections.abc import Callable
from dataclasses import replace
from typing import Annotated, Any, Literal

from pydantic import (
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    ValidationError,
)
from pydantic.dataclasses import dataclass

from suite.data.augment import Batch, joint, zoom_and_shift
from suite.data.draws import Draws
from suite.data.new_views import new_views
from zoo.errors import ZooError, require
from zoo.specs import Spec, resolve

BatchSize = Annotated[int, Field(ge=2)]  # batch norm needs two
_LATER_DEFAULTS = [("precision", "fp32"), ("label_smoothing", 0.0)]
_SHORT = {"float32": "fp32", "bfloat16": "bf16"}
Precision = Annotated[
    Literal["fp32", "bf16"], BeforeValidator(lambda name: _SHORT.get(word := str(name).strip().lower(), word))
]


@dataclass(frozen=True, kw_only=True, config=ConfigDict(extra="forbid"))
class Protocol:
    """How a model is trained. A registered protocol is a function that returns one."""

    epochs: PositiveInt = 40
    batch_size: BatchSize = 32
    optimizer: Literal["adamw", "adam"] = "adamw"
    lr: PositiveFloat = 1e-3
    hrrp_lr: PositiveFloat | None = None  # for that encoder, in place of `lr`
    pc_lr: PositiveFloat | None = None
    weight_decay: NonNegativeFloat = 0.01
    schedule: Literal["one-cycle", "cosine", "constant"] = "one-cycle"
    patience: PositiveInt | None = None  # stop after this many epochs with no lower validation loss
    augment: Callable[[Batch, Draws], Batch] | None = joint
    fixed_copies: bool = False  # each epoch holds the same 16 copies of every sample, not one fresh one
    epoch_cap: PositiveInt | None = None  # samples an epoch: this, or an eighth of the data if that is more
    label_smoothing: Annotated[float, Field(ge=0, lt=1)] = 0.0
    precision: Precision = "fp32"  # of the training passes; weights and scoring are float32

    def describe(self) -> dict[str, Any]:
        """The settings as plain data. Those that run format 1 began without are left out at their defaults,
        which keeps the ids of stored runs."""
        name = getattr(self.augment, "__qualname__", type(self.augment).__name__)
        settings = vars(self) | {"augment": self.augment and name}
        return {key: value for key, value in settings.items() if (key, value) not in _LATER_DEFAULTS}


def quick(epochs: PositiveInt = 40, lr: PositiveFloat = 1e-3, batch_size: BatchSize = 32) -> Protocol:
    return Protocol(epochs=epochs, lr=lr, batch_size=batch_size, epoch_cap=2048)


def point_hrrp(epochs: PositiveInt = 200, patience: PositiveInt = 20, batch_size: BatchSize = 32) -> Protocol:
    """Section 2.5 of Point-HRRP-Net, which sets no limit on epochs."""
    return Protocol(
        epochs=epochs,
        batch_size=batch_size,
        optimizer="adam",
        lr=1e-4,
        hrrp_lr=3e-4,
        pc_lr=5e-4,
        weight_decay=1e-5,
        schedule="constant",
        patience=patience,
        fixed_copies=True,
    )


def msdp(epochs: PositiveInt = 100, lr: PositiveFloat = 5e-4, batch_size: BatchSize = 64) -> Protocol:
    """Section 4.1 of MSDP-Net, with the weight decay and augmentation of its code."""
    return Protocol(
        epochs=epochs,
        batch_size=batch_size,
        lr=lr,
        weight_decay=0.005,
        schedule="cosine",
        augment=zoom_and_shift,
    )


def robust(epochs: PositiveInt = 100, lr: PositiveFloat = 3e-3, batch_size: BatchSize = 32) -> Protocol:
    return Protocol(
        epochs=epochs,
        batch_size=batch_size,
        lr=lr,
        weight_decay=0.05,
        label_smoothing=0.1,
        augment=new_views,
        epoch_cap=2048,
    )


def resolve_protocol(text: str, **changes: Any) -> tuple[Spec, Protocol, dict[str, Any]]:
    """A protocol's spec, its settings with `changes` applied, and what differs from its defaults."""
    spec = resolve("protocol", text)
    protocol, overrides = spec.build(), dict(spec.options)
    require(isinstance(protocol, Protocol), f"The {spec.entry} must return a suite.Protocol.")
    for name, value in changes.items():
        try:
            changed = replace(protocol, **{name: value})
        except ValidationError as error:
            raise ZooError(f"Bad {name} '{value}'. {error.errors()[0]['msg']}.") from None
        if changed != protocol:
            require(name not in overrides, f"'{name}' is set twice, in '{text}' and by its own option.")
            protocol, overrides[name] = changed, getattr(changed, name)
    return spec, protocol, overrides
