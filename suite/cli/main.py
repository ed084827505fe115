"""The command tree, and the one place where errors become messages and exit codes."""

import sys
from typing import Annotated

import typer

import zoo
from suite.cli import (
    analyse,
    bench,
    compare,
    data,
    deploy,
    doctor,
    importing,
    leaderboard,
    listing,
    packs,
    plugin,
    pretrain,
    profile,
    run,
    simulate,
)
from suite.cli.common import escape_what_cannot_be_printed
from suite.runtime.errors import RunFailed
from suite.runtime.progress import console
from zoo.errors import ZooError

app = typer.Typer(
    help="Train, test and compare radar target recognition models.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command("list")(listing.list_registered)
app.command()(bench.bench)
app.command()(pretrain.pretrain)
app.command()(profile.profile)
app.command()(run.run)
app.command()(leaderboard.leaderboard)
app.command()(compare.compare)
app.command()(packs.pack)
app.command()(packs.verify)
app.command()(analyse.stress)
app.command()(analyse.plot)
app.command()(deploy.predict)
app.command("eval")(deploy.evaluate)
app.command()(deploy.embed)
app.command()(deploy.export)
app.command()(doctor.doctor)

data_app = typer.Typer(help="Datasets and the scattering solver.", no_args_is_help=True)
app.add_typer(data_app, name="data")
data_app.command("import")(importing.import_data)
data_app.command()(data.info)
data_app.command()(data.show)
data_app.command()(simulate.simulate)
data_app.command()(simulate.rcs)

plugin_app = typer.Typer(
    help="Add your own model, dataset, protocol or other component.", no_args_is_help=True
)
app.add_typer(plugin_app, name="plugin")
plugin_app.command()(plugin.new)
plugin_app.command()(plugin.check)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"hrrp-zoo {zoo.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    pass


def main() -> None:
    escape_what_cannot_be_printed()
    try:
        app()
    except (ZooError, OSError, RunFailed) as error:
        console.print(f"Error: {error}", soft_wrap=True)
        sys.exit(1 if isinstance(error, RunFailed) else 2)
