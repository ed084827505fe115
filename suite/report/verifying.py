"""Checks a pack against the data, the split and the protocol that it claims, without its model's code."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch

from suite.data.loading import DataSource, is_registered
from suite.measure.scores import ranks
from suite.measure.shares import open_set_shares
from suite.report.packs import unpack
from suite.report.rows import make_boards
from suite.report.table import printable
from suite.runs.fit import task_of
from suite.runs.plan import Plan, run_id
from suite.runs.planner import Planner
from suite.runs.predictions import Predictions
from suite.runs.records import Config, Record
from suite.runs.reproduce import request_of
from suite.runs.request import Request
from suite.runs.scoring import score
from suite.runs.store import COMPACT, RECORD, Run, Store, as_json
from suite.runs.tables import Records
from suite.runtime.files import DEFAULT_RESULTS, Location
from zoo.errors import ZooError, require
from zoo.specs import parse_spec

SELF_REPORTED = "self-reported"  # the folder that they are added to, where no `zoo bench` reuses them
_WHAT = {
    "data_hash": "data",
    "settings": "protocol",
    "training_revision": "training code",
    "guarded": "split",
}


def verify(
    pack: Location, data: DataSource | None = None, add: bool = False, results: Location = DEFAULT_RESULTS
) -> Records:
    """The rows of a pack that passes, or a `ZooError` with the cause.

    `add` puts them on the board in `results`. `data` is needed unless the runs are on a registered dataset.
    """
    with TemporaryDirectory() as scratch:
        manifest, planner, runs = unpack(pack, Path(scratch)), Planner(), []
        for name in dict.fromkeys(manifest.runs):
            try:
                runs.append(_checked(Path(scratch, name), manifest.plugins, planner, data))
            except ZooError as error:
                cause = str(error).replace(f"{scratch}/", "")
                raise ZooError(printable(f"Run {name} of {pack} is refused. {cause}")) from None
        rows = [row for board in make_boards(runs) for row in board.rows]
        require(
            sum(len(row.runs) for row in rows) == len(runs), f"{pack} is refused: a run was left out above."
        )
        if add:
            _add(runs, Store(results))
        return Records(row.model_dump(mode="json") for row in rows)


def _checked(folder: Path, plugins: dict[str, str], planner: Planner, data: DataSource | None) -> Run:
    run = Run.open(folder)
    record, test = run.record, run.predictions()
    _check_whole(record, folder.name, plugins)
    plan = planner.plan(_stand_in(record, data))
    _check_setting(record, plan)
    _check_answers(record, test, plan)
    (folder / RECORD).write_bytes(as_json(marked := record.model_copy(update={"self_reported": True})))
    return Run(folder, marked)


def _check_whole(record: Record, name: str, plugins: dict[str, str]) -> None:
    require(
        record.id == name == run_id(record.config, record.seed), "Its id does not follow from its settings."
    )
    named = {kind: parse_spec(spec)[0] for kind, spec in record.model if spec}
    built = {kind: part.name for kind, part in record.config.parts.items() if kind in ("hrrp", "pc", "fuse")}
    require(named == built, "Its model's name is not that of its settings.")
    require(
        bool(record.init) == bool(record.config.init), "It hides or invents the weights that it started from."
    )
    require(record.provenance.plugins == plugins, "Its plugins are not those that the pack names.")


def _stand_in(record: Record, data: DataSource | None) -> Request:
    """The request for the same board, with small built-in parts in place of the run's own."""
    request, config = request_of(record), record.config
    require(data is not None or is_registered(request.data), f"Give its data, {record.data}, with --data.")
    return replace(
        request,
        hrrp=request.hrrp and "cnn:width=1,depth=1",
        pc=request.pc and "pair-net",
        fuse=request.fuse and "concat",
        data=request.data if data is None else data,
        temporal=f"mean:frames={config.frames}" if config.frames else None,
        aspect=None if config.aspect_error is None else f"film:error={config.aspect_error}",
        input=None,
        loss=None,
        init=None,
        search=None,
        freeze=False,
    )


def _check_setting(record: Record, plan: Plan) -> None:
    ours, theirs = (
        config.model_dump(exclude={*Config.OF_THE_ROW}) for config in (plan.config, record.config)
    )
    for key in (key for key in Config.model_fields if ours.get(key) != theirs.get(key)):
        raise ZooError(
            f"It does not match the {_WHAT.get(key, key)} that it names: its {key} is {theirs.get(key)}, "
            f"and here that is {ours.get(key)}."
        )
    shown = {"split": plan.split.name, "overrides": plan.overrides, "task": plan.variant.task}
    shown |= {"data": plan.dataset.name} if is_registered(plan.request.data) else {}
    for key in (key for key, value in shown.items() if getattr(record, key) != value):
        raise ZooError(f"It gives its {key} as {getattr(record, key)}, and its settings say {shown[key]}.")


def _check_answers(record: Record, test: Predictions, plan: Plan) -> None:
    model, task, device = plan.blueprint.build(), task_of(plan.blueprint.task), torch.device("cpu")
    model.classes = plan.classes
    task.calibrate(model, *plan.sides(device))
    asked = task.test(model, plan.material(device))
    wanted = asked.predictions
    require(
        np.array_equal(test.index, wanted.index), f"Its test rows are not those of the split {record.split}."
    )
    require(np.array_equal(test.label, wanted.label), "Its labels are not those of the data.")
    require(np.array_equal(ranks(test.view), ranks(wanted.view)), "Its independent units are not the data's.")
    alike = (test.shares.keys(), test.novelty is None) == (wanted.shares.keys(), wanted.novelty is None)
    require(alike and record.ranked_by == task.ranked_by, "Its metrics are not those of its task.")
    again = (
        {}
        if test.novelty is None
        else open_set_shares(test.novelty, test.label >= 0, test.predicted == test.label)
    )
    for name in test.shares.keys() & again.keys():
        require(
            np.allclose(test.shares[name], again[name]), f"Its {name} does not follow from its predictions."
        )
    claimed = record.model_dump() | {"views": record.counts.test_views}
    for key, value in (score(test, asked.classes) | {"views": len(np.unique(test.view))}).items():
        require(_close(claimed[key], value), f"Its {key} are not those that its predictions give.")


def _close(claimed: Any, found: Any) -> bool:
    if isinstance(found, dict):
        return claimed.keys() == found.keys() and all(
            np.allclose(claimed[k], found[k], 0, 1e-6) for k in found
        )
    return claimed == found


def _add(runs: list[Run], store: Store) -> None:
    stored = store.runs()[0] if store.folder.is_dir() else []
    ours = {each.record.id: each.record.weights_sha256 for each in stored}
    for run in runs:
        known = ours.get(run.record.id, run.record.weights_sha256) == run.record.weights_sha256
        require(
            known, f"{store.folder} already has another training of run {run.record.id}. Nothing was added."
        )
    for run in (run for run in runs if run.record.id not in ours):
        files = {name: (run.folder / name).read_bytes() for name in (RECORD, COMPACT)}
        Store(store.folder / SELF_REPORTED).publish(run.record.id, files)
