"""The results folder: one subfolder a run, which appears whole or not at all. It needs no torch."""

import functools
import hashlib
import io
import json
import os
import shutil
import uuid
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
from filelock import FileLock, Timeout
from numpy.typing import NDArray
from pydantic import ValidationError

from suite.data.recipe import Guard
from suite.runs.predictions import Predictions
from suite.runs.records import FORMAT, Record
from suite.runs.reproduce import bench_command
from suite.runtime.files import DEFAULT_RESULTS, RECORD, Location, atomic_file, flush_to_disk
from suite.runtime.presence import present, running, suspended
from suite.runtime.progress import console
from zoo.errors import ZooError, require

PREDICTIONS, COMPACT, WEIGHTS = "predictions.npy", "predictions.npz", "weights.safetensors"
SEEN, SKETCHES, INHERITED = "seen.bin", "sketches.npy", "inherited.npz"
NOT_A_ZIP = (KeyError, EOFError, zipfile.BadZipFile, zlib.error)
RunReference = Location | dict[str, Any]  # a run's folder, id or record


class Unreadable(ZooError):
    """A stored file is damaged. Running its run again replaces it."""


@dataclass(frozen=True)
class Outcome:
    """A finished run that is not stored yet."""

    record: Record
    predictions: Predictions
    weights: bytes
    seen: bytes = b""  # the marks of the training and validation samples, 8 bytes each
    sketches: NDArray[np.void] | None = None  # of those samples
    inherited: bytes = b""  # both, for each run that its weights descend from


@dataclass(frozen=True)
class Run:
    """A stored run."""

    folder: Path
    record: Record

    @classmethod
    def open(cls, folder: Path) -> "Run":
        path = folder / RECORD
        text = path.read_bytes()
        try:
            return cls(folder, Record.model_validate_json(text))._migrated()
        except ValidationError as error:
            first = error.errors()[0]
            if first["loc"] == ("format",) and isinstance(first["input"], int) and first["input"] > FORMAT:
                raise ZooError(
                    f"{path} has run format {first['input']}. Upgrade hrrp-zoo to read it."
                ) from None
            raise Unreadable(
                f"{path} is damaged: {'.'.join(map(str, first['loc']))} {first['msg']}."
            ) from None

    def _migrated(self) -> "Run":
        """Format 1 also averaged over classes that were predicted, but that no test row has."""
        rows = self.record.confusion
        if self.record.format > 1 or all(map(any, rows)) or {*map(len, rows)} != {len(rows)}:
            return self
        from suite.measure.scores import intervals, scores

        confusion = np.array(rows)
        label, predicted = np.divmod(np.repeat(np.arange(confusion.size), confusion.ravel()), len(rows))
        view = np.arange(len(label))
        with suppress(Unreadable):  # which also know the rows that are not independent
            test = self.predictions()
            label, predicted, view = test.label, test.predicted, test.view
        metrics = self.record.metrics.model_copy(update=scores(confusion))
        changes = {"metrics": metrics, "intervals": intervals(label, predicted, view)}
        return Run(self.folder, self.record.model_copy(update=changes))

    def predictions(self) -> Predictions:
        path, classes = self._predictions_file, len(self.record.classes)
        try:
            found = _read_predictions(path, classes)
            least = -1 if self.record.task else 0
            if not (
                found.label.min() >= least and 0 <= found.label.max() < classes == found.probability.shape[1]
            ):
                raise ValueError("it has other classes than its record")
        except (OSError, ValueError, IndexError, TypeError, SyntaxError, TokenError, *NOT_A_ZIP) as error:
            raise Unreadable(f"{path} is missing or damaged: {error}") from None
        known = found.known
        if (
            abs(
                np.count_nonzero(known.predicted == known.label) / len(known.label)
                - self.record.metrics.accuracy
            )
            > 1e-9
        ):
            raise Unreadable(
                f"{self.folder / RECORD} is damaged, or its {PREDICTIONS} is: they do not agree."
            )
        return found

    @property
    def _predictions_file(self) -> Path:
        whole, compact = self.folder / PREDICTIONS, self.folder / COMPACT
        return compact if not whole.exists() and compact.exists() else whole

    def compact(self) -> None:
        """Keep each test row's predicted class and drop its probabilities, as for publishing."""
        _write_predictions(self.folder / COMPACT, self.predictions())
        (self.folder / PREDICTIONS).unlink(missing_ok=True)

    def weights(self) -> bytes:
        path, retrain = self.folder / WEIGHTS, f"To train it again: {bench_command([self.record])} --force"
        require(path.is_file(), f"The run {self.folder} is a record without its weights. {retrain}")
        weights = path.read_bytes()
        whole = hashlib.sha256(weights).hexdigest() == self.record.weights_sha256
        require(whole, f"{path} is damaged, or comes from another training than its record. {retrain}")
        return weights

    @property
    def _rows_seen(self) -> int:
        return self.record.counts.seen or self.record.counts.train + self.record.counts.val

    def seen(self) -> NDArray[np.uint64]:
        """The marks of the samples that the model was trained and chosen on."""
        path = self.folder / SEEN
        content = path.read_bytes() if path.is_file() else b""
        modalities = len(self.record.config.parts.keys() & {"hrrp", "pc"})
        require(
            len(content) == 8 * modalities * self._rows_seen,
            f"{path} is missing or damaged, so training samples cannot be left out. --all scores every row.",
        )
        return np.frombuffer(content, "<u8")

    def sketches(self) -> NDArray[np.void]:
        """Of those samples, by which to know near copies of them."""
        path = self.folder / SKETCHES
        with suppress(OSError, ValueError, EOFError):
            table = np.load(path, allow_pickle=False)
            if table.dtype.names and table.shape == (self._rows_seen,):
                return table
        raise ZooError(
            f"{path} is missing or damaged, so copies of training samples cannot be left out. "
            "--independent leaves out exact copies only."
        )

    def amend(self, change: Callable[[Record], Record]) -> "Run":
        """Rewrite the record as `change` of what is stored now."""
        with _lock(self.folder.parent, f"{self.record.id}-record"):
            record = change(Run.open(self.folder).record)
            with atomic_file(self.folder / RECORD) as scratch:
                scratch.write_bytes(as_json(record))
        return Run(self.folder, record)

    def with_views(self, view: NDArray[np.int64], guard: Guard) -> "Run":
        """Store other views for the test rows, and the intervals that follow from them."""
        from suite.runs.scoring import score

        test = replace(self.predictions(), view=view)
        counts = self.record.counts.model_copy(update={"test_views": len(np.unique(view))})
        changes = {
            "intervals": score(test, self.record.classes)["intervals"],
            "counts": counts,
            "guard": guard,
        }
        run = self.amend(lambda record: record.model_copy(update=changes))
        _write_predictions(self._predictions_file, test)  # last, so that a kill leaves it to do again
        return run


