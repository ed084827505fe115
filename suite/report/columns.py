"""The columns, marks and notes of a board, the same in every format."""

import re
from collections.abc import Iterable, Sequence

from suite.measure.breakdown import BinScore
from suite.measure.figures import Cost, Interval
from suite.report.rows import Board, Row
from suite.report.table import Table
from suite.runs.records import SHIPPED

NOT_MEASURED = "–"
TIED, UNTESTED, IMPROVING, TUNED, UNCOUNTED, CONTENDED = "≈", "?", "↑", "*", "+", "!"
MACS_NOTE = "FLOPs are multiply-accumulates (MACs) of one sample, in the architecture's textbook form."
CONTENDED_NOTE = f"{CONTENDED} too slow: the machine was busy. zoo profile measures again."
SPREAD_NOTE = "± standard deviation over seeds."
_MOST_NAMED = 5
_HEADINGS = {
    "accuracy": "Accuracy",
    "f1": "F1",
    "auroc": "AUROC",
    "oscr": "OSCR",
    "linear_accuracy": "Linear",
}


def board_table(board: Board, recall: bool = False) -> Table:
    """`recall` adds a column for each class."""
    rows = board.rows
    stressed = any(row.robustness is not None for row in rows)
    costs = cost_header([row.cost for row in rows])
    metrics = shown_metrics(board)
    header = ["#", "Model", "Seeds", *(f"{name} %" for name in metrics.values())]
    header += [f"{name} recall %" for name in rows[0].classes] * recall + ["Robust %"] * stressed
    cells = [
        [
            f"{row.rank}{tie_mark(row, board)}",
            f"{row.name} {IMPROVING}" if row.still_improving else row.name,
            str(row.seeds),
            *(score_text(row, metric) for metric in metrics),
            *map(percent, row.class_recall * recall + [row.robustness] * stressed),
            *cost_cells(row.cost)[: len(costs)],
        ]
        for row in rows
    ]
    best = {(place, 3) for place, row in enumerate(rows) if row.rank == 1}
    return Table(board.title, header + costs, cells, board_notes(board), bold=best)


def shown_metrics(board: Board) -> dict[str, str]:
    """The headings of a board's scores, by metric. The one that ranks it comes first."""
    first = board.rows[0]
    keys = [first.ranked_by, *(key for key in first.metrics if key not in ("precision", "recall"))]
    return {key: _HEADINGS.get(key, key) for key in keys}


def breakdown_tables(board: Board) -> list[Table]:
    """For each column that the board is broken down by: a line for each row, a column for each bin."""
    tables = []
    for column, bins in board.rows[0].by.items():
        cells = [
            ["Test samples", "", *(f"{each.samples:,}" for each in bins)],
            ["Test views", "", *(f"{each.views:,}" for each in bins)],
            *([row.name, str(row.seeds), *map(_bin_text, row.by[column])] for row in board.rows),
        ]
        notes = ["Brackets: 95% interval over the bin's test views."]
        notes += [SPREAD_NOTE] * any(row.spread for row in board.rows)
        header = ["Model", "Seeds", *(each.bin for each in bins)]
        tables.append(Table(f"{board.title}: accuracy % by {column}", header, cells, notes, text_columns=1))
    return tables


def bins_table(column: str, bins: Iterable[BinScore]) -> Table:
    """One run's breakdown, with a line for each bin."""
    cells = [
        [
            each.bin,
            f"{each.samples:,}",
            f"{each.views:,}",
            percent(each.accuracy),
            interval_text(each.interval),
        ]
        for each in bins
    ]
    header = [column, "Samples", "Views", "Accuracy %", "95% interval"]
    return Table(f"Accuracy by {column}", header, cells, [], text_columns=1)


def _bin_text(score: BinScore) -> str:
    return f"{_with_spread(score.accuracy, score.spread)} {interval_text(score.interval)}"


def tie_mark(row: Row, board: Board) -> str:
    return "" if row is board.rows[0] else {True: TIED, False: "", None: UNTESTED}[row.tied_with_best]


