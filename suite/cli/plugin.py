"""`zoo plugin new` and `zoo plugin check`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

import suite
from suite.cli.common import AsJson, Plugins, print_json, working
from suite.plugin.scaffold import new_plugin
from suite.report.terminal import printable
from zoo.errors import require
from zoo.registry import KINDS, entries

_KINDS = f"One of {', '.join(KINDS)}."


def new(
    name: Annotated[str, Argument(help="The name to register, and the folder to write.")],
    kind: Annotated[str, Option(help=_KINDS)] = "hrrp",
) -> None:
    """Write an installable plugin package, with a test."""
    folder = new_plugin(name, kind.lower())
    print(f"Wrote {folder}. Next:\n  pip install -e ./{folder}\n  zoo plugin check {name}")


def check(
    name: Annotated[
        str, Argument(help="A registered name, with options if you like, or a plugin's FILE.py.")
    ],
    kind: Annotated[str | None, Option(help=f"{_KINDS} Needed only if two kinds share the name.")] = None,
    plugin: Plugins = None,
    as_json: AsJson = False,
) -> None:
    """Test that a component will be trained, stored and counted rightly."""
    file = Path(name) if name.endswith(".py") else None
    with working([*(plugin or ()), *filter(None, [file])]):
        subjects = [(name, kind)]
        if file:
            subjects = [
                (e.name, e.kind) for each in KINDS for e in entries(each) if file.resolve() in e.files[:1]
            ]
            require(subjects, f"{file} registers nothing. Decorate a class with @zoo.register(kind, name).")
        results = [
            {"name": spec} | result for spec, of in subjects for result in suite.check_plugin(spec, of)
        ]
    if as_json:
        print_json(results)
    else:
        for result in results:
            reason = "" if result["passed"] else f": {printable(result['message'])}"
            print(f"{'ok  ' if result['passed'] else 'FAIL'}  {result['name']}  {result['check']}{reason}")
    if not all(result["passed"] for result in results):
        raise Exit(1)
