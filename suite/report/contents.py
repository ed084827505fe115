"""What a leaderboard shows, in whichever format."""

from dataclasses import dataclass

from suite.report.columns import board_table, breakdown_tables
from suite.report.papers import paper_tables
from suite.report.pivot import make_pivots, pivot_table
from suite.report.rows import Board
from suite.report.table import Table


@dataclass(frozen=True)
class Report:
    """Boards, and what to show of them."""

    boards: list[Board]
    pivot: bool = False
    metric: str = "accuracy"  # the pivot's
    recall: bool = False
    papers: bool = False

    def tables(self) -> list[Table]:
        pivots = make_pivots(self.boards) if self.pivot or self.papers else []
        if self.pivot:
            tables = [pivot_table(pivot, self.metric) for pivot in pivots]
        else:
            tables = [board_table(board, self.recall) for board in self.boards]
        return tables + self.breakdowns() + (paper_tables(pivots) if self.papers else [])

    def breakdowns(self) -> list[Table]:
        return [table for board in self.boards for table in breakdown_tables(board)]