def board_notes(board: Board) -> list[str]:
    views = board.rows[0].test_views
    notes = [f"Brackets: 95% interval over the {views:,} test views. F1 is a macro average."]
    notes += experiment_notes(board) + score_notes([board])
    if any(row.robustness is not None for row in board.rows):
        notes.append(
            "Robust: mean accuracy under the disturbances of zoo stress that apply to this data, over the "
            "seeds that were stressed. Those of an input that a model does not use cost it nothing."
        )
    return notes + cost_notes([(row.name, row.cost) for row in board.rows], board.device)


def experiment_notes(board: Board) -> list[str]:
    row = board.rows[0]
    notes = {
        f"Scores are of the {row.folds} folds together, which test each row once.": row.folds,
        f"Labels used: {row.counts.train:,} for training and {row.counts.val:,} for validation.": "shots"
        in row.overrides,
        "Each run is the best of its trials on validation data, and only that one was tested.": "trials"
        in row.overrides,
        "Accuracy and F1 are on the known classes, with none rejected. AUROC tells unknown from known. "
        "OSCR, which ranks, also needs the right class.": "oscr" in row.metrics,
        "Accuracy is that of the nearest prototype, and Linear that of a logistic regression on the same "
        "episodes.": "linear_accuracy" in row.metrics,
        "A pretrained model started from the weights that come with it, and so has seen more data.": any(
            each.init == SHIPPED for each in board.rows
        ),
        "A fine-tuned or frozen model started from another run, and so has seen more data.": any(
            each.init not in (None, SHIPPED) for each in board.rows
        ),
    }
    return [note for note, applies in notes.items() if applies]


def score_notes(boards: Sequence[Board]) -> list[str]:
    """What the marks on these boards' scores mean."""
    rows = [row for board in boards for row in board.rows]
    others = [row for board in boards for row in board.rows[1:]]
    names = [row.name for row in rows] + [name for board in boards for name in (board.data, board.split)]
    ranking = " or ".join(dict.fromkeys(row.ranked_by for row in rows)).replace("oscr", "OSCR")
    notes = {
        SPREAD_NOTE: any(row.spread for row in rows),
        f"{TIED} {ranking} cannot be told from the best (paired test, 5% level).": any(
            row.tied_with_best for row in others
        ),
        f"{UNTESTED} no verdict, since it and the best have one seed each. Bench both with --seeds 3.": any(
            row.tied_with_best is None for row in others
        ),
        f"{IMPROVING} still improving at its last epoch.": any(row.still_improving for row in rows),
        "A self-reported row was trained elsewhere. Its scores were checked against its predictions; "
        "its training and its costs were not.": any(row.self_reported for row in rows),
        "A hash after a name tells apart versions of its code, data or protocol.": any(
            re.search(r" \[[0-9a-f]{6}]$", name) for name in names
        ),
    }
    return [note for note, applies in notes.items() if applies]


def cost_notes(costs: Sequence[tuple[str, Cost]], device: str | None) -> list[str]:
    """What the cost columns of these named models mean."""
    uncounted = [(name, cost.uncounted) for name, cost in costs if cost.uncounted]
    if len(uncounted) > _MOST_NAMED:
        uncounted = [(f"{len(uncounted):,} models", sorted({op for _, ops in uncounted for op in ops}))]
    untimed = f" {NOT_MEASURED} not measured there." * any(cost.latency_ms is None for _, cost in costs)
    return [
        MACS_NOTE,
        *(f"{UNCOUNTED} not counted in {name}: {', '.join(ops)}." for name, ops in uncounted),
        f"Latency: median at batch 1 on {device}.{untimed}"
        if device
        else "Latency was not measured. zoo profile --results DIR measures it.",
        *["Optimized: the same through zoo.optimize."] * any(cost.optimized_by for _, cost in costs),
        *[f"{TUNED} with this project's tuned kernels."] * any(cost.kernels for _, cost in costs),
        *[CONTENDED_NOTE] * any(cost.contended for _, cost in costs),
    ]


