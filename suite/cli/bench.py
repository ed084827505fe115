"""`zoo bench`."""

from typing import Annotated, Any

from typer import Option

import suite
from suite.cli.common import (
    AsJson,
    Device,
    Optimize,
    Plugins,
    Ray,
    Results,
    TensorBoard,
    print_json,
    request_option,
    working,
)
from suite.runs.request import OPTIONS, spelled_out
from suite.runtime.files import DEFAULT_RESULTS


@spelled_out(OPTIONS, request_option)
def bench(
    *,
    seeds: Annotated[int, Option(help="How many runs, with seeds from 0.")] = 1,
    device: Device = "auto",
    results: Results = DEFAULT_RESULTS,
    force: Annotated[bool, Option("--force", help="Train again even if the run is stored.")] = False,
    optimize: Optimize = False,
    jobs: Annotated[int | None, Option(help="Train seeds, folds and trials on this many workers.")] = None,
    ray: Ray = None,
    tensorboard: TensorBoard = None,
    plugin: Plugins = None,
    as_json: AsJson = False,
    **options: Any,
) -> None:
    """Train, test and measure one combination."""
    with working(plugin):
        records = suite.bench(
            **options, seeds=seeds, device=device, results=results, force=force, optimize=optimize,
            jobs=jobs, ray=ray, tensorboard=tensorboard,
        )  # fmt: skip
    if as_json:
        return print_json(records)
    from suite.report.columns import board_table, recall_note
    from suite.report.rows import make_boards
    from suite.report.studies import findings_notes, trials_table
    from suite.report.terminal import print_table
    from suite.runs.store import Run

    runs = [Run.open(results.expanduser() / record["id"]) for record in records]
    for board in make_boards(runs, records[0]["cost"]["device"]):
        for run in runs:
            if run.record.trials:
                print_table(trials_table(run.record))
        table = board_table(board)
        table.notes[:0] = findings_notes([run.record for run in runs])
        table.notes.insert(0, recall_note(board.rows[0]))
        table.notes.append(f"Stored in {', '.join(str(run.folder) for run in runs)}")
        print_table(table)
