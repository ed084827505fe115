"""Point clouds: telling them from profiles, and finding their coordinates."""

import re
from collections import defaultdict
from typing import Any

import numpy as np

from suite.data.importing.arrays import Array, described, is_ramp, is_whole, magnitudes, thinned
from suite.data.importing.detect.drafts import Draft
from suite.data.importing.formats import CLOUDS
from suite.data.importing.formats.contents import Contents, Table, Variables, is_position
from suite.data.importing.vocabulary import role, words
from suite.data.limits import MAX_CELLS

_MOST_COLUMNS = 12
_UNITS = {"m", "cm", "mm", "point", "pos", "position", "coord", "coordinate", "坐标"}
_AXES = {"x": 0, "y": 1, "z": 2, "easting": 0, "northing": 1, "elevation": 2, "height": 2, "altitude": 2}
_NO_PLACE = re.compile(r"(?i)(norm|colou?r|rgb|veloc)[^/]*$|(^|/)[nv]$")  # triples, but no coordinates


def take_clouds(draft: Draft, contents: Contents, arrays: Variables, wanted: str | None) -> None:
    """Put the clouds in the reading and take them out of `arrays`, if there are any."""
    reading, table, suffix = draft.reading, contents.table, draft.suffix
    reading.xyz = _headed(draft, table) if table else None
    if reading.xyz or suffix in (*CLOUDS, ".xyz", ".pts"):
        if table and not reading.xyz and not _as_clouds(draft, table.numbers, True, {}):
            raise draft.stop("holds no points.")
        reading.points = "*"
        for key in contents.arrays:
            arrays.pop(key, None)
        return
    free = {key: a for key, a in arrays.items() if not _NO_PLACE.search(key) and a.dtype.kind != "U"}
    stated = draft.job.options.xyz and draft.find(draft.job.options.xyz, arrays)
    named = [stated] if stated else [key for key in free if role(key) == "cloud"]
    most, sizes = max(map(np.size, free.values()), default=0), {array.size for array in arrays.values()} - {1}
    others = [k for k, a in free.items() if a.size == most and wanted in (None, k) and role(k) != "profile"]
    # Labels beside a narrow matrix make it a table of samples.
    others = [key for key in others if free[key].ndim != 2 or len(free[key]) not in sizes]
    for keys, sure in ((named, True), ([key for key in others if role(key) == "data"] or others, False)):
        keys = [key for key in keys if key == wanted] or keys
        found = {key: arrays[key] for key in keys if _as_clouds(draft, arrays[key], sure, arrays)}
        if len(found) > 1:
            raise draft.stop(f"has several clouds: {described(found)}.", *(f"--xyz {key}" for key in found))
        for key in found:
            reading.points, _ = "*" if len(contents.arrays) == 1 else key, arrays.pop(key)
            return


def _headed(draft: Draft, table: Table) -> str | None:
    """The columns headed x, y and z, or those that the user names."""
    names, option = table.names, draft.job.options.xyz or ""
    if {name.strip() for name in option.split(",")} <= set(names) - {""}:
        return option
    plain, triples = (
        [name for name in names if not re.search(r"\d", name)],
        defaultdict[str, dict[int, str]](dict),
    )
    if len(names) > min(48, len(plain) + 7) or "profile" in map(role, names):
        return None
    for name in sorted(plain, key=lambda name: "z" in words(name)):  # which goes before an elevation
        own = [word for word in words(name) if word not in _UNITS]
        for word in _AXES.keys() & own:
            if not _NO_PLACE.search(prefix := " ".join(other for other in own if other != word)):
                triples[prefix][_AXES[word]] = name if "," not in name else str(names.index(name) + 1)
    found = {prefix: f"{t[0]},{t[1]},{t[2]}" for prefix, t in triples.items() if len(t) == 3}
    ways = [option] if found and is_position(option) else [found[""]] if "" in found else list(found.values())
    if len(ways) > 1:
        raise draft.stop("has several sets of coordinates.", *(f"--xyz {way}" for way in ways))
    return ways[0] if ways else None


