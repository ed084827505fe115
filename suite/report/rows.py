"""Stored runs as ranked rows: one row a configuration, one board for each set that may be compared."""

import gc
import math
import operator
import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import BaseModel, Field

from suite.measure.breakdown import Binned, BinScore, Columns, bin_scores, column_names
from suite.measure.figures import Cost, Interval
from suite.measure.scores import class_recall, intervals
from suite.measure.shares import share_interval
from suite.measure.significance import paired_test
from suite.report.answers import Scored, report_left_out, scored_runs, standing
from suite.report.filters import Wanted, devices_like, select
from suite.runs.records import Counts, ModelSpecs, Record
from suite.runs.reproduce import bench_command
from suite.runs.store import Run, Store
from suite.runs.tables import Records
from suite.runtime.files import DEFAULT_RESULTS, Location
from zoo.errors import require

if TYPE_CHECKING:
    from suite.data.loading import DataSource


class Row(BaseModel):
    """One configuration over its seeds. It has a record's shape, with the metrics averaged."""

    board: str  # the title of the rows that it is ranked among
    rank: int = 1
    tied_with_best: bool | None = True  # None where it and the best have one seed each
    name: str  # the model in words, told apart from other versions of its code
    model: ModelSpecs
    task: str | None
    temporal: str | None
    aspect: str | None
    input: str | None
    loss: str | None
    init: str | None
    freeze: bool
    search: str | None
    data: str
    data_hash: str
    split: str
    protocol: str
    overrides: dict[str, Any]
    seeds: int
    folds: int | None
    runs: list[str]
    counts: Counts  # of the first run, with the test rows of all its folds
    ranked_by: str
    metrics: dict[str, float]
    spread: dict[str, float] | None  # the standard deviation over seeds
    intervals: dict[str, Interval]
    test_views: int
    classes: list[str]
    class_recall: list[float | None]
    confusion: list[list[int]]  # summed over seeds
    still_improving: bool
    self_reported: bool
    robustness: float | None
    stressed_runs: list[str]  # those that `robustness` is the mean of
    cost: Cost
    command: str
    by: dict[str, list[BinScore]] = Field({}, exclude_if=operator.not_)  # for each column asked for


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
        return self.rows[0].board


def leaderboard(
    results: Location = DEFAULT_RESULTS,
    device: str | None = None,
    *,
    data: Wanted = None,
    split: Wanted = None,
    protocol: Wanted = None,
    hrrp: Wanted = None,
    pc: Wanted = None,
    fuse: Wanted = None,
    task: Wanted = None,
    by: Columns = None,
    meta_from: "DataSource | None" = None,
) -> Records:
    """The rows of every board in a results folder, as `zoo leaderboard --format json` prints them.

    Each filter takes a name or spec, or a list of them. `device` chooses whose latencies are given.
    `by` names `meta` columns, or `aspect_deg`, to break accuracy down by. They are read from the runs' data:
    give it as `meta_from` if it has moved, or was never a file.
    """
    filters = {
        "data": data,
        "split": split,
        "protocol": protocol,
        "hrrp": hrrp,
        "pc": pc,
        "fuse": fuse,
        "task": task,
    }
    with collector_paused():
        boards = read_boards(results, filters, device, by, meta_from)
        return Records(row.model_dump(mode="json") for board in boards for row in board.rows)


@contextmanager
def collector_paused() -> Iterator[None]:
    """Records hold no cycles, and searching thousands of them for one takes longer than reading them."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def read_boards(
    results: Location,
    filters: Mapping[str, Wanted],
    device: str | None,
    by: Columns = None,
    meta_from: "DataSource | None" = None,
) -> list[Board]:
    return make_boards(select(read_runs(results), filters), device, by, meta_from)


def read_runs(results: Location) -> list[Run]:
    """The readable runs of a results folder. The others are named on standard error."""
    runs, problems = Store(results).runs()
    for problem in problems:
        report_left_out(problem)
    return runs


def make_boards(
    runs: Iterable[Run], device: str | None = None, by: Columns = None, meta_from: "DataSource | None" = None
) -> list[Board]:
    """Rank `runs`. `device` is part of a device's name; by default a board takes the one it has most of."""
    scored = scored_runs(runs)
    devices = devices_like(device, {name for run in scored for name in run.record.costs})
    bins = _bins(scored, column_names(by), meta_from)
    settings, boards = grouped(scored, lambda run: run.setting), []
    data_names = _told_apart(settings, lambda run: (run.record.data, run.record.board_label), "setting")
    for setting, data in zip(settings, data_names, strict=True):
        # Names are given across splits, so that a model has one name in all of them.
        models = grouped(setting, lambda run: run.model)
        labels = _told_apart(models, lambda run: (run.record.name,), "model")
        names = {runs[0].model: label for runs, label in zip(models, labels, strict=True)}
        experiments = grouped(setting, lambda run: run.experiment)
        splits = _told_apart(experiments, lambda run: (run.record.split,), "experiment")
        protocol = setting[0].record.board_label
        boards += [
            _board(runs, data, split, protocol, names, devices, bins.get(runs[0].experiment, {}))
            for runs, split in zip(experiments, splits, strict=True)
        ]
    return sorted(boards, key=lambda board: (board.data, _natural(board.protocol), _natural(board.split)))


def grouped[Item](items: Iterable[Item], key: Callable[[Item], Hashable]) -> list[list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())


