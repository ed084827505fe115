"""`zoo leaderboard`."""

from typing import Annotated

from typer import Option

from suite.cli.common import Results
from suite.files import DEFAULT_RESULTS
from zoo.errors import require


def leaderboard(
    results: Results = DEFAULT_RESULTS,
    device: Annotated[
        str | None, Option(help="Show latencies from the device with this in its name.")
    ] = None,
) -> None:
    """Rank the stored runs."""
    from suite.report.columns import board_table
    from suite.report.rows import make_boards, read_runs
    from suite.report.terminal import print_table

    boards = make_boards(read_runs(results), device)
    require(boards, f"{results} holds no runs. Run `zoo bench` first.")
    for board in boards:
        print_table(board_table(board))
