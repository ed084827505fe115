"""What tuning searches: a space as text, as in "lr=1e-4..1e-2,hrrp.width=16+32+64"."""

import math
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from pydantic_core import from_json

from suite.runs.request import Request
from suite.train.protocols import Protocol
from zoo.errors import require, unknown
from zoo.specs import Spec, format_spec, parse_spec

SEARCHED = ("hrrp", "pc", "fuse", "temporal", "aspect", "loss")
_OF_THE_TEST = ("temporal.frames", "aspect.error")
_WIDE = 20  # a range whose ends are this many times apart is searched in its logarithm


class Range(NamedTuple):
    low: float
    high: float

    @property
    def is_wide(self) -> bool:
        return self.low > 0 and self.high >= _WIDE * self.low


def values_of(text: str) -> Range | list[Any]:
    """LOW..HIGH, of whole numbers if both are written so; or choices joined by +."""
    if ".." not in text:
        return [_value(choice.strip()) for choice in re.split(r"(?<!\de)\+", text)]
    low, high = (_value(end.strip()) for end in text.split("..", 1))
    numbers = all(type(end) in (int, float) and math.isfinite(end) for end in (low, high))
    require(numbers and low < high, f"Write a range as LOW..HIGH with LOW below HIGH, not as '{text}'.")
    return Range(low, high)


def default_space(
    specs: Mapping[str, Spec], protocol_spec: Spec, protocol: Protocol | None
) -> dict[str, str]:
    """What the components register. A protocol that registers none has its rates, decay and batch
    searched."""
    space = _read(protocol_spec.entry.space) if protocol else {}
    if protocol and not space:
        rates = {"lr": protocol.lr} | {
            f"{kind}_lr": getattr(protocol, f"{kind}_lr") for kind in ("hrrp", "pc") if kind in specs
        }
        space = {key: f"{rate / 10:.2e}..{rate * 10:.2e}" for key, rate in rates.items() if rate}
        space |= {"weight_decay": "1e-5..0.3", "batch_size": "16+32+64"}
    for kind, spec in specs.items():
        space |= {f"{kind}.{key}": values for key, values in _read(spec.entry.space).items()}
    return space


def space_of(request: Request, default: dict[str, str]) -> dict[str, str]:
    """The request's own, or the default without the options that the request sets."""
    given = {*request.chosen("protocol"), *parse_spec(request.protocol)[1]}
    given |= {f"{kind}.{key}" for kind in SEARCHED for key in parse_spec(getattr(request, kind) or "")[1]}
    space = _read(request.search) if request.search else {k: v for k, v in default.items() if k not in given}
    require(
        space, "--trials has nothing to search in this model. Name something with --search, or leave it out."
    )
    for key in space:
        kind, dot, _ = key.partition(".")
        if dot and kind not in SEARCHED:
            raise unknown("part", kind, SEARCHED)
        require(not dot or getattr(request, kind), f"--search names {key}, but there is no --{kind}.")
        require(key not in given, f"'{key}' is both set and searched. Leave it out of one.")
        require(key not in _OF_THE_TEST, f"'{key}' changes the test, so it cannot be searched.")
    return dict(sorted(space.items()))


def with_settings(request: Request, settings: Mapping[str, Any]) -> Request:
    """The plain run of one trial."""
    changes: dict[str, Any] = {"trials": None, "search": None}
    for key, value in settings.items():
        kind, _, option = key.rpartition(".")
        name, typed = parse_spec(changes.get(kind := kind or "protocol") or getattr(request, kind))
        changes[kind] = format_spec(name, typed | {option: value})
    return replace(request, **changes)


def as_text(space: Mapping[str, str]) -> str:
    return ",".join(f"{key}={values}" for key, values in space.items())


def _read(text: str) -> dict[str, str]:
    return parse_spec(f":{text}")[1]


def _value(text: str) -> Any:
    with suppress(ValueError):
        return from_json(re.sub(r"^(-?)\.", r"\g<1>0.", text.lower()))
    return text
