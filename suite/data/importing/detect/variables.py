"""Which of a file's named arrays hold the profiles."""

from typing import Any

import numpy as np

from suite.data.importing.arrays import Array, described, distinct, is_one_hot, is_ramp, is_vector, is_whole
from suite.data.importing.detect.annotations import annotate, take_stated
from suite.data.importing.detect.channels import is_port, paired
from suite.data.importing.detect.clouds import has_envelope, take_clouds
from suite.data.importing.detect.drafts import Draft, Job
from suite.data.importing.formats import SWEEPS
from suite.data.importing.formats.contents import Contents, Variables
from suite.data.importing.formats.text import as_numbers
from suite.data.importing.names import Name
from suite.data.importing.notes import listing, stop
from suite.data.importing.vocabulary import polarisation, role, side, words
from suite.data.limits import MAX_CHANNELS
from suite.data.recipe import Reading

_FEW_CHANNELS = 8
_VALUE_ROLES = (None, "profile", "cells", "data")


def sheets_of(job: Job, workbook: Contents) -> list[str]:
    titles, wanted = list(workbook.sheets or ()), job.options.variable
    if not titles:
        raise stop(f"{workbook.path} is empty, or holds no table of numbers.")
    if wanted not in titles and len(titles) > 1 and not (all(map(side, titles)) or job.options.classes_from):
        problem = f"{workbook.path} has several sheets of numbers: {listing(titles)}."
        raise stop(problem, "--variable SHEET", "--classes-from variables")
    return [wanted] if wanted in titles else titles


def draft_readings(job: Job, name: Name, sheet: str | None, contents: Contents) -> list[Draft]:
    """One, or one for each side or class where variables are named as in x_train and x_test."""
    for key in (key for key, array in contents.arrays.items() if array is None):
        if role(key) in ("label", "profile") or key == job.options.label_column:
            advice = "In MATLAB, save text with char or cellstr, and numbers as full matrices."
            raise stop(f"{contents.path}: '{key}' is an object, not an array. {advice}")
        job.note("Not read, being objects and not arrays", [key])
    arrays = {key: array for key, array in contents.arrays.items() if array is not None and array.size}
    wanted = job.options.variable if len(arrays) > 1 and job.options.variable != sheet else None
    most = max((array.size for array in arrays.values()), default=0)
    sides = list(dict.fromkeys(filter(None, map(side, arrays)))) if not wanted else []
    pieces: list[tuple[Any, Variables]] = []
    if sheet and (job.options.classes_from or side(sheet)):
        pieces = [({"label": sheet} if job.options.classes_from else {"split": side(sheet)}, arrays)]
    elif job.options.classes_from:
        pieces = [({"label": key}, {key: a}) for key, a in arrays.items() if a.ndim > 1 and not is_vector(a)]
    elif len(sides) > 1 and all(side(key) for key, a in arrays.items() if a.size == most and a.ndim > 1):
        pieces = [({"split": s}, {k: a for k, a in arrays.items() if side(k) in (s, None)}) for s in sides]
    names, drafts = [name], []
    for fixed, own in pieces or [({}, arrays)]:
        drafts.append(draft := Draft(job, names, Reading(sheet=sheet, fixed=fixed)))
        _fill(draft, contents, contents.beside | own, wanted and draft.find(wanted, own, "--variable"))
    return drafts


def _fill(draft: Draft, contents: Contents, arrays: Variables, wanted: str | None) -> None:
    job, reading, table, found = draft.job, draft.reading, contents.table, described(arrays)
    if job.like.points or not job.like.cells or len(contents.arrays) > 1:
        take_clouds(draft, contents, arrays, wanted)
    stated, cells = take_stated(draft, contents, arrays), job.options.cell_columns
    if table and cells and len(table.places) > 1 and len(table.names) > 4 and not (reading.points or wanted):
        # The columns are given, so their headings do not matter.
        reading.profiles, reading.axes, reading.cell_columns = ["*"], ["sample", "cell"], cells
        keys = [key for key, own in table.places.items() if len(own) > 1 or own[0] in table.positions(cells)]
    elif keys := [wanted] if wanted in arrays else _profile_keys(draft, arrays):
        reading.profiles, array = ["*"] if len(contents.arrays) == 1 else keys, arrays[keys[0]]
        _find_axes(draft, array, arrays | stated, bool(table))
        headings = [table.names[j] for j in table.places.get(keys[0], [0])] if table else [""]
        if "db" in words(headings[0] or keys[0]) and not reading.parts and array.dtype.kind != "c":
            job.recipe.scale = job.recipe.scale or "db"
        if is_ramp(ranges := as_numbers(np.array(headings))):
            job.found_ranges(ranges)
    elif not reading.points:
        raise draft.stop(f"holds no profiles or points. Found: {found}.")
    taken = set(keys).union([reading.frequency], *draft.ports.values())
    annotate(draft, {key: array for key, array in arrays.items() if key not in taken}, stated)