def _as_clouds(draft: Draft, array: Array, named: bool, others: Variables) -> bool:
    job, stacked, xyz = draft.job, array.ndim == 3, is_position(draft.job.options.xyz or "")
    first = array[0] if array.dtype.kind == "O" else array
    if first.ndim != 2 + stacked or first.dtype.kind not in "iuf":
        return False
    sure = named or draft.names[0].among_clouds or (job.like.points and not job.like.cells)
    sure = sure or (xyz and first.shape[-2] > first.shape[-1] >= 3)
    axes: list[Any] = ["sample"] * stacked + ["point", "xyz"]
    if sure and first.shape[-2] == 3 and first.shape[-1] > (3 if stacked else _MOST_COLUMNS):
        axes = _stack_axes(draft, first, others) if stacked else ["xyz", "point"]
    clouds = np.moveaxis(first, [axes.index("point"), axes.index("xyz")], [-2, -1])
    cloud, single = clouds[0] if stacked else clouds, first is array and not stacked
    rows, columns = cloud.shape
    if not (3 <= columns <= _MOST_COLUMNS or (named and rows > columns >= 3)):
        return False
    ramp = axes[0] != "xyz" and is_ramp(cloud[:, 0])
    index = int(ramp and columns > 3 and is_whole(cloud[:, 0]).all())
    if not sure:
        asked = job.options.axis or ((job.like.cells or job.channels == columns) and not job.recipe.points)
        only_sample = job.files.one_file and job.training and single
        if asked or only_sample or rows <= columns or ramp > index or job.options.domain == "frequency":
            return False
        if stacked and columns > 3 and not job.recipe.points:
            if has_envelope(array.mT) and np.ptp(cloud, 0).max() < 100 * np.ptp(cloud, 0).min():
                return False
            problem = f"holds either clouds of {rows:,} points or profiles with {columns} channels."
            raise draft.stop(problem, "--xyz 1:3", f"--channels {columns}")
        if single and not job.recipe.points and rows <= MAX_CELLS:
            least = -1 if columns - index > 3 else 0.5
            draft.doubtful = cloud if _likeness(cloud[:, index:]) > least else None
    if not xyz and (draft.doubtful is None or index):
        _check_coordinates(draft, cloud, index)
    draft.reading.point_axes, draft.clouds = axes, 1 if single else len(clouds if stacked else array)
    draft.reading.xyz = job.options.xyz if xyz else f"{index + 1}:{index + 3}"
    return True


def _stack_axes(draft: Draft, stack: Array, others: Variables) -> list[str]:
    """N×3×P, or MATLAB's P×3×N."""
    job, (a, _, b) = draft.job, stack.shape
    counts = {len(o) if role(key) == "profile" else o.size for key, o in others.items() if o is not stack}
    by_rows, by_columns = a in counts or b == job.like.points, b in counts or a == job.like.points
    if by_rows == by_columns and not job.options.axis:
        problem = f"holds either {a:,} clouds of {b:,} points or {b:,} of {a:,}."
        raise draft.stop(problem, "--axis rows", "--axis columns")
    by_rows = job.options.axis == "rows" if by_rows == by_columns else by_rows
    return ["sample", "xyz", "point"] if by_rows else ["point", "xyz", "sample"]


def _check_coordinates(draft: Draft, cloud: Array, start: int) -> None:
    """Times, intensities and beam numbers may come before x, y and z. They are whole, or they only rise."""
    rows = cloud[:1024][np.isfinite(cloud[:1024]).any(1)]
    odd = (is_whole(rows) | np.isnan(rows)).all(0) | ((np.diff(rows, axis=0) > 0).all(0) & (len(rows) > 16))
    later = [column for column in range(start + 1, cloud.shape[1] - 2) if not odd[column : column + 3].any()]
    if odd[start] and later:
        ways = (f"--xyz {column + 1}:{column + 3}" for column in (later[0], start))
        raise draft.stop("starts with columns that are unlike coordinates. Which are x, y and z?", *ways)


def has_envelope(samples: Array) -> bool:
    """Whether some places along the last axis are stronger in all samples, as cells are and points not."""
    rows = magnitudes(thinned(samples, 256)).reshape(-1, samples.shape[-1])
    return bool(rows.mean(0).var() * len(rows) > 2 * (rows - rows.mean(1, keepdims=True)).var(0).mean())


def _likeness(matrix: Array) -> float:
    """The mean correlation of columns that have one scale, as profiles do; -1 for others."""
    margin = len(matrix) // 8  # where labels may be
    sample = magnitudes(thinned(matrix[margin : len(matrix) - margin], 4096))
    centred = sample.min() < 0 < sample.max() and sample.shape[1] <= 6  # as points and their normals are
    if centred or (spread := sample.std(0)).max() >= 5 * spread.min():
        return -1
    return float(np.corrcoef(sample.T)[np.triu_indices(len(spread), 1)].mean())


def settle_doubtful_clouds(drafts: list[Draft]) -> None:
    """A matrix of a few like columns is a cloud or has one profile a column. The other files tell which."""
    doubtful = [draft for draft in drafts if draft.doubtful is not None]
    profiles = [draft for draft in drafts if draft.reading.profiles]
    if not doubtful or len(doubtful) + len(profiles) < len(drafts):
        return  # there are sure clouds
    first, (rows, columns) = doubtful[0], doubtful[0].doubtful.shape
    some = [(draft, name) for draft in doubtful[:50] for name in draft.names[: 1 + 50 // len(doubtful)]]
    found = [_likeness(draft.contents(name).get(str(draft.reading.points))) for draft, name in some]
    if any(name.stem == first.names[0].stem for draft in profiles if draft.rows == 1 for name in draft.names):
        return
    if not profiles and (len({len(d.doubtful) for d in doubtful}) > 1 or -1 in found or np.mean(found) < 0.1):
        return
    if not profiles and (columns < 5 or np.mean(found) < 0.3):
        problem = f"holds either a cloud of {rows:,} points or {columns} profiles, one a column."
        raise first.stop(problem, "--points COUNT", "--axis columns")
    for draft in doubtful:
        reading, draft.oriented = draft.reading, False
        reading.profiles, reading.axes = [str(reading.points)], ["sample", "cell"]
        reading.points, reading.point_axes, reading.xyz = None, [], None
