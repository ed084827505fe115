"""`ships8`: eight ships after section 4.1 of MSDP-Net, made on first use and then cached."""

from collections.abc import Callable

import numpy as np

from suite.data.dataset import Dataset
from suite.runtime.progress import progress
from suite.simulate.cached import made_once
from suite.simulate.threads import map_in_threads
from zoo.errors import require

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
    return made_once("ships8", f"r{REVISION}-{samples}", lambda: generate(samples))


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
