"""Which of a file's named arrays hold the profiles."""

import numpy as np

from suite.data.importing.arrays import Array, described, is_one_hot, is_ramp, is_vector, is_whole
from suite.data.importing.detect.annotations import annotate, find_key, take_stated
from suite.data.importing.detect.channels import is_port, paired
from suite.data.importing.detect.clouds import has_envelope, take_clouds
from suite.data.importing.detect.drafts import Draft, Job
from suite.data.importing.formats import SWEEPS
from suite.data.importing.formats.contents import Contents
from suite.data.importing.formats.text import number
from suite.data.importing.names import Name
from suite.data.importing.notes import settle
from suite.data.importing.vocabulary import POLARISATIONS, polarisation, role, side, words
from suite.data.limits import MAX_CHANNELS
from suite.data.recipe import Reading
from zoo.errors import ZooError, require

_FEW_CHANNELS = 8
_VALUE_ROLES = (None, "profile", "cells", "data")


def draft_readings(job: Job, name: Name, sheet: str | None, contents: Contents) -> list[Draft]:
    """One, or one for each side or class where variables are named as in x_train and x_test."""
    for key in (key for key, array in contents.arrays.items() if array is None):
        require(
            role(key) not in ("label", "profile") and key != job.options.label_column,
            f"{job.files.full(name.file)}: '{key}' is an object, not an array. In MATLAB, save text with char "
            "or cellstr, and numbers as full matrices.",
        )
        job.note("Not read, being objects and not arrays", [key])
    arrays = {key: array for key, array in contents.arrays.items() if array is not None and array.size}
    wanted = job.options.variable if len(arrays) > 1 and job.options.variable != sheet else None
    most = max((array.size for array in arrays.values()), default=0)
    sides = list(dict.fromkeys(filter(None, map(side, arrays)))) if not wanted else []
    pieces: list[tuple[dict, dict[str, Array]]]
    if sheet and (job.options.classes_from or side(sheet)):
        pieces = [({"label": sheet} if job.options.classes_from else {"split": side(sheet)}, arrays)]
    elif job.options.classes_from:
        pieces = [({"label": key}, {key: a}) for key, a in arrays.items() if a.ndim > 1 and not is_vector(a)]
    elif len(sides) > 1 and all(side(key) for key, a in arrays.items() if a.size == most and a.ndim > 1):
        pieces = [({"split": s}, {k: a for k, a in arrays.items() if side(k) in (s, None)}) for s in sides]
    else:
        pieces = [({}, arrays)]
    drafts = [
        Draft(job, names, Reading(sheet=sheet, fixed=fixed)) for names in [[name]] for fixed, _ in pieces
    ]
    require(drafts, f"{job.files.full(name.file)} holds no matrix of profiles. Found: {described(arrays)}.")
    for draft, (_, own) in zip(drafts, pieces, strict=True):
        _fill(draft, contents, dict(own), wanted and find_key(draft, wanted, own, "--variable"))
    return drafts


def _fill(draft: Draft, contents: Contents, arrays: dict[str, Array], wanted: str | None) -> None:
    job, reading, table, found = draft.job, draft.reading, contents.table, described(arrays)
    if job.like.points or not job.like.cells or len(arrays) > 1:
        take_clouds(draft, contents, arrays, wanted)
    stated = take_stated(draft, contents, arrays)
    if (
        table
        and job.options.cell_columns
        and len(arrays) > 1
        and not reading.points
        and not wanted
        and len(table.names) > 4
    ):
        # The columns are given, so their headings do not matter.
        reading.profiles, reading.axes, reading.cell_columns = (
            ["*"],
            ["sample", "cell"],
            job.options.cell_columns,
        )
        arrays = {key: a for key, a in arrays.items() if a.ndim == 1 and (role(key) or len(arrays) < 32)}
    elif keys := [wanted] if wanted in arrays else _profile_keys(draft, arrays):
        array = arrays[keys[0]]
        arrays = {
            key: a
            for key, a in arrays.items()
            if not any(key in own for own in (keys, *draft.ports.values()))
        }
        reading.profiles = ["*"] if len(contents.arrays) == 1 else keys
        _find_axes(draft, array, arrays | stated, bool(table))
        headings = [table.names[j] for j in table.places[keys[0]]] if table else [""]
        if "db" in words(headings[0] or keys[0]) and not reading.parts and array.dtype.kind != "c":
            job.recipe.scale = job.recipe.scale or "db"
        if len(headings) > 2 and is_ramp(
            ranges := np.array([number(text, True) for text in headings], complex)
        ):
            job.found_ranges(ranges)
    elif not reading.points:
        raise ZooError(f"{draft.path} holds no profiles or points. Found: {found}.")
    annotate(draft, arrays, stated)


