"""Which of a file's named arrays hold the profiles and the clouds."""

import numpy as np

from suite.data.dataset import MAX_CHANNELS
from suite.data.importing.annotations import annotate
from suite.data.importing.arrays import Array, described, is_one_hot, is_ramp, is_vector
from suite.data.importing.clouds import as_clouds
from suite.data.importing.columns import is_position
from suite.data.importing.formats.contents import Variables
from suite.data.importing.names import Name
from suite.data.importing.options import Job, listing, settle
from suite.data.importing.part import Part
from suite.data.importing.stacking import pad_together
from suite.data.importing.vocabulary import POLARISATIONS, polarisation, role, side, words
from zoo.errors import ZooError, require

_FEW_CHANNELS = 8
_VALUE_ROLES = (None, "profile", "cells", "data")
_REAL, _IMAGINARY = {"re", "real", "i"}, {"im", "imag", "imaginary", "q"}


def parts_from_variables(name: Name, variables: Variables, job: Job, wanted: str | None) -> list[Part]:
    """One part, or one a side where the variables are named as in x_train and x_test."""
    arrays = {key: array for key, array in variables.items() if array is not None and array.size}
    if len(arrays) < len(variables):
        _report_unreadable(name, [key for key, array in variables.items() if array is None], job)
    sides = dict.fromkeys(filter(None, map(side, arrays))) if len(arrays) > 1 and not wanted else {}
    if len(sides) < 2 or any(array.ndim > 1 and side(key) is None for key, array in _large(arrays).items()):
        return [_part(name, arrays, job, wanted)]
    parts = []
    for this in sides:
        part = _part(name, {key: a for key, a in arrays.items() if side(key) in (this, None)}, job, None)
        part.columns["split"] = this
        part.section = f" {this}"
        parts.append(part)
    return parts


def _large(arrays: dict[str, Array]) -> dict[str, Array]:
    most = max(array.size for array in arrays.values())
    return {key: array for key, array in arrays.items() if array.size == most}


def _report_unreadable(name: Name, keys: list[str], job: Job) -> None:
    for key in keys:
        require(
            role(key) not in ("label", "profile") and key != job.options.label_column,
            f"{job.full(name.file)}: '{key}' is an object, not an array. In MATLAB, save text with char or "
            "cellstr, and numbers as full matrices.",
        )
    job.note("Not read, being objects and not arrays", keys)


def _part(name: Name, arrays: dict[str, Array], job: Job, wanted: str | None) -> Part:
    part, found = Part(name), dict(arrays)
    wanted = wanted if list(arrays) != [""] else None
    key = _find(wanted, arrays, "--variable", name, job) if wanted else None
    if not job.model_cells or job.model_points or len(arrays) > 1:
        _take_clouds(part, arrays, key, job)
    stated = _take_stated(name, arrays, job) if len(found) > 1 else {}
    keys = [key] if key in arrays else _profile_keys(name, arrays, part.clouds is not None, job)
    if keys:
        values = [arrays.pop(key) for key in keys]
        if keys != [""]:
            job.note("Profiles", [" + ".join(f"'{key}'" for key in keys)])
        part.hrrp = _joined(part, keys, values, arrays | dict(stated.values()), job)
        _check_domain(part, keys[0], arrays, job)
    elif part.clouds is None:
        raise ZooError(f"{job.full(name.file)} holds no profiles or points. Found: {described(found)}.")
    if arrays or stated:
        annotate(part, arrays, stated, job)
    return part


def _find(wanted: str, arrays: dict[str, Array], option: str, name: Name, job: Job) -> str:
    spelled = wanted.strip().lower().replace(".", "/")
    matches = [key for key in arrays if f"/{key}".lower().replace(".", "/").endswith(f"/{spelled}")]
    if wanted not in arrays and len(matches) != 1:
        raise ZooError(
            f"{job.full(name.file)} has no single '{wanted}' for {option}. Found: {described(arrays)}."
        )
    return wanted if wanted in arrays else matches[0]


def _take_clouds(part: Part, arrays: dict[str, Array], wanted: str | None, job: Job) -> None:
    for key, array in arrays.items():
        named = role(key) == "cloud"
        if not named and (wanted not in (None, key) or role(key) == "profile" or key not in _large(arrays)):
            continue
        # Labels beside a narrow matrix make it a table of samples.
        if not named and array.ndim == 2 and any(other.size == len(array) > 1 for other in arrays.values()):
            continue
        if as_clouds(part, array, named, job):
            del arrays[key]
            return


def _take_stated(name: Name, arrays: dict[str, Array], job: Job) -> dict[str, tuple[str, Array]]:
    """The variables that --label-column and --angle-column name, by role."""
    stated = {}
    for what, wanted in (("label", job.options.label_column), ("angle", job.options.angle_column)):
        if wanted and (wanted in arrays or not is_position(wanted)):
            try:
                key = _find(wanted, arrays, f"--{what}-column", name, job)
            except ZooError:
                if job.labelled and not (what == "angle" and wanted in name.angles):
                    raise
            else:
                stated[what] = key, arrays.pop(key)
    return stated


def _is_numeric(array: Array) -> bool:
    return (array[0] if array.dtype.kind == "O" else array).dtype.kind in "iufc" and array.size > 1


