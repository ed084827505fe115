"""Stored runs, checked and counted once, with what they answered and what makes them comparable."""

import functools
import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from suite.measure.scores import METRICS, Labels
from suite.progress import console
from suite.records import Record
from suite.report.filters import pieces
from suite.report.table import printable
from suite.store import RECORD, Run, Unreadable


class Exam(NamedTuple):
    """The test samples that runs were scored on. Runs with equal ones share one copy."""

    digest: str
    label: Labels
    view: Labels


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
        return self.setting, self.record.split, self.exam.digest


def scored_runs(runs: Iterable[Run]) -> list[Scored]:
    """In order of seed. A run that several people's folders hold counts once, with all their devices."""
    found: dict[str, Scored] = {}
    exams: dict[bytes, Exam] = {}
    for run in runs:
        if earlier := found.get(run.record.id):
            earlier.record.costs = run.record.costs | earlier.record.costs
            if earlier.record.weights_sha256 == run.record.weights_sha256:
                earlier.record.stress = earlier.record.stress or run.record.stress
            continue
        try:
            found[run.record.id] = _scored(run, exams)
        except (Unreadable, OSError) as problem:
            report_left_out(str(problem))
    return sorted(found.values(), key=lambda run: (run.record.seed, run.record.id))


def report_left_out(problem: str) -> None:
    console.print(f"Left out: {printable(problem)}", soft_wrap=True)


def right_answers(seeds: list[Scored]) -> NDArray[np.bool_]:
    """(seeds, samples)"""
    return np.array([run.predicted for run in seeds]) == seeds[0].exam.label


def _scored(run: Run, exams: dict[bytes, Exam]) -> Scored:
    record, predictions, classes = run.record, run.predictions(), len(run.record.classes)
    sizes = {len(record.confusion), *map(len, record.confusion), predictions.probability.shape[1]}
    curves = record.stress.curves.values() if record.stress else ()
    whole = (
        sizes == {classes}
        and sum(map(sum, record.confusion)) == len(predictions.label)
        and set(METRICS) <= set(record.intervals)
        and all(len(curve.levels) == len(curve.accuracy) for curve in curves)
    )
    key = predictions.label.tobytes() + predictions.view.tobytes()
    if not whole or (key not in exams and not np.isin(predictions.label, range(classes)).all()):
        raise Unreadable(f"{run.folder / RECORD} is damaged: its parts and its predictions do not agree.")
    if key not in exams:
        exams[key] = Exam(hashlib.sha256(key).hexdigest(), predictions.label.copy(), predictions.view.copy())
    setting = record.config.model_dump_json(exclude={"parts", "sizes", "model_revision", "split"})
    code = record.config.model_dump_json(include={"parts", "model_revision"})
    return Scored(
        record,
        exams[key],
        predictions.predicted.astype(np.int32),
        _canonical(setting) + str(classes),
        _canonical(code) + spec_key(record.model.hrrp, record.model.pc, record.model.fuse),
    )


@functools.lru_cache(8192)
def spec_key(*specs: str | None) -> str:
    """Equal for specs that differ only in the order of their options."""
    return repr([(name, sorted(options)) for name, options in (pieces(spec or "") for spec in specs)])


@functools.lru_cache(8192)
def _canonical(text: str) -> str:
    return json.dumps(json.loads(text), sort_keys=True)