def _profile_keys(draft: Draft, arrays: Variables) -> list[str]:
    """One variable, or several that are channels or the parts of complex values."""
    job, reading = draft.job, draft.reading
    numeric = {key: a for key, a in arrays.items() if a.size > 1 and np.ravel(a.flat[0]).dtype.kind in "iufc"}
    keys_of = paired(draft, numeric)
    draft.ports = {n: keys for n, keys in keys_of.items() if is_port(n) and (reading.frequency or keys[1:])}
    if draft.ports:
        return next(iter(draft.ports.values()))
    likely = _likely(draft, numeric := {name: arrays[keys[0]] for name, keys in keys_of.items()})
    chosen = list({id(array): key for key, array in likely.items()}.values())  # a link is a second name
    polarised = {polarisation(key): key for key in numeric if polarisation(key)}
    several = len(numeric if polarised else likely) > 1
    if job.channel_names and several and not draft.names[0].channel:
        chosen = [polarised.get(c.lower()) or draft.find(c, numeric, "--channels") for c in job.channel_names]
    elif {*chosen} <= {*polarised.values()} and len({array.shape for array in likely.values()}) == 1:
        chosen.sort(key=lambda key: str(polarisation(key)))
        job.recipe.channels = job.recipe.channels or [str(polarisation(key)).upper() for key in chosen]
    elif len(chosen) > 1:
        earlier = [own.profiles for own in job.like.files if own.profiles and {*own.profiles} <= {*chosen}]
        if not earlier:
            ways = ["--classes-from variables"] * (len(likely) == len(arrays) and job.files.one_file)
            problem = f"has several arrays that could be the profiles: {described(likely)}."
            raise draft.stop(problem, *ways, "--variable NAME", "--channels NAME,NAME")
        chosen, job.recipe.channels = earlier[0], job.like.channels
    keys = [key for name in chosen for key in keys_of[name]]
    reading.parts = reading.parts if len(keys) > len(chosen) else None
    return keys


def _likely(draft: Draft, numeric: Variables) -> Variables:
    long = {k: a for k, a in numeric.items() if not is_vector(a) or (a.size >= 8 and not is_ramp(a.ravel()))}
    others = {key for key, a in long.items() if is_vector(a) or is_one_hot(a[:64], len(a[:64]))}
    likely = {key: a for key, a in long.items() if role(key) in _VALUE_ROLES or key not in others}
    if draft.reading.points:
        likely = {key: a for key, a in likely.items() if _is_profiles(key, a, len(draft.first.clouds[0]))}
    else:
        likely = likely or long or numeric
    if len(likely) > 1:
        largest = max(likely.values(), key=lambda a: a.size * (1 + 8 * (a.dtype.kind == "O")))
        likely = {key: a for key, a in likely.items() if role(key) == "profile" or not _is_beside(a, largest)}
    for wanted in ("profile", "cells"):
        likely = {key: array for key, array in likely.items() if role(key) == wanted} or likely
    return likely


def _is_profiles(key: str, array: Array, points: int) -> bool:
    """Beside clouds, a mask, a normal or a colour has a value for each point, and no target's envelope."""
    if role(key) in _VALUE_ROLES[1:] or polarisation(key) or array.dtype.kind == "O":
        return bool(role(key) == "profile" or polarisation(key) or not is_vector(array))
    if array.ndim < 2 or min(array.shape[-2:]) <= 4:
        return False
    mask = is_whole(array[:64]).all() and distinct(array[:64]) <= 64
    return points not in array.shape or (not mask and has_envelope(array))


def _is_beside(array: Array, largest: Array) -> bool:
    """Whether an array has just a few values for each row or column of a far larger one."""
    if largest.dtype.kind == "O":
        return array.dtype.kind != "O" and array.size <= 4 * len(largest)
    few = any(length in array.shape and array.size <= 4 * length for length in largest.shape if length > 1)
    return few and 2 * array.size <= largest.size


def _find_axes(draft: Draft, array: Array, others: Variables, table: bool) -> None:
    """All but whether samples or cells come first."""
    channels, shape = draft.job.channels, array.squeeze().shape
    draft.only_cells = array.dtype.kind == "O" or draft.suffix in SWEEPS
    draft.oriented = len(shape) < 2 or draft.only_cells
    draft.reading.axes = ["sample", "cell"] if len(shape) > 1 or (table and len(array) == 1) else ["cell"]
    if len(shape) > 2:
        samples = {other.size for key, other in others.items() if role(key) in ("label", "maybe label")}
        axis = min(range(3), key=lambda axis: (shape[axis] != channels, shape[axis] in samples, shape[axis]))
        if len(shape) > 3 or shape[axis] > min(max(_FEW_CHANNELS, channels or 0), MAX_CHANNELS):
            expected = f"only samples, cells and up to {_FEW_CHANNELS} channels are expected"
            raise draft.stop(f"has an array of shape {array.shape}, but {expected}.", "--channels COUNT")
        draft.reading.axes.insert(axis, "channel")
