"""The bins of each board's test rows, from the data that its runs were made on."""

from suite.data.columns import column_of
from suite.data.dataset import Dataset
from suite.data.loading import DataSource, load_dataset
from suite.measure.breakdown import Binned, binned
from suite.report.answers import Scored
from suite.report.table import printable
from suite.runs.locations import data_of
from suite.runtime.progress import console
from zoo.errors import ZooError, require


def bin_boards(
    boards: list[list[Scored]], by: list[str], meta_from: DataSource | None
) -> list[dict[str, Binned]]:
    """For each board's runs, the columns that its data has. It is an error if no board has one of them."""
    by_hash: dict[str, list[int]] = {}
    for place, runs in enumerate(boards):
        by_hash.setdefault(runs[0].record.config.data_hash, []).append(place)
    given = {}
    if meta_from is not None:
        dataset = load_dataset(meta_from)
        given = {dataset.digest(): dataset}
        require(
            given.keys() <= by_hash.keys(),
            f"{dataset.name} is not the data that any of these runs was made on, or has changed.",
        )
    found: list[dict[str, Binned]] = [{} for _ in boards]
    problems = []
    for data_hash, places in by_hash.items():
        runs = [run for place in places for run in boards[place]]
        try:
            dataset = given[data_hash] if data_hash in given else _data(runs)
        except ZooError as problem:
            problems.append(printable(str(problem)))
            continue
        for name in by:
            try:
                for place in places:
                    found[place][name] = binned(name, column_of(dataset, name)[boards[place][0].exam.rows])
            except ZooError as problem:
                problems.append(printable(str(problem)))
    require(not boards or set(by) == {name for columns in found for name in columns}, " ".join(problems))
    for text in problems:
        console.print(f"No breakdown: {text}", soft_wrap=True)
    return found


def _data(runs: list[Scored]) -> Dataset:
    """Runs can know the same data by several names, of which any may lead to it."""
    problems = []
    for record in {run.record.provenance.data_argument: run.record for run in runs}.values():
        try:
            return data_of(record, option="--meta-from")
        except (ZooError, OSError) as problem:
            problems.append(str(problem))
    raise ZooError(" ".join(problems))