def mean_and_spread(values: list[float]) -> tuple[float, float]:
    """The spread is the sample standard deviation, or 0 for one value."""
    mean = math.fsum(values) / len(values)
    return mean, math.dist(values, [mean] * len(values)) / math.sqrt(max(len(values) - 1, 1))


def _bins(
    scored: list[Scored], by: list[str], meta_from: "DataSource | None"
) -> dict[Hashable, dict[str, Binned]]:
    """The columns of `by` on the test rows of each experiment."""
    require(by or meta_from is None, "--meta-from gives the columns of a breakdown: add --by COLUMN.")
    if not by:
        return {}
    from suite.report.binning import bin_boards  # only now, since it reads data

    boards = grouped(scored, lambda run: run.experiment)
    found = bin_boards(boards, by, meta_from)
    return {runs[0].experiment: columns for runs, columns in zip(boards, found, strict=True)}


def _told_apart(
    groups: list[list[Scored]], words: Callable[[Scored], tuple[str, ...]], key: str
) -> list[str]:
    """Each group's first word, with a short hash of its `key` if another group has the same words."""
    named = [words(group[0]) for group in groups]
    counts = Counter(named)
    return [
        f"{name[0]} [{zlib.crc32(str(getattr(group[0], key)).encode()) >> 8:06x}]"
        if counts[name] > 1
        else name[0]
        for name, group in zip(named, groups, strict=True)
    ]


def _natural(text: str) -> list[str | float]:
    """Sorts angle:9 before angle:18."""
    return [float(part) if odd % 2 else part for odd, part in enumerate(re.split(r"(\d+(?:\.\d+)?)", text))]


def _board(
    runs: list[Scored],
    data: str,
    split: str,
    protocol: str,
    names: dict[str, str],
    devices: list[str],
    by: dict[str, Binned],
) -> Board:
    records, metric = {each.id: each for run in runs for each in run.records}, runs[0].record.ranked_by
    measured = Counter(name for record in records.values() for name in devices if name in record.costs)
    device = max(sorted(measured), key=measured.__getitem__, default=None)
    revision = max((record.stress.revision for record in records.values() if record.stress), default=0)
    title = f"{data}, split {split}, protocol {protocol}"
    ranked = [
        (_row(seeds, title, names[seeds[0].model], device, revision, by), seeds)
        for seeds in grouped(runs, lambda run: run.model)
    ]
    ranked.sort(key=lambda pair: (-round(pair[0].metrics[metric], 12), -pair[0].metrics["f1"], pair[0].name))
    best, view = standing(ranked[0][1])
    ranked[0][0].tied_with_best = len(best) > 1 or None
    for place, (row, seeds) in enumerate(ranked[1:], 1):
        above = ranked[place - 1][0]
        row.rank = above.rank if above.metrics[metric] - row.metrics[metric] < 1e-12 else place + 1
        differs = paired_test(best, standing(seeds)[0], view).significant
        row.tied_with_best = None if differs is None else not differs
    return Board(data, split, protocol, device, [row for row, _ in ranked], records)


def _row(
    seeds: list[Scored],
    board: str,
    name: str,
    device: str | None,
    stress_revision: int,
    by: dict[str, Binned],
) -> Row:
    records, exam = [run.record for run in seeds], seeds[0].exam
    first, several, whole = records[0], len(records) > 1, seeds[0].whole
    scores = {key: mean_and_spread([getattr(r.metrics, key) for r in records]) for key in dict(first.metrics)}
    predicted = np.array([run.predicted for run in seeds])
    ends = intervals(exam.label, predicted, exam.view) if several else first.intervals
    for key in whole.shares if whole and several else ():
        shares = np.mean([run.whole.shares[key] for run in seeds if run.whole], 0)
        ends[key] = share_interval(shares, whole.view, whole.label)  # type: ignore[union-attr]
    confusion = np.array([record.confusion for record in records]).sum(0)
    records = [record for run in seeds for record in run.records]
    costs = sorted(
        (r.costs[device] for r in records if device in r.costs), key=lambda cost: cost.latency_ms or 0
    )
    costs = [cost for cost in costs if not cost.contended] or costs
    costs = [cost for cost in costs if cost.optimized_by] or costs
    stressed = {
        r.id: r.stress.robustness for r in records if r.stress and r.stress.revision == stress_revision
    }
    return Row(
        board=board,
        name=name,
        model=first.model,
        **first.chosen(),
        data=first.data,
        data_hash=first.config.data_hash,
        split=first.split,
        protocol=first.protocol,
        overrides=first.overrides,
        seeds=len(seeds),
        folds=len(seeds[0].folds) or None,
        counts=first.counts,
        ranked_by=first.ranked_by,
        runs=[record.id for record in records],
        metrics={key: mean for key, (mean, _) in scores.items()},
        spread={key: spread for key, (_, spread) in scores.items()} if several else None,
        # The interval is of the seeds' pooled counts, whose F1 is not quite the mean of theirs.
        intervals={key: (min(ends[key][0], m), max(ends[key][1], m)) for key, (m, _) in scores.items()},
        test_views=first.counts.test_views,
        classes=first.classes,
        class_recall=class_recall(confusion),
        confusion=confusion.tolist(),
        still_improving=any(record.training.still_improving for record in records),
        self_reported=first.self_reported,
        robustness=sum(stressed.values()) / len(stressed) if stressed else None,
        stressed_runs=list(stressed),
        cost=costs[(len(costs) - 1) // 2] if costs else first.cost.untimed(),  # the median of the seeds'
        command=bench_command(records),
        by={key: bin_scores(column, exam.label, predicted, exam.view) for key, column in by.items()},
    )
