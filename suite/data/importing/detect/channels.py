"""Channels, complex values kept as two real arrays, and whether the values are sweeps."""

import re
from collections import defaultdict
from typing import Any

import numpy as np

from suite.data.importing.arrays import Array, is_ramp, is_vector
from suite.data.importing.detect.drafts import Draft, Job
from suite.data.importing.formats import SWEEPS
from suite.data.importing.notes import listing, settle
from suite.data.importing.vocabulary import role, spaced, words
from zoo.errors import require

_PARTS = {
    "re": "re real i",
    "im": "im imag imaginary q",
    "phase": "phase ph deg degrees rad radians angle ang",
}
_PARTS["mag"] = "mag magnitude amp amplitude db logmag log lin linear dbm dbsm"
_PART_OF = {word: part for part, text in _PARTS.items() for word in text.split()}
_NEGLIGIBLE = 1e-6  # a share of the strongest channel's energy: a solver's rounding, or an unused port


def is_port(name: str) -> bool:
    return bool(re.fullmatch(r"s[1-4]{2}|etheta|ephi", name.lower()))


def paired(draft: Draft, numeric: dict[str, Array]) -> dict[str, list[str]]:
    """The keys of each set of values: one, or two for its parts. The frequency axis is taken out first."""
    reading, options = draft.reading, draft.job.options
    for key, array in numeric.items():
        along = any(array.size in other.shape and other is not array for other in numeric.values())
        if role(key) == "frequency" and is_vector(array) and along and not reading.frequency:
            band = array.real.ravel()
            if draft.names[0].suffix in SWEEPS or is_ramp(band) or len(np.unique(band)) == len(band) > 2:
                reading.frequency, reading.hertz = key, hertz(band, key)
    sets = defaultdict[Any, dict[str, str]](dict)
    for key in (key for key in numeric if key != reading.frequency):
        tokens = re.findall(r"[^\W\d_]+\d*", spaced(key))
        part = next((_PART_OF[token] for token in tokens if token in _PART_OF), "")
        stem = " ".join(token for token in tokens if token not in _PART_OF and token not in ("part", "v"))
        own = sets[stem, numeric[key].shape]
        own[key if part in own or not part else part] = key
    found = {}
    for (stem, _), own in sets.items():
        polar = own.keys() >= {"mag", "phase"} and (reading.frequency or options.domain == "frequency")
        if own.keys() >= {"re", "im"} or polar:
            keys = [
                own.pop(part) for part in (("re", "im") if own.keys() >= {"re", "im"} else ("mag", "phase"))
            ]
            found[stem.upper() if is_port(stem) else stem or "echo"] = keys
            reading.parts = options.parts or _parts_of(*keys, numeric)
        found |= {key: [key] for key in own.values()}
    return found


def _parts_of(first: str, second: str, numeric: dict[str, Array]) -> Any:
    said = {*words(first), *words(second)}
    if "re" in map(_PART_OF.get, said):
        return "re,im"
    db = said & {"db", "dbm", "dbsm", "log", "logmag"} or numeric[first].min() < 0
    degrees = said & {"deg", "degrees"} or (
        not said & {"rad", "radians"} and np.abs(numeric[second]).max() > 6.3
    )
    return f"{'db' if db else 'mag'},{'deg' if degrees else 'rad'}"


def hertz(band: Array, key: str = "") -> float:
    """The unit of a frequency axis, by its name or else by where radars work."""
    units = {"ghz": 1e9, "mhz": 1e6, "khz": 1e3, "hz": 1.0}
    named = [units[word] for word in words(key.lower()) if word in units]
    return named[0] if named else 1e9 if band.max() < 400 else 1e6 if band.max() < 4e5 else 1.0


def choose_channels(job: Job, drafts: list[Draft]) -> None:
    """Polarisations that are files, and the ports or field components of sweeps."""
    in_paths = sorted({name.channel.upper() for draft in drafts for name in draft.names if name.channel})
    asked = [name.upper() for name in job.channel_names]
    require(
        not {*asked} & {*in_paths} or {*asked} <= {*in_paths},
        f"{job.files.path} has only the channels {listing(in_paths)}.",
    )
    if (in_paths and not {*asked} & {*in_paths} and len(in_paths) > 1) or (in_paths and not asked):
        job.recipe.channels = in_paths
    if not (drafts := [draft for draft in drafts if draft.ports]):
        return
    known = {name.upper(): name for draft in drafts for name in draft.ports}
    chosen = [name for name in asked if name not in in_paths]
    if not chosen and not in_paths and {name.upper() for name in job.like.channels} <= known.keys():
        chosen = [name.upper() for name in job.like.channels]
    if not chosen:
        energy = {
            key: sum(
                np.square(np.abs(p.hrrp)).sum()
                for d in drafts
                if name in d.ports
                for p in d.parts(64, False, profiles=d.ports[name])
            )
            for key, name in known.items()
        }
        chosen = [key for key in known if not energy[key] < _NEGLIGIBLE * max(energy.values())]
        chosen = list(known) if job.channels == len(known) and not in_paths else chosen
        # Both components of a field are the echo. Of a network's parameters, only the user knows which is.
        require(
            len(chosen) in (1, job.channels or 1 + ("EPHI" in known)),
            f"{drafts[-1].path} has several channels: {listing(chosen, 16)}. {settle(f'--channels {chosen[0]}')}",
        )
    for draft in drafts:
        has = all(known.get(key) in draft.ports for key in chosen)
        require(has, f"{draft.path} has the channels {listing(draft.ports, 16)}: see --channels.")
        draft.reading.profiles = [key for name in chosen for key in draft.ports[known[name]]]
    job.recipe.channels = job.recipe.channels if in_paths else [known[key] for key in chosen]


def settle_domain(job: Job, drafts: list[Draft]) -> None:
    sweeps = []
    for draft in drafts:
        reading, contents = draft.reading, draft.contents()
        complex_values = draft.first.hrrp.dtype.kind == "c"
        ranged = (
            any(role(key) == "range" for key in contents.arrays) or role(reading.profiles[0]) == "profile"
        )
        if (
            reading.frequency
            and contents.arrays.get(reading.frequency, draft.first.hrrp[0, 0]).size
            != draft.first.hrrp.shape[2]
        ):
            reading.frequency = None  # a value for each sample
        sure = draft.names[0].suffix in SWEEPS or bool(
            reading.frequency and contents.table and complex_values
        )
        sweeps.append(sure or job.options.domain == "frequency")
        if (
            not (sure or job.options.domain or ranged)
            and reading.frequency
            and (complex_values or contents.table)
        ):
            require(
                job.like.cells,
                f"{draft.path} has values beside the frequencies '{reading.frequency}': sweeps, or range profiles? "
                + settle("--domain frequency", "--domain range"),
            )
            sweeps[-1] = job.like.domain == "frequency"
        said = "mag" in map(_PART_OF.get, words(reading.profiles[0]))
        require(
            not (sweeps[-1] and said) or complex_values,
            f"{draft.path} holds magnitudes without their phase, from which no range profile follows.",
        )
        if not sweeps[-1]:
            reading.frequency, reading.hertz = None, 1.0
    mixed = f"{drafts[sweeps.index(any(sweeps))].path} holds sweeps, and {drafts[sweeps.index(all(sweeps))].path} does not."
    require(len(set(sweeps)) == 1, f"{mixed} {settle('--domain frequency', '--exclude GLOB')}")
    if sweeps[0]:
        job.recipe.domain, job.recipe.cells = "frequency", job.recipe.cells or job.like.cells
