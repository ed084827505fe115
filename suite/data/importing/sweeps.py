"""Frequency sweeps to range profiles."""

import numpy as np

from suite.data.dataset import MAX_CELLS
from suite.data.importing.arrays import Array, is_ramp
from suite.data.importing.formats.contents import Sweep, check_size
from suite.data.importing.names import Name
from suite.data.importing.options import Job, listing, settle
from suite.data.importing.part import Part
from suite.simulate.range_profile import range_profiles
from zoo.errors import ZooError, require

DEFAULT_CELLS = 512
_NEGLIGIBLE = 1e-6  # a share of the strongest channel's energy: a solver's rounding, or an unused port


def parts_from_sweeps(sweeps: list[tuple[Name, Sweep]], job: Job) -> list[Part]:
    for name, sweep in sweeps:
        order = np.argsort(sweep.frequencies)
        sweep.frequencies, sweep.values = sweep.frequencies[order], sweep.values[..., order]
        _check(name, sweep, *sweeps[0], job)
    channels = _channels(sweeps, job)
    band = sweeps[0][1].frequencies / 1e9
    job.note(f"Sweeps: {len(band)} frequencies from {band[0]:g} to {band[-1]:g} GHz.")
    parts = []
    for name, sweep in sweeps:
        hrrp = to_profiles(name, sweep.values[:, channels], job)
        wanted = job.options.angle_column
        angles = {key: values for key, values in sweep.angles.items() if wanted in (None, key)}
        parts.append(Part(name, hrrp, rows=len(hrrp), angles=angles, only_cells=True, views=True))
    return parts


def to_profiles(name: Name, values: Array, job: Job) -> Array:
    path, count = job.full(name.file), values.shape[-1]
    cells = job.cells or max(DEFAULT_CELLS, 1 << (count - 1).bit_length())
    require(
        count <= cells <= MAX_CELLS,
        f"{path} has {count:,} frequencies, too many for profiles of {min(cells, MAX_CELLS):,} cells.",
    )
    check_size(path, values.size // count * cells * 4)
    job.note(
        f"Sweeps became magnitudes in {cells} cells, by a Hamming window and the inverse FFT (see --cells)."
    )
    profiles = np.empty((*values.shape[:-1], cells), np.float32)
    for start in range(0, len(values), 1024):
        profiles[start : start + 1024] = range_profiles(values[start : start + 1024], cells)
    return profiles


def _check(name: Name, sweep: Sweep, first_name: Name, first: Sweep, job: Job) -> None:
    path, frequencies = job.full(name.file), sweep.frequencies
    require(len(frequencies) >= 3, f"{path} has {len(frequencies)} frequencies, too few for a range profile.")
    require(is_ramp(frequencies), f"{path}: the frequencies are not evenly spaced, as the inverse FFT needs.")
    require(np.isfinite(sweep.values).all(), f"{path} holds NaN or infinity. Repair or remove it.")
    same = len(frequencies) == len(first.frequencies) and np.allclose(frequencies, first.frequencies, 1e-5)
    if not same or sweep.channels != first.channels:
        described = [
            f"{len(s.frequencies)} frequencies from {s.frequencies[0]:g} to {s.frequencies[-1]:g} Hz "
            f"({listing(s.channels, 4)})"
            for s in (sweep, first)
        ]
        raise ZooError(
            f"{path} has {described[0]}, but {first_name.file} has {described[1]}. "
            "One is cut short, or their range cells would differ."
        )


def _channels(sweeps: list[tuple[Name, Sweep]], job: Job) -> list[int]:
    name, first = sweeps[0]
    path, known = job.full(name.file), [channel.lower() for channel in first.channels]
    wanted = [channel for channel in job.channel_names if not name.channel or channel in known]
    if wanted:
        require(
            set(wanted) <= set(known),
            f"{path} has the channels {listing(first.channels, 16)}: see --channels.",
        )
        chosen = [known.index(channel) for channel in wanted]
    else:
        energy = sum((np.abs(sweep.values) ** 2).sum((0, 2)) for _, sweep in sweeps)
        chosen = np.flatnonzero(energy >= _NEGLIGIBLE * np.max(energy)).tolist()
        if job.channels == len(known) and not name.channel:
            chosen = list(range(len(known)))
        # Both components of a field are the echo. Of a network's parameters, only the user knows which is.
        require(
            len(chosen) in (1, job.channels or (2 if first.angles else 1)),
            f"{path} has several channels: {listing((first.channels[c] for c in chosen), 16)}. "
            + settle(f"--channels {first.channels[chosen[0]]}"),
        )
    job.note(f"Channels: {', '.join(first.channels[channel] for channel in chosen)}.")
    return chosen