def percent(share: float | None) -> str:
    return NOT_MEASURED if share is None else f"{100 * share:.1f}"


def mean_text(row: Row, metric: str) -> str:
    return _with_spread(row.metrics[metric], row.spread[metric] if row.spread else None)


def _with_spread(mean: float, spread: float | None) -> str:
    return percent(mean) + ("" if spread is None else f" ± {percent(spread)}")


def interval_text(interval: Interval) -> str:
    return f"[{percent(interval[0])}, {percent(interval[1])}]"


def score_text(row: Row, metric: str) -> str:
    return f"{mean_text(row, metric)} {interval_text(row.intervals[metric])}"


def cost_header(costs: Sequence[Cost]) -> list[str]:
    """The names of those of `cost_cells` that a table of `costs` shows."""
    return ["Params", "FLOPs", "Latency ms", *["Optimized ms"] * any(cost.optimized_by for cost in costs)]


def cost_cells(cost: Cost) -> list[str]:
    optimized = NOT_MEASURED if cost.optimized_latency_ms is None else f"{cost.optimized_latency_ms:.2f}"
    return [count_text(cost.params), macs_text(cost), latency_text(cost), optimized]


def count_text(count: float) -> str:
    """Three significant figures and a prefix: 838,000 is "838 k"."""
    count = float(f"{count:.3g}")
    size, prefix = next(
        (pair for pair in ((1e12, " T"), (1e9, " G"), (1e6, " M"), (1e3, " k")) if count >= pair[0]), (1, "")
    )
    return f"{count / size:#.3g}".rstrip(".") + prefix if prefix else f"{count:.0f}"


def macs_text(cost: Cost) -> str:
    if cost.uncounted:
        return f"{count_text(cost.macs) if cost.macs else '?'}{UNCOUNTED}"
    return count_text(cost.macs)


def latency_text(cost: Cost) -> str:
    marks = TUNED * bool(cost.kernels) + CONTENDED * cost.contended
    return NOT_MEASURED if cost.latency_ms is None else f"{cost.latency_ms:.2f}{marks}"


def recall_note(row: Row) -> str:
    recalls = zip(row.classes, row.class_recall, strict=True)
    return (
        "Recall %: "
        + ", ".join(f"{name} {100 * recall:.1f}" for name, recall in recalls if recall is not None)
        + "."
    )


def cost_table(title: str, cost: Cost) -> Table:
    """Everything that was measured of one model."""
    assert cost.latency_quartiles_ms
    low, high = cost.latency_quartiles_ms
    latency = f"{cost.latency_ms:.2f} ms{CONTENDED * cost.contended}"
    by_op = ", ".join(f"{op} {count_text(macs)}" for op, macs in cost.macs_by_op.items())
    cells = [
        ["Parameters", f"{cost.params:,}"],
        ["FLOPs", f"{macs_text(cost)} ({by_op})" if by_op else macs_text(cost)],
        *[["Not counted", ", ".join(cost.uncounted)]] * bool(cost.uncounted),
        *[["Executed FLOPs", count_text(cost.executed_macs)]] * (cost.executed_macs != cost.macs),
        ["Latency", f"{latency} at batch 1 (quartiles {low:.2f} to {high:.2f})"],
        *(
            [["Optimized", f"{cost.optimized_latency_ms:.2f} ms, by {cost.optimized_by}"]]
            if cost.optimized_by
            else []
        ),
        ["Throughput", f"{cost.throughput:,.0f} samples/s at batch {cost.batch}"],
        ["Peak memory", f"{cost.peak_memory_mb:,.1f} MB at batch {cost.batch}, weights included"],
        ["Device", str(cost.device)],
        ["Tuned kernels", ", ".join(f"{op} ({backend})" for op, backend in cost.kernels.items()) or "none"],
    ]
    return Table(title, ["", ""], cells, [MACS_NOTE, *[CONTENDED_NOTE] * cost.contended])
