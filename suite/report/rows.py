"""Stored runs as ranked rows: one row a configuration, one board for each set that may be compared."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from statistics import fmean
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from suite.files import DEFAULT_RESULTS
from suite.measure.scores import METRICS, Labels, class_recall, intervals
from suite.measure.significance import paired_test
from suite.progress import console
from suite.records import Cost, Interval, ModelSpecs, Record
from suite.store import Location, Predictions, Run, Store, Unreadable
from zoo.errors import require

SIGNIFICANCE = 0.05
Item = TypeVar("Item")
Scored = tuple[Record, Predictions]


class Row(BaseModel):
    """One configuration over its seeds. It has a record's shape, with the metrics averaged."""

    model: ModelSpecs
    name: str  # the model in words, told apart from other versions of its code
    data: str
    data_hash: str
    split: str
    protocol: str
    overrides: dict[str, Any]
    seeds: int
    runs: list[str]
    metrics: dict[str, float]
    spread: dict[str, float] | None  # the standard deviation over seeds
    intervals: dict[str, Interval]
    classes: list[str]
    class_recall: list[float | None]
    confusion: list[list[int]]  # summed over seeds
    still_improving: bool
    cost: Cost
    rank: int = 1
    tied_with_best: bool = True


@dataclass(frozen=True)
class Board:
    """Rows with the same data, split and protocol, best first, with latencies from `device` alone."""

    data: str
    split: str
    protocol: str
    device: str | None
    rows: list[Row]
    records: dict[str, Record]  # of every row's runs, by id

    @property
    def title(self) -> str:
        return f"{self.data}, split {self.split}, protocol {self.protocol}"


@dataclass(frozen=True)
class Answers:
    """What each seed of a configuration predicted for the test samples."""

    label: Labels
    predicted: Labels  # (seeds, samples)
    view: Labels

    @classmethod
    def of(cls, predictions: list[Predictions]) -> "Answers":
        return cls(
            predictions[0].label, np.stack([each.predicted for each in predictions]), predictions[0].view
        )

    @property
    def right(self) -> NDArray[np.bool_]:
        return self.predicted == self.label


def leaderboard(results: Location = DEFAULT_RESULTS, device: str | None = None) -> list[dict[str, Any]]:
    """The rows of every board in a results folder, as `zoo leaderboard --format json` prints them."""
    return [
        row.model_dump(mode="json") for board in make_boards(read_runs(results), device) for row in board.rows
    ]


def read_runs(results: Location) -> list[Run]:
    """The readable runs of a results folder. The others are named on standard error."""
    runs, problems = Store(results).runs()
    for problem in problems:
        console.print(f"Left out: {problem}", soft_wrap=True)
    return runs


def make_boards(runs: Iterable[Run], device: str | None = None) -> list[Board]:
    """Rank `runs`. `device` is part of a device's name; by default a board takes the one it has most of."""
    scored = _with_predictions(runs)
    devices = sorted({name for record, _ in scored for name in record.costs})
    wanted = [name for name in devices if not device or device.lower() in name.lower()]
    require(
        wanted or not device, f"No run was measured on '{device}'. Devices: {', '.join(devices) or 'none'}."
    )
    groups = grouped(scored, lambda run: experiment_key(run[0]))
    titles = Counter(_title(group[0][0]) for group in groups)
    boards = [_board(group, wanted, ambiguous=titles[_title(group[0][0])] > 1) for group in groups]
    return sorted(boards, key=lambda board: (board.data, board.protocol, len(board.split), board.split))


def experiment_key(record: Record) -> str:
    """Equal for runs that may be ranked together."""
    return record.config.model_dump_json(exclude={"parts", "sizes", "model_revision"})


def model_key(record: Record) -> str:
    """Equal for runs of the same code with the same options."""
    return record.config.model_dump_json(include={"parts", "model_revision"})


def grouped(items: Iterable[Item], key: Callable[[Item], Hashable]) -> list[list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())


def _with_predictions(runs: Iterable[Run]) -> list[Scored]:
    """A run that several people's folders hold counts once, with all their devices."""
    found: dict[str, Scored] = {}
    for run in runs:
        if earlier := found.get(run.record.id):
            earlier[0].costs = run.record.costs | earlier[0].costs
            continue
        try:
            found[run.record.id] = (run.record, run.predictions())
        except Unreadable as problem:
            console.print(f"Left out: {problem}", soft_wrap=True)
    return sorted(found.values(), key=lambda run: (run[0].seed, run[0].id))


def _title(record: Record) -> tuple[str, str, str]:
    return record.data, record.split, record.protocol_label


def _board(runs: list[Scored], devices: list[str], ambiguous: bool) -> Board:
    measured = Counter(name for record, _ in runs for name in devices if name in record.costs)
    device = max(sorted(measured), key=measured.__getitem__, default=None)
    groups = grouped(runs, lambda run: model_key(run[0]))
    names = Counter(str(group[0][0].model) for group in groups)
    ranked = []
    for group in groups:
        records, answers = (
            [record for record, _ in group],
            Answers.of([predictions for _, predictions in group]),
        )
        ranked.append((_row(records, answers, device, versioned=names[str(records[0].model)] > 1), answers))
    ranked.sort(
        key=lambda pair: (-round(pair[0].metrics["accuracy"], 12), -pair[0].metrics["f1"], pair[0].name)
    )
    best = ranked[0][1]
    for place, (row, answers) in enumerate(ranked[1:], 1):
        above = ranked[place - 1][0]
        row.rank = above.rank if above.metrics["accuracy"] - row.metrics["accuracy"] < 1e-12 else place + 1
        row.tied_with_best = paired_test(best.right, answers.right, best.view).p_value >= SIGNIFICANCE
    data, split, protocol = _title(first := runs[0][0])
    data += f" [{short_hash(experiment_key(first))}]" if ambiguous else ""
    return Board(
        data, split, protocol, device, [row for row, _ in ranked], {record.id: record for record, _ in runs}
    )


def short_hash(key: str) -> str:
    return f"{zlib.crc32(key.encode()):08x}"[:6]


def _row(records: list[Record], answers: Answers, device: str | None, versioned: bool) -> Row:
    first, several = records[0], len(records) > 1
    values = {name: [getattr(record.metrics, name) for record in records] for name in METRICS}
    confusion = np.sum([record.confusion for record in records], axis=0)
    costs = sorted(
        (r.costs[device] for r in records if device in r.costs), key=lambda cost: cost.latency_ms or 0
    )
    return Row(
        model=first.model,
        name=f"{first.model} [{short_hash(model_key(first))}]" if versioned else str(first.model),
        data=first.data,
        data_hash=first.config.data_hash,
        split=first.split,
        protocol=first.protocol,
        overrides=first.overrides,
        seeds=len(records),
        runs=[record.id for record in records],
        metrics={name: fmean(each) for name, each in values.items()},
        spread=dict(zip(values, np.std(list(values.values()), axis=1, ddof=1), strict=True))
        if several
        else None,
        intervals=intervals(answers.label, answers.predicted, answers.view) if several else first.intervals,
        classes=first.classes,
        class_recall=class_recall(confusion),
        confusion=confusion.tolist(),
        still_improving=any(record.training.still_improving for record in records),
        cost=costs[(len(costs) - 1) // 2] if costs else first.cost.untimed(),  # the median of the seeds'
    )
