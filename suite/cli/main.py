"""The command tree, and the one place where errors become messages and exit codes."""

import sys

import typer

from suite.cli import bench, data, doctor, leaderboard, listing, profile, simulate
from suite.errors import RunFailed
from suite.progress import console
from zoo.errors import ZooError

app = typer.Typer(
    help="Train, test and compare radar target recognition models.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command("list")(listing.list_registered)
app.command()(bench.bench)
app.command()(profile.profile)
app.command()(leaderboard.leaderboard)
app.command()(doctor.doctor)

data_app = typer.Typer(help="Datasets and the scattering solver.", no_args_is_help=True)
app.add_typer(data_app, name="data")
data_app.command()(data.info)
data_app.command()(data.show)
data_app.command()(simulate.simulate)
data_app.command()(simulate.rcs)


def main() -> None:
    try:
        app()
    except (ZooError, OSError, RunFailed) as error:
        console.print(f"Error: {error}", soft_wrap=True)
        sys.exit(1 if isinstance(error, RunFailed) else 2)
