"""Options and output that several commands share."""

import codecs
import io
import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from suite.runs.request import OPTIONS, flag
from zoo.plugins import load_plugin


def request_option(name: str, unset: bool = False) -> tuple[Any, Any]:
    """An option of a run, as Typer takes it: its annotation and its default, or with `unset` no value."""
    option: Any = OPTIONS[name]
    described = Option(flag(name), help=option.help, metavar=option.metavar)
    return Annotated[option.kind | None, described], None if unset else option.default


if TYPE_CHECKING:
    Hrrp = str | None
    Pc = str | None
    Fuse = str | None
    SplitName = str | None
    Independent = bool
else:
    Hrrp, Pc, Fuse, SplitName, Independent = (
        request_option(name)[0] for name in ("hrrp", "pc", "fuse", "split", "independent")
    )
Device = Annotated[str, Option(help="auto (CUDA where there is one), cpu, cuda or cuda:N.")]
Results = Annotated[Path, Option(help="The folder of stored runs.", metavar="DIR")]
RunName = Annotated[str, Argument(help="A run's folder, or its id or the start of it.", metavar="RUN")]
Plugins = Annotated[
    list[Path] | None, Option("--plugin", help="A file that registers things.", metavar="FILE.py")
]
AsJson = Annotated[bool, Option("--json", help="Print JSON, and nothing else, on standard output.")]
By = Annotated[
    list[str] | None,
    Option(help="Break accuracy down by this meta column, or aspect_deg. May be repeated.", metavar="COLUMN"),
]
Optimize = Annotated[bool, Option("--optimize", help="Also measure the latency through zoo.optimize.")]
Ray = Annotated[str | None, Option(help="Train on Ray: local, auto or HOST:PORT.", metavar="ADDRESS")]
TensorBoard = Annotated[Path | None, Option(help="Write training curves into this folder.", metavar="DIR")]
Overwrite = Annotated[bool, Option("--force", help="Replace the output if it exists.")]


@contextmanager
def working(plugins: list[Path] | None) -> Iterator[None]:
    """Load plugins, and keep what they or a library print out of standard output."""
    with redirect_stdout(sys.stderr):
        for file in plugins or ():
            load_plugin(file)
        yield


def escape_what_cannot_be_printed() -> None:
    """On a terminal that is not UTF-8. The escapes are JSON's, so that --json stays whole."""

    def escape(error: Any) -> tuple[str, int]:
        return json.dumps(error.object[error.start : error.end])[1:-1], error.end

    codecs.register_error("json-escape", escape)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="json-escape")


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2, ensure_ascii=False))
