"""`zoo pack` and `zoo verify`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import suite
from suite.cli.common import AsJson, Overwrite, Plugins, Results, RunName, print_json, working
from suite.report.table import printable
from suite.runtime.files import DEFAULT_RESULTS


def pack(
    run: RunName,
    out: Annotated[Path, Option(help="The ZIP file to write.", metavar="FILE")] = Path("pack.zip"),
    results: Results = DEFAULT_RESULTS,
    force: Overwrite = False,
) -> None:
    """Pack a run's seeds, with their records and predictions, to join someone else's board."""
    print(f"Wrote {suite.pack(run, out, results, force)}. `zoo verify` checks it.")


def verify(
    file: Annotated[Path, Argument(help="A file from `zoo pack`.", metavar="PACK")],
    data: Annotated[str | None, Option(help="The runs' data, unless it is a registered dataset.")] = None,
    add: Annotated[bool, Option("--add", help="If it passes, add it to --results as self-reported.")] = False,
    results: Results = DEFAULT_RESULTS,
    plugin: Plugins = None,
    as_json: AsJson = False,
) -> None:
    """Score a pack's predictions again, and match its data, split and protocol."""
    with working(plugin):
        rows = suite.verify(file, data, add, results)
    if as_json:
        return print_json(rows)
    for row in rows:
        score = f"{row['metrics'][row['ranked_by']]:.1%} {row['ranked_by']}"
        print(printable(f"{'Added' if add else 'Passed'}: {row['name']}, {score} on {row['board']}."))
