"""The command tree, and the one place where errors become messages and exit codes."""

import sys

import typer

from suite.progress import console
from zoo.errors import ZooError

app = typer.Typer(
    help="Train, test and compare radar target recognition models.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
data_app = typer.Typer(help="Datasets and the scattering solver.", no_args_is_help=True)
app.add_typer(data_app, name="data")


def main() -> None:
    try:
        app()
    except (ZooError, OSError) as error:
        console.print(f"Error: {error}", soft_wrap=True)
        sys.exit(2)
