"""`zoo predict`, `zoo eval`, `zoo embed` and `zoo export`."""

import csv
import json
import sys
from contextlib import ExitStack
from enum import StrEnum
from pathlib import Path
from typing import IO, Annotated, Any

from typer import Argument, Option

import suite
from suite.cli.common import (
    AsJson,
    By,
    Device,
    Independent,
    Overwrite,
    Plugins,
    Results,
    RunName,
    print_json,
    working,
)
from suite.cli.importing import with_import_options
from suite.report.table import Table
from suite.report.terminal import print_table
from suite.runtime.files import DEFAULT_RESULTS, atomic_file, check_writable
from zoo.errors import require

_MOST_ROWS_SHOWN = 1000


class Format(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"


@with_import_options
def predict(
    run: RunName,
    path: Annotated[str, Argument(help="A file or folder, in any layout that `zoo data import` reads.")],
    options: Any,
    format: Annotated[Format | None, Option(case_sensitive=False, help="By default, --out's suffix.")] = None,
    out: Annotated[Path | None, Option(help="Write to this file.", metavar="FILE")] = None,
    force: Overwrite = False,
    device: Device = "auto",
    results: Results = DEFAULT_RESULTS,
    plugin: Plugins = None,
    as_json: AsJson = False,
) -> None:
    """Classify new samples with a trained run."""
    if out:
        check_writable(out, force)
    format = (
        Format.json
        if as_json
        else format or (out and Format.__members__.get(out.suffix.lower()[1:])) or Format.table
    )
    with working(plugin):
        rows = suite.predict(run, path, options=options, device=device, results=results)
    with ExitStack() as stack:
        file: IO[str] = sys.stdout
        if out:
            scratch = stack.enter_context(atomic_file(out, force))
            file = stack.enter_context(scratch.open("w", encoding="utf-8", newline=""))
        {Format.table: _write_table, Format.csv: _write_csv, Format.json: _write_json}[format](rows, file)


def _write_table(rows: list[dict[str, Any]], file: IO[str]) -> None:
    cells = []
    for row in rows[:_MOST_ROWS_SHOWN] if file.isatty() else rows:
        best, *others = sorted(row["probabilities"].items(), key=lambda pair: -pair[1])
        sure, others = (f"{best[1]:.3f}", others) if row["class"] == best[0] else ("", [best, *others])
        cells.append([row["source"], row["class"], sure, ", ".join(f"{n} {p:.3f}" for n, p in others[:2])])
    notes = [f"The first {len(cells):,} of {len(rows):,}; --format csv gives all."] * (len(cells) < len(rows))
    print_table(
        Table("Predictions", ["Sample", "Class", "Probability", "Next"], cells, notes, text_columns=4), file
    )


def _write_csv(rows: list[dict[str, Any]], file: IO[str]) -> None:
    from suite.report.formats.spreadsheet import inert

    writer = csv.writer(file, lineterminator="\n")
    extras = rows[0].keys() & {"novelty"}
    writer.writerow(["source", "class", *extras, *(f"p_{name}" for name in rows[0]["probabilities"])])
    for row in rows:
        writer.writerow(
            [
                inert(row["source"]),
                inert(row["class"]),
                *(f"{row[key]:.7g}" for key in extras),
                *(f"{p:.7g}" for p in row["probabilities"].values()),
            ]
        )


def _write_json(rows: list[dict[str, Any]], file: IO[str]) -> None:
    print("[" + ",\n ".join(json.dumps(row, ensure_ascii=False) for row in rows) + "]", file=file)


@with_import_options
def evaluate(
    run: RunName,
    options: Any,
    data: Annotated[
        str | None, Option(help="A dataset's name, or a path to labelled data. By default, the run's own.")
    ] = None,
    by: By = None,
    split: Annotated[str | None, Option(help="Score this split's test side only, not all rows.")] = None,
    all_rows: Annotated[bool, Option("--all", help="Also score samples that the run learnt from.")] = False,
    independent: Independent = False,
    device: Device = "auto",
    results: Results = DEFAULT_RESULTS,
    plugin: Plugins = None,
    as_json: AsJson = False,
) -> None:
    """Score a trained run on its own test rows, or on other data, matching classes by name."""
    from suite.measure.breakdown import BinScore
    from suite.report.columns import bins_table, interval_text, percent

    with working(plugin):
        found = suite.evaluate(
            run,
            data,
            by=by,
            split=split,
            all_rows=all_rows,
            independent=independent,
            options=options,
            device=device,
            results=results,
        )
    if as_json:
        return print_json(found)
    cells = [
        [name, percent(value), interval_text(found["intervals"][name])]
        for name, value in found["metrics"].items()
    ]
    recalls = zip(found["classes"], found["class_recall"], strict=True)
    cells += [[f"recall of {name}", percent(recall), ""] for name, recall in recalls if recall is not None]
    side = f" on the test side of {found['split']}" if found["split"] else ""
    title = f"Run {found['run']} on {found['data']}: {found['samples']:,} samples{side}"
    notes = [f"Left out: {found['left_out']:,} that the run learnt from. --all scores them too."] * (
        found["left_out"] > 0
    )
    print_table(Table(title, ["", "%", "95% interval"], cells, notes, text_columns=1))
    for column, bins in found.get("by", {}).items():
        print_table(bins_table(column, map(BinScore.model_validate, bins)))


@with_import_options
def embed(
    run: RunName,
    options: Any,
    path: Annotated[
        str | None, Argument(help="Samples, or a dataset's name. By default, the run's own.")
    ] = None,
    out: Annotated[Path | None, Option(help="By default, the run's id with .npz.", metavar="FILE")] = None,
    force: Overwrite = False,
    device: Device = "auto",
    results: Results = DEFAULT_RESULTS,
    plugin: Plugins = None,
) -> None:
    """Save the features that a run's last layer takes, for each sample."""
    import numpy as np

    from suite.runs.store import Store

    out = out or Path(f"{Store(results).locate(run).record.id}.npz")
    require(out.suffix == ".npz", f"{out}: embeddings are written as .npz.")
    check_writable(out, force)
    with working(plugin):
        arrays = suite.embed(run, path, options=options, device=device, results=results)
    with atomic_file(out, force) as scratch:
        np.savez(scratch, allow_pickle=False, **arrays)
    print("Wrote {}: {:,} samples of {} features.".format(out, *arrays["features"].shape))


def export(
    run: RunName,
    out: Annotated[Path | None, Option(help="By default, the run's id with .onnx.", metavar="FILE")] = None,
    force: Overwrite = False,
    results: Results = DEFAULT_RESULTS,
    plugin: Plugins = None,
) -> None:
    """Write a run's model, with its preprocessing, as ONNX."""
    with working(plugin):
        path = suite.export(run, out, force=force, results=results)
    print(f"Wrote {path}, which matches the torch model in ONNX Runtime.")
