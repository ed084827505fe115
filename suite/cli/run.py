"""`zoo run`."""

from datetime import timedelta
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import suite
from suite.cli.common import AsJson, Optimize, Plugins, Ray, TensorBoard, print_json, request_option, working
from suite.report.table import Table
from suite.report.terminal import print_table
from suite.runs.request import OVERRIDES, spelled_out
from zoo.specs import format_spec

if TYPE_CHECKING:
    from suite.studies.run import Sweep


@spelled_out(OVERRIDES, partial(request_option, unset=True))
def run(
    name: Annotated[str, Argument(help="A TOML file, or a preset from `zoo list presets`.", metavar="SUITE")],
    *,
    seeds: Annotated[int | None, Option(help="In place of the suite's.")] = None,
    device: Annotated[str | None, Option(help="auto, cpu, cuda (all GPUs) or cuda:N.")] = None,
    results: Annotated[Path | None, Option(help="The folder of stored runs.", metavar="DIR")] = None,
    jobs: Annotated[int | None, Option(help="Trainings at once. By default, one a GPU or a core.")] = None,
    threads: Annotated[int, Option(help="CPU threads for each run.")] = 1,
    ray: Ray = None,
    tensorboard: TensorBoard = None,
    force: Annotated[bool, Option("--force", help="Train stored runs again.")] = False,
    optimize: Optimize = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Check the suite and estimate its time.")] = False,
    plugin: Plugins = None,
    as_json: AsJson = False,
    **overrides: Any,
) -> None:
    """Run a grid of benches, skipping what is stored and resuming what was interrupted.

    Options of `zoo bench` replace the suite's own.
    """
    with working(plugin):
        sweep = suite.run(
            name, **overrides, seeds=seeds, device=device, results=results, jobs=jobs, threads=threads,
            ray=ray, force=force, optimize=optimize, dry_run=dry_run, tensorboard=tensorboard,
        )  # fmt: skip
    if as_json:
        print_json(sweep.planned if dry_run else sweep.records)
    elif dry_run:
        print_table(_forecast(name, sweep))
    else:
        from suite.report.columns import board_table
        from suite.report.rows import make_boards

        devices = [device for record in sweep.records if (device := record["cost"]["device"])]
        for board in make_boards(sweep.stored, devices[0] if devices else None):
            print_table(board_table(board))
    sweep.or_failure()


def _forecast(name: str, sweep: "Sweep") -> Table:
    def described(run: dict) -> list[str]:
        model = run["name"] + (f", task {run['task']}" if run["task"] else "")
        return [model, run["data"], run["split"], format_spec(run["protocol"], run["overrides"])]

    cells = []
    for description, group in groupby(sweep.planned, described):
        runs = list(group)
        waiting = sum(not run["stored"] for run in runs)
        cells.append(
            [*description, f"{waiting} of {len(runs)}", _duration(sum(run["seconds"] for run in runs))]
        )
    waiting = sum(not run["stored"] for run in sweep.planned)
    notes = [
        f"{waiting} of {len(sweep.planned)} runs to train, up to {sweep.jobs} at a time, "
        f"in an estimated {_duration(sweep.seconds)}.",
        "A protocol that stops early, as point-hrrp does, and trials are counted at their most epochs.",
    ]
    return Table(
        f"Dry run of {name}", ["Model", "Data", "Split", "Protocol", "To train", "Time"], cells, notes, 4
    )


def _duration(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))