def _profile_keys(name: Name, arrays: dict[str, Array], has_clouds: bool, job: Job) -> list[str]:
    """One variable, or several that are channels or the real and imaginary parts."""
    numeric = {key: array for key, array in arrays.items() if _is_numeric(array)}
    if len(numeric) == 1 and not has_clouds:
        return list(numeric)
    if job.channel_names and not name.channel and numeric:
        by_polarisation = {polarisation(key): key for key in numeric}
        return [
            by_polarisation.get(c) or _find(c, numeric, "--channels", name, job) for c in job.channel_names
        ]
    likely = {}
    for key, array in numeric.items():
        if is_vector(array):
            if role(key) in _VALUE_ROLES and array.size >= 8 and not is_ramp(array.ravel()):
                likely[key] = array
        elif role(key) in _VALUE_ROLES or not is_one_hot(array[:64]):
            likely[key] = array
    if has_clouds:
        likely = {key: a for key, a in likely.items() if role(key) == "profile" or not is_vector(a)}
        likely = {
            key: a for key, a in likely.items() if a.dtype.kind == "O" or min(a.shape[-2:]) > 4 or role(key)
        }
    elif not likely:
        likely = {key: a for key, a in numeric.items() if a.size >= 8 and not is_ramp(a.ravel())} or numeric
    if len(likely) > 1:
        largest = max(likely.values(), key=lambda a: a.size * (1 + 8 * (a.dtype.kind == "O")))
        likely = {key: a for key, a in likely.items() if role(key) == "profile" or not _is_beside(a, largest)}
    for roles in (("profile",), ("cells",)):
        likely = {key: array for key, array in likely.items() if role(key) in roles} or likely
    keys = list(likely)
    if len(keys) > 1 and len({array.shape for array in likely.values()}) == 1:
        if len(set(map(polarisation, keys)) & set(POLARISATIONS)) == len(keys):
            return sorted(keys, key=lambda key: str(polarisation(key)))
        if _is_complex_pair(keys) or _is_complex_pair(keys := keys[::-1]):
            return keys
    require(
        len(keys) <= 1,
        f"{job.full(name.file)} has several arrays that could be the profiles: {described(likely)}. "
        + settle("--variable NAME", "--channels NAME,NAME"),
    )
    return keys


def _is_beside(array: Array, largest: Array) -> bool:
    """Whether an array has just a few values for each row or column of a far larger one."""
    if largest.dtype.kind == "O":
        return array.dtype.kind != "O" and array.size <= 4 * len(largest)
    return 2 * array.size <= largest.size and any(
        length in array.shape and array.size <= 4 * length for length in largest.shape if length > 1
    )


def _is_complex_pair(keys: list[str]) -> bool:
    return len(keys) == 2 and bool(_REAL & set(words(keys[0]))) and bool(_IMAGINARY & set(words(keys[1])))


def _joined(part: Part, keys: list[str], values: list[Array], others: dict[str, Array], job: Job) -> Array:
    """(rows, channels, cells), or the other way round if `part.oriented` is left false."""
    path = job.full(part.name.file)
    if not all(map(_is_numeric, values)):
        raise ZooError(f"{path}: {listing(keys)} must hold numbers, and more than one.")
    blocks = [_three_axes(part, array, others, job) for array in values]
    if len(blocks) == 1:
        return blocks[0]
    require(len({block.shape for block in blocks}) == 1, f"{path}: {listing(keys)} differ in shape.")
    if _is_complex_pair(keys):
        return blocks[0] + 1j * blocks[1]
    return np.concatenate(blocks, 1)


def _three_axes(part: Part, array: Array, others: dict[str, Array], job: Job) -> Array:
    path = job.full(part.name.file)
    if array.dtype.kind == "O":
        require(
            all(item.ndim == 1 and item.size and item.dtype.kind in "iufc" for item in array),
            f"{path}: each cell of a cell array must hold one profile. Save matrices as separate files.",
        )
        part.lengths = np.array([len(item) for item in array])
        part.rows, part.only_cells = len(array), True
        return pad_together([item[None, None] for item in array], int(part.lengths.max()), job)
    squeezed = array.squeeze()
    if squeezed.ndim == 1:
        return squeezed[None, None]
    part.oriented = False
    if squeezed.ndim == 2:
        return squeezed[:, None]
    samples = {other.size for key, other in others.items() if role(key) in ("label", "maybe label")}
    order = sorted(
        range(squeezed.ndim), key=lambda axis: (squeezed.shape[axis] in samples, squeezed.shape[axis])
    )
    axis = next((axis for axis in order if squeezed.shape[axis] == job.channels), order[0])
    if squeezed.ndim > 3 or squeezed.shape[axis] > min(max(_FEW_CHANNELS, job.channels or 0), MAX_CHANNELS):
        raise ZooError(
            f"{path} has an array of shape {array.shape}, but only samples, cells and up to {_FEW_CHANNELS} "
            f"channels are expected. Are there more channels? {settle('--channels COUNT')}"
        )
    return np.moveaxis(squeezed, axis, 1)


def _check_domain(part: Part, key: str, others: dict[str, Array], job: Job) -> None:
    if not others or job.options.domain or part.hrrp.dtype.kind != "c" or role(key) == "profile":
        return
    axes = {role(other): other for other, array in others.items() if array.size in part.hrrp.shape[::2]}
    if "frequency" in axes and "range" not in axes and is_ramp(others[axes["frequency"]].ravel()):
        raise ZooError(
            f"{job.full(part.name.file)} has complex values beside the frequencies '{axes['frequency']}': "
            f"sweeps, or range profiles? {settle('--domain frequency', '--domain range')}"
        )
