"""Stored runs, checked and counted once, with what they answered and what makes them comparable."""

import functools
import hashlib
import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from suite.measure.scores import METRICS, Labels, confusion_matrix, ranks, scores
from suite.measure.shares import mean_share
from suite.report.filters import pieces
from suite.report.table import printable
from suite.runs.predictions import Predictions
from suite.runs.records import Config, Metrics, Record
from suite.runs.scoring import score
from suite.runs.store import PREDICTIONS, RECORD, Run, Unreadable, report_if_different
from suite.runtime.progress import console


class Exam(NamedTuple):
    """The test samples of known classes that runs were scored on. Runs with equal ones share one copy."""

    digest: str
    label: Labels
    view: Labels
    rows: Labels  # in the dataset


@dataclass(frozen=True)
class Scored:
    """One run, or the folds of one seed as if they were one."""

    record: Record
    exam: Exam
    predicted: Labels
    setting: str  # equal for runs with the same data, task and protocol
    model: str  # equal for runs of the same code with the same options
    whole: Predictions | None  # only where they have shares, or are to be pooled
    folds: tuple[Record, ...] = ()

    @property
    def records(self) -> tuple[Record, ...]:
        return self.folds or (self.record,)

    @property
    def experiment(self) -> tuple[str, str, str]:
        """Equal for runs that may be ranked together."""
        return self.setting, self.record.split, self.exam.digest + (self.record.config.guarded or "")


def scored_runs(runs: Iterable[Run]) -> list[Scored]:
    """In order of seed. A run that several people's folders hold counts once, with all their devices."""
    found: dict[str, Scored] = {}
    taken: dict[str, Run] = {}
    exams: dict[bytes, Exam] = {}
    for run in runs:
        if earlier := found.get(run.record.id):
            if run.record.self_reported == earlier.record.self_reported:
                earlier.record.costs = run.record.costs | earlier.record.costs
            if earlier.record.weights_sha256 == run.record.weights_sha256:
                earlier.record.stress = earlier.record.stress or run.record.stress
            report_if_different(taken[run.record.id], run)
            continue
        try:
            found[run.record.id], taken[run.record.id] = _scored(run, exams), run
        except Unreadable as problem:
            report_left_out(str(problem))
    single, folds = [run for run in found.values() if not run.record.fold], defaultdict(list)
    for each in (run for run in found.values() if run.record.fold):
        folds[
            each.setting, each.model, each.record.split, each.record.config.guarded, each.record.seed
        ].append(each)
    pooled = filter(None, (_pooled(each, exams) for each in folds.values()))
    return sorted([*single, *pooled], key=lambda run: (run.record.seed, run.record.id))


def report_left_out(problem: str) -> None:
    console.print(f"Left out: {printable(problem)}", soft_wrap=True)


def right_answers(seeds: list[Scored]) -> NDArray[np.bool_]:
    """(seeds, samples)"""
    return np.array([run.predicted for run in seeds]) == seeds[0].exam.label


def standing(seeds: list[Scored]) -> tuple[NDArray[Any], Labels]:
    """For the paired test: the shares (seeds, samples) of the metric that ranks them, and the samples'
    views."""
    if (metric := seeds[0].record.ranked_by) == "accuracy" or not seeds[0].whole:
        return right_answers(seeds), seeds[0].exam.view
    return np.array([run.whole.shares[metric] for run in seeds if run.whole]), seeds[0].whole.view


def _pooled(folds: list[Scored], exams: dict[bytes, Exam]) -> Scored | None:
    folds = sorted(folds, key=lambda run: run.record.fold or 0)
    first, records = folds[0], tuple(run.record for run in folds)
    if len(folds) < (count := (first.record.config.fold or (0, 0))[1]):
        record = first.record
        report_left_out(
            f"{record.name} on {record.data}, seed {record.seed}, has {len(folds)} of its {count} folds."
        )
        return None
    whole = Predictions.pooled([run.whole for run in folds if run.whole])
    scored, counts = (
        score(whole, first.record.classes),
        {"test": len(whole.view), "test_views": len(np.unique(whole.view))},
    )
    scored |= {
        "metrics": Metrics(**scored["metrics"]),
        "counts": first.record.counts.model_copy(update=counts),
    }
    known, record = whole.known, first.record.model_copy(update=scored)
    return Scored(record, _exam(known, exams), known.predicted, first.setting, first.model, whole, records)


def _exam(test: Predictions, exams: dict[bytes, Exam]) -> Exam:
    label, view = test.label, test.view
    key = label.tobytes() + view.tobytes() + test.index.tobytes()
    if key not in exams:  # the views' own numbers depend on the copies among the training rows too
        digest = hashlib.sha256(label.tobytes() + ranks(view).astype(view.dtype).tobytes()).hexdigest()
        exams[key] = Exam(digest, label.copy(), view.copy(), test.index.copy())
    return exams[key]


def _scored(run: Run, exams: dict[bytes, Exam]) -> Scored:
    record, classes = run.record, len(run.record.classes)
    test = (every := run.predictions()).known
    label, predicted = test.label, test.predicted
    curves = record.stress.curves.values() if record.stress else ()
    confusion = confusion_matrix(label, predicted, classes)
    whole = (
        confusion.tolist() == record.confusion
        and all(
            abs(getattr(record.metrics, name) - score) < 1e-9 for name, score in scores(confusion).items()
        )
        and {*METRICS, *every.shares} == set(record.intervals) == dict(record.metrics).keys()
        and all(abs(getattr(record.metrics, name) - mean_share(x)) < 1e-9 for name, x in every.shares.items())
        and record.ranked_by in record.intervals
        and all(len(curve.levels) == len(curve.accuracy) for curve in curves)
    )
    if not whole:
        raise Unreadable(f"{run.folder / RECORD} is damaged, or its {PREDICTIONS} is: they do not agree.")
    setting, code = _keys(record.config.model_dump_json(exclude={"fold"}))
    specs = spec_key(record.model.hrrp, record.model.pc, record.model.fuse)
    specs += " self-reported" * record.self_reported  # so that such seeds never join a row of ours
    kept = every if every.shares or record.fold else None
    return Scored(record, _exam(test, exams), predicted, f"{setting} {classes}", f"{code} {specs}", kept)


@functools.lru_cache(8192)
def spec_key(*specs: str | None) -> str:
    """Equal for specs that differ only in the order of their options."""
    return repr([(name, sorted(options)) for name, options in (pieces(spec or "") for spec in specs)])


@functools.lru_cache(8192)
def _keys(config: str) -> tuple[str, str]:
    """A configuration's data and protocol, and its model's code and options."""
    setting = json.loads(config)
    code = [setting.pop(key) for key in Config.OF_THE_ROW if key in setting]
    del setting["sizes"], setting["split"]
    setting.pop("guarded", None)
    return json.dumps(setting, sort_keys=True), json.dumps(code, sort_keys=True)
