"""`ships8`: eight ships after section 4.1 of MSDP-Net, made on first use and then cached."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np
from filelock import FileLock
from platformdirs import user_cache_path

from suite.data.dataset import Dataset
from suite.data.npz import read_dataset, save_dataset
from suite.runtime.progress import console, progress
from suite.simulate.threads import map_in_threads
from zoo.errors import ZooError, require

REVISION = 1  # raise it whenever the data changes, so that no cache goes stale
MIN_SAMPLES, MAX_SAMPLES = 7, 50_000
GRAZING_DEG = (2.0, 10.0)
ROLL_DEG = 6.0
PITCH_DEG = 2.0
OFFSET_M = 12.0  # how far the range gate can miss the ship's middle


def ships8(samples: int = 2000) -> Dataset:
    """Eight ships of 60-250 m at 9 GHz, with `samples` views of each."""
    require(
        MIN_SAMPLES <= samples <= MAX_SAMPLES,
        f"samples counts the views of each ship, from {MIN_SAMPLES} to {MAX_SAMPLES:,}, not {samples}.",
    )
    path = user_cache_path("hrrp-zoo", appauthor=False) / f"ships8-r{REVISION}-{samples}.npz"
    if dataset := _cached(path):
        return dataset
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            if not (dataset := _cached(path)):  # another process may have made it while this one waited
                dataset = generate(samples)
                save_dataset(dataset, path, overwrite=True)
    except (OSError, ZooError) as error:
        console.print(f"ships8 cannot be cached, so it will be made again next time: {error}")
    return dataset or generate(samples)


def generate(samples: int, threads: int | None = None) -> Dataset:
    """Views at evenly spaced aspects from bow to stern, each in a random pose, split 70/15/15 by class."""
    from suite.simulate.ships.fleet import fleet
    from suite.simulate.ships.views import CELLS, POINTS, Ship, pose  # imports Numba

    ships = {name: Ship(solids) for name, solids in fleet().items()}
    aspects = (np.arange(samples) + 0.5) * 180 / samples
    hrrp = np.empty((len(ships), samples, CELLS), np.float32)
    clouds = np.empty((len(ships), samples, POINTS, 3), np.float32)
    held = round(0.15 * samples)
    sides = np.repeat([0, 1, 2], [samples - 2 * held, held, held])

    with progress("Simulating ships8 (once)", len(ships) * samples) as advance:

        def observe(job: tuple[int, Ship], checkpoint: Callable[[], None]) -> None:
            label, ship = job
            rng = np.random.default_rng([1, label])
            for view, aspect in enumerate(aspects):
                checkpoint()
                roll, pitch, offset = rng.uniform(-1, 1, 3) * [ROLL_DEG, PITCH_DEG, OFFSET_M]
                rows = pose(aspect, rng.uniform(*GRAZING_DEG), roll, pitch)
                hrrp[label, view] = ship.profile(rows, offset, rng)
                clouds[label, view] = ship.cloud(rows, rng)
                advance()

        map_in_threads(observe, enumerate(ships.values()), threads, lambda: None)

    return Dataset(
        hrrp.reshape(-1, CELLS),
        clouds.reshape(-1, POINTS, 3),
        label=np.repeat(np.arange(len(ships)), samples),
        classes=list(ships),
        aspect_deg=np.tile(aspects, len(ships)),
        group=np.arange(len(ships) * samples),
        split=np.random.default_rng(0).permuted(np.tile(sides, (len(ships), 1)), axis=1).ravel(),
        name="ships8",
    )


def _cached(path: Path) -> Dataset | None:
    with suppress(Exception):  # absent or damaged, and damage can raise nearly anything
        dataset = read_dataset(path)
        dataset.name = "ships8"
        if dataset.arrays().keys() >= {"hrrp", "points", "classes", "aspect_deg", "group", "split"}:
            return dataset
    return None
