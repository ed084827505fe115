"""`zoo bench`."""

from typing import Annotated

from typer import Option

import suite
from suite.cli.common import (
    AsJson,
    Device,
    Fuse,
    Hrrp,
    Independent,
    Optimize,
    Pc,
    Plugins,
    Precision,
    Results,
    SplitName,
    print_json,
    working,
)
from suite.files import DEFAULT_RESULTS


def bench(
    hrrp: Hrrp = None,
    pc: Pc = None,
    fuse: Fuse = None,
    data: Annotated[str, Option(help="A dataset's name, or a path to your own data.")] = "pec3",
    split: SplitName = None,
    protocol: Annotated[
        str, Option(help="How to train: quick, robust, point-hrrp or msdp.", metavar="SPEC")
    ] = "quick",
    epochs: Annotated[int | None, Option(help="In place of the protocol's number.")] = None,
    shots: Annotated[int | None, Option(help="Train on this many samples a class.")] = None,
    precision: Precision = None,
    independent: Independent = False,
    seeds: Annotated[int, Option(help="How many runs, with seeds from 0.")] = 1,
    device: Device = "auto",
    results: Results = DEFAULT_RESULTS,
    force: Annotated[bool, Option("--force", help="Train again even if the run is stored.")] = False,
    optimize: Optimize = False,
    plugin: Plugins = None,
    as_json: AsJson = False,
) -> None:
    """Train, test and measure one combination."""
    with working(plugin):
        records = suite.bench(
            hrrp, pc, fuse, data=data, split=split, protocol=protocol, epochs=epochs, shots=shots,
            precision=precision, independent=independent, seeds=seeds, device=device, results=results,
            force=force, optimize=optimize,
        )  # fmt: skip
    if as_json:
        return print_json(records)
    from suite.report.columns import board_table, recall_note
    from suite.report.rows import make_boards
    from suite.report.terminal import print_table
    from suite.store import Run

    runs = [Run.open(results.expanduser() / record["id"]) for record in records]
    for board in make_boards(runs, records[0]["cost"]["device"]):
        table = board_table(board)
        table.notes.insert(0, recall_note(board.rows[0]))
        table.notes.append(f"Stored in {', '.join(str(run.folder) for run in runs)}")
        print_table(table)