def _profile_keys(draft: Draft, arrays: dict[str, Array]) -> list[str]:
    """One variable, or several that are channels or the parts of complex values."""
    job = draft.job
    keys_of = paired(
        draft,
        {key: a for key, a in arrays.items() if a.size > 1 and np.ravel(a.flat[0]).dtype.kind in "iufc"},
    )
    numeric = {name: arrays[keys[0]] for name, keys in keys_of.items()}
    if ports := {
        name: keys
        for name, keys in keys_of.items()
        if is_port(name) and (draft.reading.frequency or len(keys) > 1)
    }:
        draft.ports = ports
        return next(iter(ports.values()))
    by_name = {polarisation(key) or key.lower(): key for key in numeric}
    if job.channel_names and not draft.names[0].channel and len(numeric) > 1:
        named = (
            by_name.get(c.lower()) or find_key(draft, c, numeric, "--channels") for c in job.channel_names
        )
        chosen = list(named) if set(by_name) & {*POLARISATIONS} or len(_likely(draft, numeric)) > 1 else []
        if chosen:
            return [key for name in chosen for key in keys_of[name]]
    likely = _likely(draft, numeric)
    chosen = list({id(array): key for key, array in likely.items()}.values())  # a link is a second name
    if (
        len({polarisation(key) for key in chosen} - {None}) == len(chosen)
        and len({a.shape for a in likely.values()}) == 1
    ):
        chosen.sort(key=lambda key: str(polarisation(key)))
        job.recipe.channels = job.recipe.channels or [str(polarisation(key)).upper() for key in chosen]
    elif len(chosen) > 1:
        earlier = [own.profiles for own in job.like.files if own.profiles and {*own.profiles} <= {*chosen}]
        ways = ["--variable NAME", "--channels NAME,NAME"]
        ways = ["--classes-from variables"] * (len(likely) == len(arrays) and job.files.one_file) + ways
        require(
            earlier,
            f"{draft.path} has several arrays that could be the profiles: {described(likely)}. {settle(*ways)}",
        )
        chosen = earlier[0]
        job.recipe.channels = job.like.channels
    if not any(len(keys_of[name]) > 1 for name in chosen):
        draft.reading.parts = None
    return [key for name in chosen for key in keys_of[name]]


def _likely(draft: Draft, numeric: dict[str, Array]) -> dict[str, Array]:
    long = {
        key: a for key, a in numeric.items() if not is_vector(a) or (a.size >= 8 and not is_ramp(a.ravel()))
    }
    likely = {
        k: a for k, a in long.items() if role(k) in _VALUE_ROLES or not (is_vector(a) or is_one_hot(a[:64]))
    }
    if draft.reading.points:
        count = len(draft.first.clouds[0])

        def is_profiles(key: str, a: Array) -> bool:
            if role(key) in ("profile", "cells", "data") or a.dtype.kind == "O":
                return role(key) == "profile" or not is_vector(a)
            # A mask, a normal or a colour has a value for each point.
            per_point = count in a.shape and (is_whole(a[:64]).all() or not has_envelope(a))
            return a.ndim > 1 and min(a.shape[-2:]) > 4 and not per_point

        likely = {key: a for key, a in likely.items() if is_profiles(key, a)}
    else:
        likely = likely or long or numeric
    if len(likely) > 1:
        largest = max(likely.values(), key=lambda a: a.size * (1 + 8 * (a.dtype.kind == "O")))
        likely = {key: a for key, a in likely.items() if role(key) == "profile" or not _is_beside(a, largest)}
    for wanted in ("profile", "cells"):
        likely = {key: array for key, array in likely.items() if role(key) == wanted} or likely
    return likely


def _is_beside(array: Array, largest: Array) -> bool:
    """Whether an array has just a few values for each row or column of a far larger one."""
    if largest.dtype.kind == "O":
        return array.dtype.kind != "O" and array.size <= 4 * len(largest)
    few = any(length in array.shape and array.size <= 4 * length for length in largest.shape if length > 1)
    return few and 2 * array.size <= largest.size


def _find_axes(draft: Draft, array: Array, others: dict[str, Array], table: bool) -> None:
    """All but whether samples or cells come first."""
    job, shape = draft.job, array.squeeze().shape
    draft.only_cells = array.dtype.kind == "O" or draft.names[0].suffix in SWEEPS
    draft.oriented = len(shape) < 2 or draft.only_cells
    draft.reading.axes = ["sample", "cell"] if len(shape) > 1 or (table and len(array) == 1) else ["cell"]
    if len(shape) > 2:
        samples = {other.size for key, other in others.items() if role(key) in ("label", "maybe label")}
        order = sorted(range(len(shape)), key=lambda axis: (shape[axis] in samples, shape[axis]))
        axis = next((axis for axis in order if shape[axis] == job.channels), order[0])
        require(
            len(shape) == 3 and shape[axis] <= min(max(_FEW_CHANNELS, job.channels or 0), MAX_CHANNELS),
            f"{draft.path} has an array of shape {array.shape}, but only samples, cells and up to "
            f"{_FEW_CHANNELS} channels are expected. Are there more channels? {settle('--channels COUNT')}",
        )
        draft.reading.axes.insert(axis, "channel")
