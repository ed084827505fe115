"""The columns, marks and notes of a board, the same in every format."""

from suite.records import Cost
from suite.report.rows import Board, Row
from suite.report.table import Table

NOT_MEASURED = "–"
TIED, IMPROVING, TUNED, UNCOUNTED = "≈", "↑", "*", "+"
MACS_NOTE = "FLOPs are multiply-accumulates of one sample, in the architecture's textbook form."


def board_table(board: Board) -> Table:
    rows, counts = board.rows, next(iter(board.records.values())).counts
    header = ["#", "Model", "Seeds", "Accuracy %", "F1 %", "Params", "FLOPs", "Latency ms"]
    cells = [
        [
            f"{row.rank}{TIED * (row.tied_with_best and row is not rows[0])}",
            f"{row.name} {IMPROVING}" if row.still_improving else row.name,
            str(row.seeds),
            score_text(row, "accuracy"),
            score_text(row, "f1"),
            count_text(row.cost.params),
            macs_text(row.cost),
            latency_text(row.cost),
        ]
        for row in rows
    ]
    notes = {
        f"Brackets: 95% interval over the {counts.test_views:,} test views. F1 is a macro average.": True,
        "± standard deviation over seeds.": any(row.spread for row in rows),
        f"{TIED} cannot be told from the best (paired test, 5% level).": any(
            row.tied_with_best for row in rows[1:]
        ),
        f"{IMPROVING} still improving at its last epoch.": any(row.still_improving for row in rows),
        MACS_NOTE: True,
        **{
            f"{UNCOUNTED} not counted in {row.name}: {', '.join(row.cost.uncounted)}.": row.cost.uncounted
            for row in rows
        },
        f"Latency: median at batch 1 on {board.device}.": board.device,
        f"{TUNED} with this project's tuned kernels.": any(row.cost.kernels for row in rows),
    }
    return Table(board.title, header, cells, [note for note, applies in notes.items() if applies])


def score_text(row: Row, metric: str) -> str:
    low, high = row.intervals[metric]
    spread = f" ± {100 * row.spread[metric]:.1f}" if row.spread else ""
    return f"{100 * row.metrics[metric]:.1f}{spread} [{100 * low:.1f}, {100 * high:.1f}]"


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
    return NOT_MEASURED if cost.latency_ms is None else f"{cost.latency_ms:.2f}{TUNED * bool(cost.kernels)}"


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
    by_op = ", ".join(f"{op} {count_text(macs)}" for op, macs in cost.macs_by_op.items())
    cells = [
        ["Parameters", f"{cost.params:,}"],
        ["FLOPs", f"{macs_text(cost)} ({by_op})" if by_op else macs_text(cost)],
        *[["Not counted", ", ".join(cost.uncounted)]] * bool(cost.uncounted),
        *[["Executed FLOPs", count_text(cost.executed_macs)]] * (cost.executed_macs != cost.macs),
        ["Latency", f"{cost.latency_ms:.2f} ms at batch 1 (quartiles {low:.2f} to {high:.2f})"],
        ["Throughput", f"{cost.throughput:,.0f} samples/s at batch {cost.batch}"],
        ["Peak memory", f"{cost.peak_memory_mb:,.1f} MB at batch {cost.batch}, weights included"],
        ["Device", str(cost.device)],
        ["Tuned kernels", ", ".join(f"{op} ({backend})" for op, backend in cost.kernels.items()) or "none"],
    ]
    return Table(title, ["", ""], cells, [MACS_NOTE])