class Store:
    def __init__(self, folder: Location = DEFAULT_RESULTS) -> None:
        self.folder = Path(folder).expanduser()
        require(not self.folder.is_file(), f"The results folder {folder} is a file.")

    def finished(self, run_id: str) -> Run | None:
        """The run with this id, if it is stored and whole. Its weights may be missing."""
        try:
            run = Run.open(self.folder / run_id)
            run.predictions()
        except (FileNotFoundError, Unreadable):
            return None
        return run

    def runs(self) -> tuple[list[Run], list[str]]:
        """Every run in the folder or below it, and a message for each that cannot be read."""
        require(
            self.folder.is_dir(),
            f"There is no results folder {self.folder}. Run `zoo bench`, or set --results.",
        )
        found, problems = [], []
        for folder in self._run_folders():
            try:
                found.append(Run.open(folder))
            except (ZooError, OSError) as error:
                problems.append(str(error))
        return found, problems

    def locate(self, reference: RunReference) -> Run:
        """The run that is named by its folder, its record, or its id or the start of it."""
        name = reference["id"] if isinstance(reference, dict) else os.fspath(reference)
        path = Path(name).expanduser()
        path = path.parent if path.name in (RECORD, WEIGHTS) else path
        if (path / RECORD).is_file():
            return Run.open(path)
        folders = [folder for folder in self._run_folders() if name and folder.name.startswith(name)]
        matches = list(dict.fromkeys(folder.name for folder in folders))
        require(
            matches,
            f"'{name}' is neither a run's folder nor a run id in {self.folder}. See `zoo leaderboard`.",
        )
        require(len(matches) == 1, f"'{name}' starts several run ids: {', '.join(matches[:5])}.")
        run = Run.open(folders[0])
        for other in folders[1:]:
            with suppress(Unreadable):
                report_if_different(run, Run.open(other))
        return run

    @contextmanager
    def claim(self, run_id: str, wait: bool = True) -> Iterator[None]:
        """Hold the right to train a run. Another process waits for it, or gets `filelock.Timeout`.

        A holder that is suspended is passed by. Should it go on, its run replaces the same run.
        """
        lock, activity = _lock(self.folder, run_id), f"claim-{run_id}"
        with ExitStack() as held:
            while True:
                try:
                    held.enter_context(lock.acquire(timeout=0.5 * wait))
                    break
                except Timeout:
                    if suspended(activity) and not running(activity):
                        break
                    if not wait:
                        raise
            with present(activity):
                yield

    def checkpoint(self, run_id: str, part: str = "") -> bytes | None:
        """The state of a run that was interrupted, or of a `part` of it."""
        path = self._checkpoint_path(run_id, part)
        return path.read_bytes() if path.exists() else None

    def save_checkpoint(self, run_id: str, state: bytes, part: str = "") -> None:
        with atomic_file(self._checkpoint_path(run_id, part)) as scratch:
            scratch.write_bytes(state)

    def drop_checkpoint(self, run_id: str) -> None:
        for path in self.folder.glob(f".*{run_id}.checkpoint*"):  # with any that a kill left half written
            path.unlink(missing_ok=True)

    def _checkpoint_path(self, run_id: str, part: str) -> Path:
        return self.folder / f".{run_id}.checkpoint{part and '-'}{part}"

    def save(self, outcome: Outcome) -> Run:
        files = {
            WEIGHTS: outcome.weights,
            SEEN: outcome.seen,
            SKETCHES: _as_npy(outcome.sketches),
            PREDICTIONS: _as_npy(outcome.predictions.table()),
            **({INHERITED: outcome.inherited} if outcome.inherited else {}),
            RECORD: as_json(outcome.record),
        }
        return Run(self.publish(outcome.record.id, files), outcome.record)

    def publish(self, run_id: str, files: dict[str, bytes]) -> Path:
        """Make a folder appear with one rename, in place of any with its id."""
        final, scratch = self.folder / run_id, self.folder / f".{run_id}.partial-{uuid.uuid4().hex}"
        replaced = scratch.with_name(f"{scratch.name}-replaced")
        try:
            if final.exists():  # whatever its owner put in the folder stays there
                shutil.copytree(final, scratch, symlinks=True, ignore=lambda *_: files)
            scratch.mkdir(parents=True, exist_ok=True)
            for name, content in files.items():
                (scratch / name).write_bytes(content)
                flush_to_disk(scratch / name)
            if final.exists():
                final.rename(replaced)
            scratch.rename(final)
        finally:
            if replaced.exists() and not final.exists():
                replaced.rename(final)
            for leftover in self.folder.glob(f".{run_id}.partial-*"):
                shutil.rmtree(leftover, ignore_errors=True)
        self.drop_checkpoint(run_id)
        return final

    def _run_folders(self) -> list[Path]:
        """The shallowest first. Of several copies of a run, every command takes the first."""
        found = []
        for folder, subfolders, files in os.walk(self.folder):
            subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
            if RECORD in files:
                found.append(Path(folder))
        return sorted(found, key=lambda folder: len(folder.parts))


