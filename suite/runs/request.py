"""One run as a user asks for it.

Each option is declared here alone. The command, `suite.bench`, suite files, a run's id and the command that
reproduces a row all follow from these fields.
"""

import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from zoo.errors import require

if TYPE_CHECKING:
    from suite.data.loading import DataSource

MAX_SEEDS = 1000
# "part" and "source" are looked up by the planner. A "protocol" option replaces the field of `Protocol` that
# has its name. A "setting" goes into the run's id and onto a board of its own, once it leaves its default.
Role = Literal["part", "source", "protocol", "setting"]


class Option(NamedTuple):
    role: Role
    kind: type  # as typed on the command line or in a suite file. A whole number is 1 or more
    default: Any
    help: str
    metavar: str | None = None


def _option(*described: Any) -> Any:
    option = Option(*described)
    return field(default=option.default, metadata={"option": option})


@dataclass(frozen=True)
class Request:
    hrrp: str | None = _option("part", str, None, "HRRP encoder, as name or name:key=value.", "SPEC")
    pc: str | None = _option("part", str, None, "Point-cloud encoder.", "SPEC")
    fuse: str | None = _option("part", str, None, "Fuser, when there are two encoders.", "SPEC")
    data: "DataSource" = _option("source", str, "pec3", "A dataset's name, or a path to your data.")  # noqa: RUF009
    split: str | None = _option(
        "source", str, None, "As in angle:9, random or given. The default suits the data."
    )
    protocol: str = _option("source", str, "quick", "How to train: see `zoo list protocol`.", "SPEC")
    epochs: int | None = _option("protocol", int, None, "In place of the protocol's number.")
    shots: int | None = _option("setting", int, None, "Train on this many samples a class.")
    precision: str | None = _option("protocol", str, None, "fp32, or bf16 to train in mixed precision.")
    independent: bool = _option(
        "setting", bool, False, "Take the rows as independent, whatever the leak guard finds."
    )
    seed: int = 0

    def chosen(self, role: Role) -> dict[str, Any]:
        """The options of a role that differ from their defaults."""
        values = {name: getattr(self, name) for name, option in OPTIONS.items() if option.role == role}
        return {name: value for name, value in values.items() if value not in (None, OPTIONS[name].default)}

    def check(self) -> None:
        for name, option in OPTIONS.items():
            value = getattr(self, name)
            fine = option.kind is not int or value is None or (isinstance(value, int) and value >= 1)
            require(fine, f"{flag(name)} must be 1 or more, not {value}.")


OPTIONS: dict[str, Option] = {each.name: each.metadata["option"] for each in fields(Request) if each.metadata}
# Those that can replace a whole suite's own.
OVERRIDES = [name for name, option in OPTIONS.items() if option.role != "part"]


def flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def spelled_out[Function: Callable[..., Any]](
    names: Iterable[str], described: Callable[[str], tuple[Any, Any]] | None = None
) -> Callable[[Function], Function]:
    """Show a function's `**options` as these keywords, with the type and default of `described(name)`."""

    def decorate(function: Any) -> Any:
        signature = inspect.signature(function)
        own = [p for p in signature.parameters.values() if p.kind != p.VAR_KEYWORD]
        added = []
        for name in (name for name in names if name not in signature.parameters):
            kind, default = (
                described(name) if described else (Request.__annotations__[name], OPTIONS[name].default)
            )
            added.append(
                inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=kind)
            )
        parameters = sorted([*added, *own], key=lambda parameter: parameter.kind)
        function.__signature__ = signature.replace(parameters=parameters)
        function.__annotations__ = {p.name: p.annotation for p in parameters}
        return function

    return decorate


def seed_range(seeds: int) -> range:
    require(
        isinstance(seeds, int) and 1 <= seeds <= MAX_SEEDS,
        f"--seeds is a count from 1 to {MAX_SEEDS}, not {seeds}.",
    )
    return range(seeds)
