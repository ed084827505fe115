"""All boards as one CSV table. Scores are unrounded shares, and each mark is a column."""

import csv
import io
from typing import Any

from suite.measure.figures import Cost
from suite.report.contents import Report
from suite.report.papers import paper_rows
from suite.report.pivot import Line, make_pivots
from suite.report.rows import Board, Row
from suite.report.table import printable

Fields = dict[str, Any]


def render(report: Report) -> str:
    pivots = make_pivots(report.boards)
    if report.pivot:
        lines = [_line(pivot.title, line, report.metric) for pivot in pivots for line in pivot.lines]
    else:
        lines = [_row(board, row, report.recall) for board in report.boards for row in board.rows]
    lines += map(_paper, paper_rows(pivots) if report.papers else [])
    header = [*dict.fromkeys(key for line in lines for key in line if key != "paper"), "paper"]
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerow(map(inert, header))
    writer.writerows([inert(line.get(key)) for key in header] for line in lines)
    return text.getvalue()


def inert(value: Any) -> Any:
    """An apostrophe keeps a spreadsheet from running text as a formula."""
    if not isinstance(value, str):
        return value
    text = printable(value)
    return "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) else text


def _row(board: Board, row: Row, recall: bool) -> Fields:
    fields: Fields = {"board": row.board, "name": row.name, "rank": row.rank} | _parts(row)
    fields |= {"data": row.data, "split": row.split, "protocol": board.protocol}
    for metric in row.metrics:
        fields |= _score(row, metric)
    fields |= _marks(row) | {"robustness": row.robustness} | _cost(row.cost) | {"runs": " ".join(row.runs)}
    recalls = zip(row.classes, row.class_recall, strict=True) if recall else ()
    return fields | {f"recall of {name}": share for name, share in recalls} | _bins(row)


def _line(board: str, line: Line, metric: str) -> Fields:
    fields = {"board": board, "name": line.name} | _parts(next(iter(line.rows.values()))) | _cost(line.cost)
    for split, row in line.rows.items():
        own = _score(row, metric) | _marks(row) | _bins(row)
        fields |= {f"{split} {key}": value for key, value in own.items()}
    return fields


def _parts(row: Row) -> Fields:
    options = row.model_dump(include={"task", "temporal", "aspect", "input", "loss", "init", "freeze"})
    return {"hrrp": row.model.hrrp, "pc": row.model.pc, "fuse": row.model.fuse} | options


def _score(row: Row, metric: str) -> Fields:
    low, high = row.intervals[metric]
    spread = row.spread and row.spread[metric]
    return {metric: row.metrics[metric], f"{metric}_sd": spread, f"{metric}_low": low, f"{metric}_high": high}


def _bins(row: Row) -> Fields:
    fields: Fields = {}
    for column, bins in row.by.items():
        for each in bins:
            low, high = each.interval
            own: Fields = {"samples": each.samples, "views": each.views, "accuracy": each.accuracy}
            own |= {"accuracy_sd": each.spread, "accuracy_low": low, "accuracy_high": high}
            fields |= {f"{key} at {column} {each.bin}": value for key, value in own.items()}
    return fields


def _marks(row: Row) -> Fields:
    return {
        "seeds": row.seeds,
        "folds": row.folds,
        "tied_with_best": row.tied_with_best,
        "still_improving": row.still_improving,
        "self_reported": row.self_reported,
    }


def _cost(cost: Cost) -> Fields:
    return {
        "params": cost.params,
        "macs": cost.macs,
        "uncounted": " ".join(cost.uncounted),
        "latency_ms": cost.latency_ms,
        "machine_was_busy": cost.contended,
        "tuned_kernels": " ".join(cost.kernels),
        "device": cost.device,
        "optimized_latency_ms": cost.optimized_latency_ms,
        "optimized_by": cost.optimized_by,
    }


def _paper(row: Fields) -> Fields:
    spreads = {f"{metric}_sd": spread for metric, spread in (row["spread"] or {}).items()}
    named = {key: row[key] for key in ("board", "name", "data", "split", "paper")}
    return named | row["model"] | row["metrics"] | spreads