def report_if_different(taken: Run, other: Run) -> None:
    """Two machines can train one id to different weights."""
    if any(
        getattr(taken.record, key) != getattr(other.record, key) for key in ("weights_sha256", "confusion")
    ):
        a, b = (f"{run.folder} ({run.record.metrics.accuracy:.1%})" for run in (taken, other))
        console.print(f"Two copies of run {taken.record.id} differ: {a} is used, not {b}.", soft_wrap=True)


def _read_predictions(path: Path, classes: int) -> Predictions:
    content = path.read_bytes()
    if path.name == COMPACT:
        return Predictions.from_compact(np.load(io.BytesIO(content), allow_pickle=False), classes)
    start = content.index(b"\n", 10) + 1
    return Predictions.from_table(np.frombuffer(content, _row_type(content[:start]), offset=start))


def _write_predictions(path: Path, test: Predictions) -> None:
    with atomic_file(path) as scratch:
        scratch.write_bytes(as_compact(test) if path.name == COMPACT else _as_npy(test.table()))


def as_compact(test: Predictions) -> bytes:
    np.savez_compressed(file := io.BytesIO(), allow_pickle=False, **test.compact())
    return file.getvalue()


@functools.lru_cache(64)
def _row_type(header: bytes) -> np.dtype[Any]:
    """Over thousands of runs, `np.load` would spend most of its time parsing equal headers."""
    file = io.BytesIO(header)
    np.lib.format.read_magic(file)
    return np.lib.format.read_array_header_1_0(file)[2]


def _as_npy(table: NDArray[np.void] | None) -> bytes:
    np.save(file := io.BytesIO(), [] if table is None else table)
    return file.getvalue()


def as_json(record: Record) -> bytes:
    return json.dumps(record.model_dump(mode="json"), ensure_ascii=False).encode() + b"\n"


def _lock(results: Path, name: str) -> FileLock:
    """Its file stays: deleting it could leave two processes each with a lock of their own."""
    (results / ".locks").mkdir(parents=True, exist_ok=True)
    return FileLock(results / ".locks" / name)
