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

MAX_SEEDS, MAX_TRIALS = 1000, 1000
# "part", "source" and "variant" are looked up by the planner, and a record has a key for each "variant". A
# "protocol" option replaces the field of `Protocol` that has its name. A "setting" goes into the run's id and
# onto a board of its own, once it leaves its default.
Role = Literal["part", "source", "variant", "protocol", "setting"]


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
        "source", str, None, "As in angle:9, kfold:5 or by:elevation=15. The default suits the data."
    )
    task: str | None = _option("variant", str, None, "As in open:unknown=A+B: see `zoo list task`.", "SPEC")
    temporal: str | None = _option("variant", str, None, "Join consecutive rows, as in gru:frames=6.", "SPEC")
    aspect: str | None = _option(
        "variant", str, None, "Give the model each sample's aspect: film or concat.", "SPEC"
    )
    input: str | None = _option("variant", str, None, "In place of min-max scaling, as in db+align.", "SPEC")
    loss: str | None = _option(
        "variant", str, None, "In place of cross-entropy: see `zoo list loss`.", "SPEC"
    )
    init: str | None = _option(
        "variant",
        str,
        None,
        "Start the encoders from pretrained, or from a stored run or pretraining.",
        "RUN",
    )
    freeze: bool = _option("variant", bool, False, "Train only what follows the encoders of --init.")
    protocol: str = _option("source", str, "quick", "How to train: see `zoo list protocol`.", "SPEC")
    epochs: int | None = _option("protocol", int, None, "In place of the protocol's number.")
    batch_size: int | None = _option("protocol", int, None, "Likewise.")
    lr: float | None = _option("protocol", float, None, "Likewise.")
    weight_decay: float | None = _option("protocol", float, None, "Likewise.")
    optimizer: str | None = _option("protocol", str, None, "adamw, adam or sgd.")
    schedule: str | None = _option("protocol", str, None, "one-cycle, cosine or constant.")
    augment: str | None = _option(
        "protocol", str, None, "none; effects, as in noise+shift; or as in no-shift."
    )
    snr: float | None = _option("protocol", float, None, "Train with noise at this SNR, in dB.")
    shots: int | None = _option(
        "setting", int, None, "Train on this many samples a class, and validate on no more."
    )
    precision: str | None = _option("protocol", str, None, "fp32, or bf16 to train in mixed precision.")
    trials: int | None = _option(
        "setting", int, None, "Try this many settings on validation data, and test the best."
    )
    search: str | None = _option(
        "variant", str, None, "What to try, as in lr=1e-4..1e-2,hrrp.width=16+32.", "SPACE"
    )
    independent: bool = _option(
        "setting", bool, False, "Take the rows as independent, whatever the leak guard finds."
    )
    seed: int = 0
    fold: int = 0

    def chosen(self, role: Role) -> dict[str, Any]:
        """The options of a role that differ from their defaults."""
        values = {name: getattr(self, name) for name, option in OPTIONS.items() if option.role == role}
        return {name: v for name, v in values.items() if v is not None and v != OPTIONS[name].default}

    def check(self) -> None:
        for name, option in OPTIONS.items():
            value = getattr(self, name)
            fine = option.kind is not int or value is None or (isinstance(value, int) and value >= 1)
            require(fine, f"{flag(name)} must be 1 or more, not {value}.")
        require((self.trials or 0) <= MAX_TRIALS, f"--trials is at most {MAX_TRIALS:,}, not {self.trials}.")
        require(self.trials or not self.search, "--search says what --trials tries: add --trials N.")
        require(
            self.init or not self.freeze,
            "--freeze keeps the weights of --init: add --init pretrained, or --init RUN.",
        )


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
