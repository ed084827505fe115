"""The dataset `sats12`, made on first use and then cached."""

from functools import partial
from itertools import batched
from typing import Any

import numpy as np

from suite.data.dataset import Dataset
from suite.data.range_profile import LIGHT_SPEED
from suite.runtime.progress import console, progress
from suite.simulate.cached import made_once
from suite.simulate.jobs import joined, resumable
from suite.simulate.sats import fingerprint
from zoo.errors import require

VERSION = 1  # any change to the data needs a new one, with a new fingerprint
BUILDS, MAX_BUILDS = 400, 4_000
_VALIDATION, _TEST = 0.075, 0.4  # of the builds. The test is large so that intervals are narrow
_TYPES, _BUILDS_A_JOB = 12, 24


def sats12(builds: int = BUILDS, seed: int = 0) -> Dataset:
    """Twelve types of spacecraft, with `builds` of each. Only the defaults give the published benchmark."""
    require(
        3 <= builds <= MAX_BUILDS,
        f"builds counts those of each type, from 3 to {MAX_BUILDS:,}, not {builds}.",
    )
    require(0 <= seed < 2**32, f"The seed is from 0 to {2**32 - 1}, not {seed}.")
    dataset = made_once("sats12", f"v{VERSION}-{builds}-{seed}", partial(generate, builds, seed))
    dataset.mesh_of = partial(_mesh_of, builds, seed)
    if (builds, seed) == (BUILDS, 0):
        if fingerprint.matches(dataset):
            dataset.stand_for(fingerprint.DIGEST)
        else:
            console.print(
                f"Warning: this machine's sats12 is not the published version {VERSION}, so its runs get "
                "boards of their own. Please report that, with the output of `zoo doctor`."
            )
    return dataset


def generate(builds: int, seed: int, processes: int | None = None) -> Dataset:
    from suite.simulate.sats.fleet import TYPES
    from suite.simulate.sats.passes import CELLS, STEP_HZ, VIEWS, Serial, observe  # imports Numba

    serials = [Serial(*each) for each in _serials(builds, seed)]
    jobs = [(observe, list(some)) for some in batched(serials, _BUILDS_A_JOB)]
    if builds >= BUILDS:
        console.print("Making sats12, which takes some minutes and is done once.")
    found = []
    with resumable() as pieces, progress("Simulating sats12", len(serials) * VIEWS) as advance:
        for arrays in pieces.done(jobs, processes if len(jobs) > 2 else 1):
            found.append(arrays)
            advance(len(arrays["hrrp"]))
    columns = joined(found)
    _, label, side, _ = np.repeat(serials, VIEWS, 0).T
    return Dataset(
        columns.pop("hrrp"),
        columns.pop("points"),
        label=label,
        classes=list(TYPES),
        aspect_deg=columns.pop("aspect_deg"),
        group=np.arange(len(label)) // VIEWS,
        sequence=np.arange(len(label)) // VIEWS,
        split=side,
        meta=columns,
        channels=["VV", "HH"],
        cell_size=LIGHT_SPEED / (2 * STEP_HZ * CELLS),
        name="sats12",
    )


def _serials(builds: int, seed: int) -> list[tuple[int, int, int, int]]:
    """A smaller dataset is part of a larger one, side by side."""
    val, test = max(1, round(builds * _VALIDATION)), max(1, round(builds * _TEST))
    sides = list(enumerate([builds - val - test, val, test]))
    return [(seed, label, side, n) for label in range(_TYPES) for side, count in sides for n in range(count)]


def _mesh_of(builds: int, seed: int, group: int) -> Any:
    from suite.simulate.sats.passes import Serial, craft_of

    scanner = craft_of(Serial(*_serials(builds, seed)[group])).scanner
    return scanner.vertices[scanner.faces]
