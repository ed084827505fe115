"""The leaderboard as one HTML file that needs no network. Its scripts draw it from the data written here."""

import base64
import hashlib
import tomllib
from functools import cache
from importlib.resources import files
from string import Template
from typing import Any

from pydantic_core import to_json

from suite.report import columns
from suite.report.answers import spec_key
from suite.report.contents import Report
from suite.report.papers import names_in_papers, paper_tables
from suite.report.pivot import Pivot, make_pivots
from suite.report.rows import Board, Row
from suite.runs.reproduce import packages_needed

_SCRIPTS = (
    "dom.js",
    "charts.js",
    "confusion.js",
    "details.js",
    "tables.js",
    "state.js",
    "highlights.js",
    "app.js",
)
_MOST_CURVES = 5  # of a row's seeds


def render(report: Report) -> str:
    pivots = make_pivots(report.boards)
    data = {
        "groups": [_group(pivot) for pivot in pivots],
        "papers": paper_tables(pivots) if report.papers else [],
        "view": "pivot" if report.pivot else "ranking",
        "metric": report.metric,
        "recall": report.recall,
    }
    script = '"use strict";\n' + "".join(map(_asset, _SCRIPTS))
    return Template(_asset("page.html")).substitute(
        style=_asset("page.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        data=to_json(data).decode().replace("<", "\\u003c"),  # so that no name can end the element
    )


def _asset(name: str) -> str:
    return files(__name__).joinpath(name).read_text("utf-8")


def _group(pivot: Pivot) -> dict[str, Any]:
    return {
        "data": pivot.boards[0].data,
        "protocol": pivot.boards[0].protocol,
        "notes": columns.score_notes(pivot.boards),
        "boards": [
            {
                "split": board.split,
                "test": _test(board),
                "about": _about(board),
                "device": board.device,
                "classes": board.rows[0].classes,
                "views": board.rows[0].test_views,
                "metrics": columns.shown_metrics(board),
                "costs": columns.cost_header([row.cost for row in board.rows]),
                "notes": columns.board_notes(board),
                "rows": [_row(board, row) for row in board.rows],
            }
            for board in pivot.boards
        ],
    }


def _test(board: Board) -> str:
    """Equal for boards that ask the same questions of their models."""
    row = board.rows[0]
    config = board.records[row.runs[0]].config
    return repr([row.data_hash, row.split, row.task, row.test_views, config.frames, config.aspect_error])


@cache
def _descriptions() -> dict[str, Any]:
    return tomllib.loads(_asset("about.toml"))


def _about(board: Board) -> list[dict[str, Any]]:
    """A line on each of the board's dataset, split and protocol that is built in."""
    row, known = board.rows[0], _descriptions()
    names = {kind: getattr(row, kind) for kind in known}
    found = {name: known[kind].get(name.partition(":")[0]) for kind, name in names.items()}
    return [{"name": name, "links": {}} | entry for name, entry in found.items() if entry]


def _row(board: Board, row: Row) -> dict[str, Any]:
    records, cost = [board.records[run] for run in row.runs], row.cost
    return {
        "name": row.name,
        "aliases": names_in_papers().get(spec_key(row.model.hrrp, row.model.pc, row.model.fuse), []),
        "inputs": "Fused" if row.model.fuse else "HRRP" if row.model.hrrp else "Points",
        "rank": row.rank,
        "tied": row.tied_with_best,
        "improving": row.still_improving,
        "runs": row.runs,
        "seeds": row.seeds,
        "scores": {
            name: [_percent(each) for each in (mean, *row.intervals[name], (row.spread or {}).get(name))]
            for name, mean in row.metrics.items()
        },
        "recall": list(map(_percent, row.class_recall)),
        "robustness": _percent(row.robustness),
        "cost": [
            cost.params,
            cost.macs,
            *(ms and round(ms, 4) for ms in (cost.latency_ms, cost.optimized_latency_ms)),
        ],
        "costText": columns.cost_cells(cost),
        "uncounted": cost.uncounted,
        "kernels": list(cost.kernels),
        "confusion": row.confusion,
        "curves": [  # in thousandths
            [[round(1000 * v) for v in curve] for curve in (t.train_loss, t.val_loss, t.val_accuracy)]
            for t in (record.training for record in records[:_MOST_CURVES])
            if t.val_loss
        ],
        "stress": _stress(board, row),
        "command": row.command,
        "needs": packages_needed(records[0]),
    }


def _stress(board: Board, row: Row) -> list[dict[str, Any]]:
    """Each disturbance's curve, averaged over the seeds that have it."""
    found = [stress.curves for run in row.stressed_runs if (stress := board.records[run].stress)]
    curves = []
    for name, first in found[0].items() if found else ():
        seeds = [each[name].accuracy for each in found if name in each and each[name].levels == first.levels]
        accuracy = [_percent(sum(level) / len(level)) for level in zip(*seeds, strict=True)]
        curves.append({"name": name, "unit": first.unit, "levels": first.levels, "accuracy": accuracy})
    return curves


def _percent(share: float | None) -> float | None:
    """Rounded as in every other format."""
    return None if share is None else round(100 * share, 1)
