"""Frequency sweeps to range profiles."""

import numpy as np

from suite.data.importing.arrays import is_ramp
from suite.data.importing.files import Files
from suite.data.importing.load.extract import Part
from suite.data.limits import MAX_CELLS, check_size
from suite.data.range_profile import LIGHT_SPEED, range_profiles
from zoo.errors import require

_DEFAULT_CELLS = 512


def transform_sweeps(files: Files, parts: list[Part]) -> None:
    recipe, first = files.recipe, None
    recipe.frequencies = most = max(part.hrrp.shape[2] for part in parts)
    recipe.cells = cells = recipe.cells or min(MAX_CELLS, max(_DEFAULT_CELLS, 1 << (most - 1).bit_length()))
    check_size(files.path, sum(part.hrrp[..., 0].size for part in parts) * cells * 4)
    for part in parts:
        path, sweeps, band = files.full(part.name.file), part.hrrp, part.columns.pop("frequency", None)
        count = sweeps.shape[2]
        require(
            3 <= count <= cells, f"{path} has {count:,} frequencies, but {cells:,} cells need 3 to {cells:,}."
        )
        if band is not None:
            require(len(band) == count, f"{path} has {len(band)} frequencies, but sweeps of {count} values.")
            sweeps, band = (sweeps[..., ::-1], band[::-1]) if band[0] > band[-1] else (sweeps, band)
            require(
                is_ramp(band), f"{path}: the frequencies are not evenly spaced, as the inverse FFT needs."
            )
            band = band.real * part.reading.hertz
            words = f"{count} frequencies from {band[0] / 1e9:g} to {band[-1] / 1e9:g} GHz"
            first, step = first or (band, f"{part.name.file} has {words}"), np.ptp(band) / (count - 1)
            require(
                len(first[0]) == count and np.allclose(band, first[0], 0, step / 2),
                f"{path} has {words}, but {first[1]}. One is cut short, or their range cells would differ.",
            )
            recipe.cell_size = recipe.cell_size or float(f"{LIGHT_SPEED / (2 * step * cells):.6g}")
        part.hrrp = np.empty((*sweeps.shape[:2], cells), np.float32)
        for start in range(0, len(sweeps), 1024):
            part.hrrp[start : start + 1024] = range_profiles(sweeps[start : start + 1024], cells)
    files.note(
        f"Sweeps became magnitudes in {cells} cells, by a Hamming window and the inverse FFT (see --cells)."
    )
