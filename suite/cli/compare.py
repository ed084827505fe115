"""`zoo compare`."""

from typing import Annotated

from typer import Argument

from suite.cli.common import AsJson, Results, print_json
from suite.runtime.files import DEFAULT_RESULTS


def compare(
    a: Annotated[str, Argument(help="A run's folder or id. It stands for all its seeds.", metavar="A")],
    b: Annotated[str, Argument(help="A run of the configuration to compare it with.", metavar="B")],
    results: Results = DEFAULT_RESULTS,
    as_json: AsJson = False,
) -> None:
    """Test whether two configurations differ in accuracy."""
    from suite.report import compare as comparison
    from suite.report.table import printable
    from suite.report.terminal import print_table

    found = comparison.compare(a, b, results)
    if as_json:
        return print_json(found)
    print_table(comparison.comparison_table(found))
    print(*map(printable, comparison.verdict(found)), sep="\n")
