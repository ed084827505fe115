"""`mstar`: range profiles that Edwyn Brient derived from the public MSTAR collection (MIT licence)."""

import numpy as np

from suite.data.dataset import Dataset
from suite.data.download import PinnedFile
from suite.data.pickled_table import read_columns

SOURCE = PinnedFile(
    "https://raw.githubusercontent.com/EdwynBrient/HRRPclf-req-angles/"
    "f984700073d04217ef0bfd4b3658d96e8fe2a460/data/MSTAR_hrrp.pkl",
    "c252f0a36542150396bae56dae836f3bfee724e0a3bdf5570a22ebf8e55ab5be",
)


def mstar() -> Dataset:
    """2,747 profiles of ten ground vehicles, with their aspects."""
    table = read_columns(SOURCE.read())
    return Dataset(
        np.stack(table["hrrp"].tolist()),
        label=table["class_name"],
        aspect_deg=table["azimuth_deg"],
        name="mstar",
    )
