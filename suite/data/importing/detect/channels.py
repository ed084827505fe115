"""Channels, complex values kept as two real arrays, and whether the values are sweeps."""

import re
from collections import defaultdict
from typing import Any

import numpy as np

from suite.data.importing.arrays import Array, distinct, is_vector
from suite.data.importing.detect.drafts import Draft, Job
from suite.data.importing.formats import SWEEPS
from suite.data.importing.formats.contents import Variables
from suite.data.importing.notes import listing, stop
from suite.data.importing.vocabulary import role, spaced, words

_PART_OF = {
    **dict.fromkeys(("re", "real", "i"), "re"),
    **dict.fromkeys(("im", "imag", "imaginary", "q"), "im"),
    **dict.fromkeys(("mag", "magnitude", "amp", "amplitude", "lin", "linear"), "mag"),
    **dict.fromkeys(_DB := ("db", "dbm", "dbsm", "log", "logmag"), "mag"),
    **dict.fromkeys(("phase", "ph", "deg", "degrees", "rad", "radians", "angle", "ang"), "phase"),
}
_HERTZ = {"ghz": 1e9, "mhz": 1e6, "khz": 1e3, "hz": 1.0}
_NEGLIGIBLE = 1e-6  # a share of the strongest channel's energy: a solver's rounding, or an unused port


def is_port(name: str) -> bool:
    return bool(re.fullmatch(r"s[1-4]{2}|etheta|ephi", name.lower()))


def paired(draft: Draft, numeric: Variables) -> dict[str, list[str]]:
    """The keys of each set of values: one, or two for its parts. The frequency axis is taken out first."""
    reading, options, sets = draft.reading, draft.job.options, defaultdict[Any, dict[str, str]](dict)
    for key, array in numeric.items():
        along = any(array.size in other.shape and other is not array for other in numeric.values())
        band = role(key) == "frequency" and is_vector(array) and along and not reading.frequency
        if band and (draft.suffix in SWEEPS or distinct(array) == array.size > 2):
            reading.frequency, reading.hertz = key, hertz(array.real, key)
            continue
        tokens = re.findall(r"[^\W\d_]+\d*", spaced(key))
        part = next((_PART_OF[token] for token in tokens if token in _PART_OF), "")
        own = sets[" ".join(t for t in tokens if t not in (*_PART_OF, "part", "v")), array.shape]
        own[key if part in own or not part else part] = key
    found, kinds = (
        {},
        [("re", "im"), ("mag", "phase")][: 1 + bool(reading.frequency or options.domain == "frequency")],
    )
    for (stem, _), own in sets.items():
        if kind := next((kind for kind in kinds if own.keys() >= {*kind}), None):
            found[stem.upper() if is_port(stem) else stem or "echo"] = keys = [own.pop(part) for part in kind]
            reading.parts = options.parts or ("re,im" if "re" in kind else _polar_units(keys, numeric))
        found |= {key: [key] for key in own.values()}
    return found


def _polar_units(keys: list[str], numeric: Variables) -> Any:
    said, (magnitude, phase) = set(words(" ".join(keys))), (numeric[key] for key in keys)
    radians = said & {"rad", "radians"} or (not said & {"deg", "degrees"} and np.abs(phase).max() <= 6.3)
    return f"{'db' if said & {*_DB} or magnitude.min() < 0 else 'mag'},{'rad' if radians else 'deg'}"


def hertz(band: Array, key: str = "") -> float:
    """The unit of a frequency axis, by its name or else by where radars work."""
    named = [_HERTZ[word] for word in words(key.lower()) if word in _HERTZ]
    return named[0] if named else 1e9 if band.max() < 400 else 1e6 if band.max() < 4e5 else 1.0


def choose_channels(job: Job, drafts: list[Draft]) -> None:
    """Polarisations that are files, and the ports or field components of sweeps."""
    in_paths = sorted({name.channel.upper() for draft in drafts for name in draft.names if name.channel})
    chosen = [name.upper() for name in job.channel_names if name.upper() not in in_paths]
    if 0 < len(chosen) < len(job.channel_names):
        raise stop(f"{job.files.path} has only the channels {listing(in_paths)}.")
    if in_paths and (not job.channel_names or (chosen and len(in_paths) > 1)):
        job.recipe.channels = in_paths
    if not (drafts := [draft for draft in drafts if draft.ports]):
        return
    known = {name.upper(): name for draft in drafts for name in draft.ports}
    if not (chosen or in_paths) and {name.upper() for name in job.like.channels} <= known.keys():
        chosen = [name.upper() for name in job.like.channels]
    if not chosen:
        energy = dict.fromkeys(known, 0.0)
        for draft in drafts:
            for name, keys in draft.ports.items():
                energy[name.upper()] += sum((abs(p.hrrp) ** 2).sum() for p in draft.parts(64, profiles=keys))
        least = 0 if job.channels == len(known) and not in_paths else _NEGLIGIBLE * max(energy.values())
        chosen = [key for key in known if not energy[key] < least]
        # Both components of a field are the echo. Of a network's parameters, only the user knows which is.
        if len(chosen) not in (1, job.channels or 1 + ("EPHI" in known)):
            raise drafts[-1].stop(f"has several channels: {listing(chosen, 16)}.", f"--channels {chosen[0]}")
    for draft in drafts:
        if not all(known.get(key) in draft.ports for key in chosen):
            raise draft.stop(f"has the channels {listing(draft.ports, 16)}: see --channels.")
        draft.reading.profiles = [key for name in chosen for key in draft.ports[known[name]]]
    job.recipe.channels = job.recipe.channels if in_paths else [known[key] for key in chosen]


def settle_domain(job: Job, drafts: list[Draft]) -> None:
    kinds = {_holds_sweeps(draft): draft for draft in drafts}
    if len(kinds) > 1:
        problem = f"holds sweeps, and {kinds[False].names[0].file} does not."
        raise kinds[True].stop(problem, "--domain frequency", "--exclude GLOB")
    if True in kinds:
        job.recipe.domain, job.recipe.cells = "frequency", job.recipe.cells or job.like.cells
    for draft in drafts if False in kinds else ():
        draft.reading.frequency, draft.reading.hertz = None, 1.0


def _holds_sweeps(draft: Draft) -> bool:
    job, reading, contents, hrrp = draft.job, draft.reading, draft.contents(), draft.first.hrrp
    if reading.frequency and contents.get(reading.frequency).size != hrrp.shape[2]:
        reading.frequency = None  # a value for each sample
    signs = (hrrp.dtype.kind == "c") + bool(contents.table) if reading.frequency else 0
    stated = "frequency" if draft.suffix in SWEEPS else job.options.domain
    sweeps = stated == "frequency" if stated else signs == 2
    ranged = "range" in map(role, contents.arrays) or role(reading.profiles[0]) == "profile"
    if signs and not (sweeps or stated or ranged):
        if not job.like.cells:
            problem = f"has values beside the frequencies '{reading.frequency}': sweeps, or range profiles?"
            raise draft.stop(problem, "--domain frequency", "--domain range")
        sweeps = job.like.domain == "frequency"
    if sweeps and hrrp.dtype.kind != "c" and "mag" in map(_PART_OF.get, words(reading.profiles[0])):
        raise draft.stop("holds magnitudes without their phase, from which no range profile follows.")
    return sweeps
