"""`zoo stress` and `zoo plot`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import suite
from suite.cli.common import AsJson, Device, Overwrite, Plugins, Results, RunName, print_json, working
from suite.cli.importing import with_import_options
from suite.report.table import Table
from suite.report.terminal import print_table
from suite.runtime.files import DEFAULT_RESULTS

OwnData = Annotated[str | None, Option(help="The run's data, if it has moved since.")]


@with_import_options
def stress(
    run: RunName,
    options: Any,
    data: OwnData = None,
    device: Device = "auto",
    results: Results = DEFAULT_RESULTS,
    force: Annotated[bool, Option("--force", help="Test again even if the result is stored.")] = False,
    plugin: Plugins = None,
    as_json: AsJson = False,
) -> None:
    """Test a run under noise, misalignment, lost points and a failed sensor."""
    with working(plugin):
        found = suite.stress(run, data=data, options=options, device=device, results=results, force=force)
    if as_json:
        return print_json(found)
    cells = [
        [
            name,
            f"{c['levels'][0]} to {c['levels'][-1]} ({c['unit']})",
            " ".join(f"{100 * a:3.0f}" for a in c["accuracy"]),
        ]
        for name, c in found["curves"].items()
    ]
    note = f"Robustness {100 * found['robustness']:.1f}%: the mean of these curves' means."
    print_table(
        Table("Stress test", ["Disturbance", "Levels", "Accuracy % at each"], cells, [note], text_columns=3)
    )


def plot(
    run: RunName,
    out: Annotated[Path | None, Option(help="By default, figures-<id>.", metavar="DIR")] = None,
    kind: Annotated[
        list[str] | None,
        Option(help="confusion, tsne, aspect, training, stress or attention. By default, all."),
    ] = None,
    format: Annotated[str, Option(help="png, svg or pdf.")] = "png",
    sample: Annotated[int | None, Option(help="The row of the data whose attention is drawn.")] = None,
    data: OwnData = None,
    force: Overwrite = False,
    results: Results = DEFAULT_RESULTS,
    plugin: Plugins = None,
) -> None:
    """Draw a run's figures."""
    with working(plugin):
        paths = suite.plot(
            run, out, kinds=kind or (), format=format, data=data, sample=sample, force=force, results=results
        )
    for path in paths:
        print(f"Wrote {path}")
