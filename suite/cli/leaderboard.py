"""`zoo leaderboard`."""

import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from suite.cli.common import AsJson, By, Plugins, Results, working
from suite.runtime.files import DEFAULT_RESULTS, atomic_file, check_writable
from suite.runtime.progress import console
from zoo.errors import require, unknown

Values = list[str] | None


def _filter(what: str) -> Any:
    return Option(help=what, metavar="SPEC", rich_help_panel="Filters (each may be repeated)")


def leaderboard(
    results: Results = DEFAULT_RESULTS,
    format_name: Annotated[
        str | None,
        Option("--format", help="table, md, csv, latex, json or html. By default, that of --out's suffix."),
    ] = None,
    out: Annotated[Path | None, Option(help="Write to this file.", metavar="FILE")] = None,
    pivot: Annotated[bool, Option("--pivot", help="A line for each model, a column for each split.")] = False,
    metric: Annotated[
        str, Option(help="The pivot's score: accuracy, f1, precision, recall or a task's.")
    ] = "accuracy",
    recall: Annotated[bool, Option("--recall", help="Add each class's recall.")] = False,
    by: By = None,
    meta_from: Annotated[
        str | None, Option(help="The runs' data, for --by, if it has moved.", metavar="DATA")
    ] = None,
    papers: Annotated[bool, Option("--papers", help="Set the papers' own figures beside ours.")] = False,
    device: Annotated[
        str | None, Option(help="Show latencies from the device with this in its name.")
    ] = None,
    data: Annotated[Values, _filter("Only this dataset.")] = None,
    split: Annotated[Values, _filter("Only this split.")] = None,
    protocol: Annotated[Values, _filter("Only this protocol.")] = None,
    hrrp: Annotated[Values, _filter("Only this HRRP encoder, or none.")] = None,
    pc: Annotated[Values, _filter("Only this point encoder, or none.")] = None,
    fuse: Annotated[Values, _filter("Only this fuser, or none.")] = None,
    task: Annotated[Values, _filter("Only this task, or none.")] = None,
    force: Annotated[bool, Option("--force", help="Replace --out even if it is no leaderboard.")] = False,
    plugin: Plugins = None,
    as_json: AsJson = False,
) -> None:
    """Rank the stored runs."""
    from suite.measure.scores import METRICS
    from suite.report.contents import Report
    from suite.report.formats import choose_format, render
    from suite.report.formats.stamp import is_leaderboard
    from suite.report.rows import collector_paused, read_boards
    from suite.report.terminal import print_table

    chosen, metric = choose_format(format_name or ("json" if as_json else None), out), metric.lower()
    require(chosen == "json" or not as_json, f"--json and --format {chosen} disagree: leave one out.")
    require(pivot or metric == "accuracy", "--metric chooses the pivot's score: add --pivot.")
    require(not (pivot and recall), "A pivot has one score a split: leave out --pivot or --recall.")
    if out:
        out = out.expanduser()
        force = force or is_leaderboard(out)
        check_writable(out, force)
    filters = {
        "data": data,
        "split": split,
        "protocol": protocol,
        "hrrp": hrrp,
        "pc": pc,
        "fuse": fuse,
        "task": task,
    }
    with collector_paused():
        with working(plugin):
            boards = read_boards(results, filters, device, by, meta_from)
        shared = set.intersection(*({*board.rows[0].metrics} for board in boards)) if boards else METRICS
        if metric not in shared:
            raise unknown("metric", metric, shared)
        require(boards, f"{results} holds no runs that can be read. Run `zoo bench` first.")
        report = Report(boards, pivot, metric, recall, papers)
        if out:
            with atomic_file(out, force) as scratch:
                scratch.write_bytes(render(report, chosen).encode())
            console.print(f"Wrote {out}", soft_wrap=True)
        elif chosen == "table":
            for table in report.tables():
                print_table(table)
        else:
            sys.stdout.buffer.write(render(report, chosen).encode())
