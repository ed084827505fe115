"""What a training protocol is, and the built-in ones."""

from collections.abc import Callable
from dataclasses import fields, replace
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

from suite.data.augment import Batch, Strengths, joint, zoom_and_shift
from suite.data.draws import Draws
from suite.data.new_views import new_views
from zoo.errors import ZooError, require, unknown
from zoo.registry import lookup
from zoo.specs import Spec, format_spec, option_defaults, parse_spec, resolve, signature_of

BatchSize = Annotated[int, Field(ge=2)]  # batch norm needs two
_LATER_DEFAULTS = [("precision", "fp32"), ("label_smoothing", 0.0), ("snr", None)]
_SHORT = {"float32": "fp32", "bfloat16": "bf16"}
Precision = Annotated[
    Literal["fp32", "bf16"], BeforeValidator(lambda name: _SHORT.get(word := str(name).strip().lower(), word))
]


class SomeEffects:
    """`joint`, with all but some of its effects off. `text` lists those to keep, or with "no-" to drop."""

    def __init__(self, text: str) -> None:
        words = {word.strip() for word in text.split("+")}
        named = {word.removeprefix("no-") for word in words}
        for name in sorted(named - set(Strengths._fields)):
            raise unknown("augmentation", name, [*Strengths._fields, *_AUGMENTS])
        require(words == named or not words & named, "List the effects to keep, or those to drop, not both.")
        self.effects = tuple(effect for effect in Strengths._fields if (effect in named) == (words == named))
        self.__qualname__ = "+".join(sorted(words))

    def __call__(self, batch: Batch, draws: Draws) -> Batch:
        return joint(batch, draws, self.effects)


def _augment(given: Any) -> Any:
    if not isinstance(given, str):
        return given
    return _AUGMENTS[word] if (word := given.strip().lower()) in _AUGMENTS else SomeEffects(word)


_AUGMENTS = {"none": None} | {each.__name__: each for each in (joint, zoom_and_shift, new_views)}
_Lowered = BeforeValidator(lambda name: str(name).strip().lower())


@dataclass(frozen=True, kw_only=True, config=ConfigDict(extra="forbid", allow_inf_nan=False))
class Protocol:
    """How a model is trained. A registered protocol is a function that returns one."""

    epochs: PositiveInt = 40
    batch_size: BatchSize = 32
    optimizer: Annotated[Literal["adamw", "adam", "sgd"], _Lowered] = "adamw"
    lr: PositiveFloat = 1e-3
    hrrp_lr: PositiveFloat | None = None  # for that encoder, in place of `lr`
    pc_lr: PositiveFloat | None = None
    weight_decay: NonNegativeFloat = 0.01
    schedule: Annotated[Literal["one-cycle", "cosine", "constant"], _Lowered] = "one-cycle"
    patience: PositiveInt | None = None  # stop after this many epochs with no lower validation loss
    augment: Annotated[Callable[[Batch, Draws], Batch] | None, BeforeValidator(_augment)] = joint
    fixed_copies: bool = False  # each epoch holds the same 16 copies of every sample, not one fresh one
    epoch_cap: PositiveInt | None = None  # samples an epoch: this, or an eighth of the data if that is more
    label_smoothing: Annotated[float, Field(ge=0, lt=1)] = 0.0
    precision: Precision = "fp32"  # of the training passes; weights and scoring are float32
    snr: Annotated[float, Field(ge=-60, le=200)] | None = None  # in dB, of noise on training and validation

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
    """A protocol's spec, its settings with `changes` applied, and what differs from its defaults.

    A field of `Protocol` may be set in `text` too. It goes to the protocol's function if that names it.
    """
    require(isinstance(text, str), f"Give the protocol as a registered name, not as {type(text).__name__}.")
    name, typed = parse_spec(text)
    entry, settings = lookup("protocol", name), [field.name for field in fields(Protocol)]
    own = option_defaults(entry)
    takes_any = any(p.kind is p.VAR_KEYWORD for p in signature_of(entry.load()).parameters.values())
    for key in typed:
        again = str(changes.pop(key, typed[key]))
        require(again == typed[key], f"'{key}' is set twice, in '{text}' and by its own option.")
        if key not in own and not takes_any:
            if key not in settings:
                raise unknown(f"{name} option", key, {*own, *settings})
            changes[key] = None if typed[key].lower() == "none" else typed[key]
    handed = {key: changes.pop(key) for key in list(changes) if key in own and key != "epochs"}
    spec = resolve(
        "protocol", format_spec(name, {k: v for k, v in typed.items() if k not in changes}), **handed
    )
    protocol, overrides = spec.build(), dict(spec.options)
    require(isinstance(protocol, Protocol), f"The {spec.entry} must return a suite.Protocol.")
    for key, value in changes.items():
        try:
            changed = replace(protocol, **{key: value})
        except ValidationError as error:
            reason = error.errors()[0]["msg"].removeprefix("Value error, ").rstrip(".")
            raise ZooError(f"Bad {key} '{value}'. {reason}.") from None
        if changed.describe() != protocol.describe():
            protocol, now = changed, changed.describe().get(key, getattr(changed, key))
            overrides[key] = "none" if now is None else now
    return spec, protocol, overrides
