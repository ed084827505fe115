"""Stored runs, checked and counted once, with what they answered and what makes them comparable."""

import functools
import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from suite.measure.scores import METRICS, Labels, confusion_matrix, ranks, scores
from suite.report.filters import pieces
from suite.report.table import printable
from suite.runs.records import Record
from suite.runs.store import PREDICTIONS, RECORD, Run, Unreadable, report_if_different
from suite.runtime.progress import console


class Exam(NamedTuple):
    """The test samples that runs were scored on. Runs with equal ones share one copy."""

    digest: str
    label: Labels
    view: Labels
    rows: Labels  # in the dataset


@dataclass(frozen=True)
class Scored:
    record: Record
    exam: Exam
    predicted: Labels
    setting: str  # equal for runs with the same data and protocol
    model: str  # equal for runs of the same code with the same options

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
            earlier.record.costs = run.record.costs | earlier.record.costs
            if earlier.record.weights_sha256 == run.record.weights_sha256:
                earlier.record.stress = earlier.record.stress or run.record.stress
            report_if_different(taken[run.record.id], run)
            continue
        try:
            found[run.record.id], taken[run.record.id] = _scored(run, exams), run
        except Unreadable as problem:
            report_left_out(str(problem))
    return sorted(found.values(), key=lambda run: (run.record.seed, run.record.id))


def report_left_out(problem: str) -> None:
    console.print(f"Left out: {printable(problem)}", soft_wrap=True)


def right_answers(seeds: list[Scored]) -> NDArray[np.bool_]:
    """(seeds, samples)"""
    return np.array([run.predicted for run in seeds]) == seeds[0].exam.label


def _scored(run: Run, exams: dict[bytes, Exam]) -> Scored:
    record, classes = run.record, len(run.record.classes)
    test = run.predictions()
    label, view, predicted = test.label, test.view, test.predicted
    curves = record.stress.curves.values() if record.stress else ()
    confusion = confusion_matrix(label, predicted, classes)
    whole = (
        confusion.tolist() == record.confusion
        and all(
            abs(getattr(record.metrics, name) - score) < 1e-9 for name, score in scores(confusion).items()
        )
        and set(METRICS) <= set(record.intervals)
        and all(len(curve.levels) == len(curve.accuracy) for curve in curves)
    )
    if not whole:
        raise Unreadable(f"{run.folder / RECORD} is damaged, or its {PREDICTIONS} is: they do not agree.")
    key = label.tobytes() + view.tobytes() + test.index.tobytes()
    if key not in exams:  # the views' own numbers depend on the copies among the training rows too
        digest = hashlib.sha256(label.tobytes() + ranks(view).astype(view.dtype).tobytes()).hexdigest()
        exams[key] = Exam(digest, label.copy(), view.copy(), test.index.copy())
    setting, code = _keys(record.config.model_dump_json())
    specs = spec_key(record.model.hrrp, record.model.pc, record.model.fuse)
    return Scored(record, exams[key], predicted, f"{setting} {classes}", f"{code} {specs}")


@functools.lru_cache(8192)
def spec_key(*specs: str | None) -> str:
    """Equal for specs that differ only in the order of their options."""
    return repr([(name, sorted(options)) for name, options in (pieces(spec or "") for spec in specs)])


@functools.lru_cache(8192)
def _keys(config: str) -> tuple[str, str]:
    """A configuration's data and protocol, and its model's code and options."""
    setting = json.loads(config)
    code = [setting.pop("parts"), setting.pop("model_revision")]
    code += [setting.pop(key) for key in ("head", "start") if key in setting]
    del setting["sizes"], setting["split"]
    setting.pop("guarded", None)
    return json.dumps(setting, sort_keys=True), json.dumps(code, sort_keys=True)
