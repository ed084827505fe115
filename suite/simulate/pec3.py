"""`pec3`: the three conducting bodies of Point-HRRP-Net, shipped solved and scanned.

`python -m suite.simulate.pec3` solves `pec3.toml` again and replaces `pec3.npz`.
"""

from pathlib import Path

import numpy as np

from suite.data.dataset import Dataset
from suite.runtime.files import atomic_file
from suite.simulate.bodies import assemble, observe
from suite.simulate.description import read_channels, read_description
from suite.simulate.lidar import GRID

RECIPE = Path(__file__).with_suffix(".toml")
SOLVED = Path(__file__).with_suffix(".npz")


def pec3(channels: str = "vv") -> Dataset:
    """Cone, cylinder and cone-cylinder at 181 aspects. `channels` is vv, hh or vv+hh."""
    description = read_description(RECIPE).model_copy(update={"channels": read_channels(channels)})
    with np.load(SOLVED) as solved:
        return assemble(description, solved["fields"], solved["clouds"] / np.float32(GRID), "pec3")


def regenerate() -> None:
    fields, clouds = observe(read_description(RECIPE))
    with atomic_file(SOLVED) as scratch:
        np.savez_compressed(scratch, fields=fields, clouds=(clouds * GRID).astype(np.int16))


if __name__ == "__main__":
    regenerate()
