"""`zoo pretrain`: from options to stored weights, which `--init` takes."""

import hashlib
import math
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from suite.data.dataset import Dataset
from suite.data.guard.seen import sketch_table
from suite.data.importing import ImportOptions, import_samples
from suite.data.loading import is_registered, load_dataset
from suite.data.samples import Samples
from suite.data.splits import Splitter
from suite.data.views import Index, marks
from suite.runs.components import component_of
from suite.runs.memory import Memory, inherited, packed
from suite.runs.pretrained import PRETRAINING, Method, Pretraining
from suite.runs.store import INHERITED, WEIGHTS, Store
from suite.runtime.device import describe_device, pick_device, working_on
from suite.runtime.errors import reported_as_failure
from suite.runtime.files import DEFAULT_RESULTS, Location
from suite.runtime.progress import progress
from suite.runtime.seeding import seeded
from suite.runtime.weights import pack
from suite.simulate.jobs import Pieces, resumable
from suite.train.batches import Rows
from suite.train.checkpoint import Checkpoint, History
from suite.train.pretraining import loop
from suite.train.pretraining.batches import Batches
from suite.train.pretraining.objective import Objective
from zoo.errors import ZooError, require
from zoo.model import create_model
from zoo.pretrained import load_pretrained, weights_file
from zoo.specs import resolve, signature_of

STEPS, STEPS_ON_OWN, FAMILIES = 16_000, 2_000, 128
MAX_STEPS, MAX_FAMILIES = 10**8, 4_096
_CHECKPOINT_SECONDS = 20


def pretrain(
    hrrp: str = "hrrp-base",
    *,
    data: Location | Samples | None = None,
    split: str | None = None,
    steps: int | None = None,
    families: int | None = None,
    from_scratch: bool = False,
    seed: int = 0,
    device: str = "auto",
    results: Location = DEFAULT_RESULTS,
    options: ImportOptions | None = None,
) -> Path:
    """Train an encoder without labels, and give the folder to pass as `init`.

    It learns from simulated targets, and from the profiles of `data`: all of them, or with `split` those of
    the training side. With `data` it goes on from the encoder's own weights, unless `from_scratch`.
    `families` counts the families of meshes to solve. A call that was stopped goes on when it is repeated.
    """
    spec, chosen, store = resolve("hrrp", hrrp), pick_device(device), Store(results)
    steps = (STEPS if data is None else STEPS_ON_OWN) if steps is None else steps
    families = FAMILIES * (data is None) if families is None else families
    require(1 <= steps <= MAX_STEPS, f"--steps must be from 1 to {MAX_STEPS:,}, not {steps:,}.")
    require(
        0 <= families <= MAX_FAMILIES, f"--families must be from 0 to {MAX_FAMILIES:,}, not {families:,}."
    )
    require(0 <= seed < 2**32, f"The seed is from 0 to {2**32 - 1}, not {seed}.")
    require(data is not None or not split, "--split chooses among the rows of --data: add that.")
    own, memories = (None, []) if data is None else _own_rows(data, split, options or ImportOptions())
    channels, cells = (1, 256) if own is None else own.arrays["hrrp"].shape[1:]
    sized = own is not None or {"channels", "length"} & signature_of(spec.entry.load()).parameters.keys()
    with seeded(seed, 0), reported_as_failure():
        model = create_model(hrrp, num_classes=2, hrrp_length=cells, channels=channels)
        require(not model.is_classical, f"'{spec}' is a classical model, with no encoder to pretrain.")
        goes_on = own is not None and not from_scratch and weights_file(model.hrrp)
        method = Method(
            hrrp=component_of(spec),
            steps=steps,
            families=families,
            seed=seed,
            revision=loop.REVISION,
            shape=(channels, cells) if sized else None,
            start=_sha256(load_pretrained(model.hrrp)) if goes_on else None,
            rows=_sha256(memories[0].marks.tobytes())[:16] if memories else None,
        )
        objective = Objective(model)
    name = _sha256(method.model_dump_json().encode())[:16]
    with store.claim(name), resumable() as pieces:
        if _is_whole(folder := store.folder / name):
            return folder
        batches = Batches(seed, _solved(pieces, seed, families), own, method.shape)
        history = _train(objective, batches, steps, chosen, store, name)
        weights = pack(model.hrrp.state_dict())
        curves: dict[str, Any] = {key: value for key, value in vars(history).items() if key != "step"}
        record = Pretraining(
            id=name, method=method, weights_sha256=_sha256(weights), device=describe_device(chosen), **curves
        )
        files = {
            WEIGHTS: weights,
            INHERITED: packed(memories),
            PRETRAINING: record.model_dump_json().encode(),
        }
        return store.publish(name, files)


def _own_rows(
    data: Location | Samples, split: str | None, options: ImportOptions
) -> tuple[Rows, list[Memory]]:
    source: Any = data
    if not isinstance(data, Samples):
        source = (
            load_dataset(source, options) if split or is_registered(data) else import_samples(data, options)
        )
    require(source.hrrp is not None, f"{source.name} has no range profiles to pretrain on.")
    require(not split or isinstance(source, Dataset), "A split needs labels: give a suite.Dataset.")
    folds = Splitter(source).folds(split) if split else []
    require(len(folds) <= 1, f"{split} tests every row once, so it leaves none to pretrain on.")
    rows: Index = folds[0].train if folds else np.arange(len(source))
    require(len(rows) >= 2, "Pretraining needs at least two profiles.")
    arrays = {"hrrp": source.hrrp}
    marked, sketches = marks(arrays, rows)[0], sketch_table(arrays, np.zeros(len(source), np.int64), rows)
    recorded = not folds or bool(folds[0].guard.recordings)  # without labels, there is no telling
    memory = Memory(marked, sketches, [], recorded, source.digest() if isinstance(source, Dataset) else "")
    return Rows(arrays, rows, torch.device("cpu")), [memory]


def _solved(pieces: Pieces, seed: int, families: int) -> torch.Tensor | None:
    if not families:
        return None
    from suite.simulate.corpus.shapes import solve_family  # imports Embree

    sweeps = []
    with progress("Solving random meshes", families) as advance:
        for arrays in pieces.done([(solve_family, seed, number) for number in range(families)], None):
            sweeps.append(arrays["sweeps"])
            advance()
    return torch.from_numpy(np.concatenate(sweeps))


def _train(
    objective: Objective, batches: Batches, steps: int, device: torch.device, store: Store, name: str
) -> History:
    checkpoint = Checkpoint(store.checkpoint(name), partial(store.save_checkpoint, name), _CHECKPOINT_SECONDS)
    with progress("Pretraining", math.ceil(steps / loop.ROUND)) as advance:
        shown = 0

        def show(history: History) -> None:
            nonlocal shown
            advance(history.epochs - shown, f"loss {history.train_loss[-1]:.3f}")
            shown = history.epochs

        with reported_as_failure(), working_on(device):
            return loop.pretrain(objective, batches, steps, device, checkpoint, show)


def _is_whole(folder: Path) -> bool:
    with suppress(OSError, ZooError):
        inherited(folder)
        return bool(Pretraining.open(folder).weights(folder))
    return False


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
