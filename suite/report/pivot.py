"""Boards side by side: a line for each model and a column for each split."""

from collections import Counter
from dataclasses import dataclass

from suite.measure.figures import Cost
from suite.report import columns
from suite.report.rows import Board, Row, grouped
from suite.report.table import Table


@dataclass(frozen=True)
class Line:
    name: str
    rows: dict[str, Row]  # by split
    cost: Cost


@dataclass(frozen=True)
class Pivot:
    """The boards of one dataset and protocol. Lines keep the first split's order: splits are not averaged."""

    boards: list[Board]
    lines: list[Line]
    device: str | None

    @property
    def title(self) -> str:
        return f"{self.boards[0].data}, protocol {self.boards[0].protocol}"


def make_pivots(boards: list[Board]) -> list[Pivot]:
    return [_pivot(group) for group in grouped(boards, lambda board: (board.data, board.protocol))]


def pivot_table(pivot: Pivot, metric: str = "accuracy") -> Table:
    best = {board.split: max(row.metrics[metric] for row in board.rows) for board in pivot.boards}
    cells, bold, costs = [], set(), columns.cost_header([line.cost for line in pivot.lines])
    for place, line in enumerate(pivot.lines):
        scores = []
        for column, board in enumerate(pivot.boards, 2):
            row = line.rows.get(board.split)
            scores.append(_score(row, board, metric) if row else columns.NOT_MEASURED)
            if row and row.metrics[metric] > best[board.split] - 1e-12:
                bold.add((place, column))
        fewest, most = (end(row.seeds for row in line.rows.values()) for end in (min, max))
        seeds = str(most) if fewest == most else f"{fewest}-{most}"
        cells.append([line.name, seeds, *scores, *columns.cost_cells(line.cost)[: len(costs)]])
    header = ["Model", "Seeds", *best, *costs]
    notes = columns.score_notes(pivot.boards)
    notes += columns.cost_notes([(line.name, line.cost) for line in pivot.lines], pivot.device)
    what = (
        f"macro {'F1' if metric == 'f1' else metric}" if metric in ("f1", "precision", "recall") else metric
    )
    return Table(f"{pivot.title}: {what} % by split", header, cells, notes, text_columns=1, bold=bold)


def _score(row: Row, board: Board, metric: str) -> str:
    marks = columns.tie_mark(row, board)
    return f"{marks}{columns.IMPROVING * row.still_improving} {columns.mean_text(row, metric)}".lstrip()


def _pivot(boards: list[Board]) -> Pivot:
    timed = Counter(row.cost.device for board in boards for row in board.rows if row.cost.device)
    device = max(sorted(timed), key=timed.__getitem__, default=None)
    lines = []
    for found in grouped(((board.split, row) for board in boards for row in board.rows), lambda p: p[1].name):
        costs = [row.cost for _, row in found]
        cost = next((cost for cost in costs if cost.device == device), None) or costs[0].untimed()
        lines.append(Line(found[0][1].name, dict(found), cost))
    return Pivot(boards, lines, device)
