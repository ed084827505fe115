"""Point clouds: telling them from profiles, and finding their coordinates."""

import re
from collections import defaultdict

import numpy as np

from suite.data.importing.arrays import Array, described, is_ramp, is_whole, magnitudes, thinned
from suite.data.importing.detect.annotations import find_key
from suite.data.importing.detect.drafts import Draft, Job
from suite.data.importing.formats import CLOUDS
from suite.data.importing.formats.contents import Contents, Table
from suite.data.importing.notes import settle
from suite.data.importing.vocabulary import role, words
from suite.data.limits import MAX_CELLS
from zoo.errors import ZooError, require

_MOST_COLUMNS = 12
_UNITS = {"m", "cm", "mm", "point", "pos", "position", "coord", "coordinate", "坐标"}
_AXES = {"x": 0, "y": 1, "z": 2, "easting": 0, "northing": 1, "elevation": 2, "height": 2, "altitude": 2}
_NO_PLACE = re.compile(r"norm|colou?r|rgb|veloc|^[nv]$", re.IGNORECASE)  # triples that are no coordinates


def take_clouds(draft: Draft, contents: Contents, arrays: dict[str, Array], wanted: str | None) -> None:
    """Put the clouds in the reading and take them out of `arrays`, if there are any."""
    job, reading, table, suffix = draft.job, draft.reading, contents.table, draft.names[0].suffix
    if suffix in CLOUDS:
        reading.points = "*"
        del arrays["points"]
    elif table and ((xyz := _headed(draft, table)) or suffix in (".xyz", ".pts")):
        require(xyz or _as_clouds(draft, "*", table.numbers, True, {}), f"{draft.path} holds no points.")
        reading.points, reading.xyz = "*", xyz or reading.xyz
        for key in table.places:
            arrays.pop(key, None)
    else:
        stated = find_key(draft, job.options.xyz or "", arrays, None) if job.options.xyz else ""
        free = {
            k: a
            for k, a in arrays.items()
            if not _NO_PLACE.search(k.rpartition("/")[2]) and a.dtype.kind != "U"
        }
        named = (
            {stated: arrays[stated]}
            if stated
            else {k: a for k, a in free.items() if role(k) == "cloud" and (a.ndim > 1 or a.dtype.kind == "O")}
        )
        most = max((array.size for array in free.values()), default=0)
        # Labels beside a narrow matrix make it a table of samples.
        others = {
            key: a
            for key, a in free.items()
            if a.size == most and wanted in (None, key) and role(key) != "profile"
            if a.ndim != 2 or not any(other.size == len(a) > 1 for other in arrays.values())
        }
        for keys, sure in (
            (named, True),
            ({k: a for k, a in others.items() if role(k) == "data"} or others, False),
        ):
            keys = {k: a for k, a in keys.items() if k == wanted} or keys
            if found := {key: a for key, a in keys.items() if _as_clouds(draft, key, a, sure, arrays)}:
                require(
                    len(found) == 1,
                    f"{draft.path}: the clouds could be {described(found)}. {settle(*(f'--xyz {key}' for key in found))}",
                )
                del arrays[str(reading.points)]
                reading.points = "*" if len(contents.arrays) == 1 else reading.points
                return


def _headed(draft: Draft, table: Table) -> str | None:
    """The columns headed x, y and z, or those that the user names."""
    names, option = table.names, draft.job.options.xyz or ""
    if {name.strip() for name in option.split(",")} <= set(names) - {""}:
        return option
    if (
        len(names) > 48
        or any(role(name) == "profile" for name in names)
        or sum(any(map(str.isdigit, n)) for n in names) >= 8
    ):
        return None
    triples = defaultdict[str, dict[int, str]](dict)
    for name in (
        name for column, name in enumerate(names) if column not in table.words and not re.search(r"\d", name)
    ):
        own = [word for word in words(name) if word not in _UNITS]
        for word in _AXES.keys() & own:
            triple = triples[" ".join(other for other in own if other != word)]
            triple[_AXES[word]] = name if len(word) == 1 else triple.get(_AXES[word], name)
    found = {
        prefix: ",".join(
            name if "," not in name else str(names.index(name) + 1) for _, name in sorted(triple.items())
        )
        for prefix, triple in triples.items()
        if len(triple) == 3 and not _NO_PLACE.search(prefix)
    }
    ways = [found[""]] if "" in found else list(found.values())
    if ways and re.fullmatch(r"[\d:,]+", option):
        return option
    require(
        len(ways) < 2,
        f"{draft.path} has several sets of coordinates. {settle(*(f'--xyz {way}' for way in ways))}",
    )
    return ways[0] if ways else None


def _as_clouds(draft: Draft, key: str, array: Array, named: bool, others: dict[str, Array]) -> bool:
    job, stacked = draft.job, array.ndim == 3
    first = array[0] if array.dtype.kind == "O" else array
    if first.ndim != 2 + stacked or first.dtype.kind not in "iuf":
        return False
    sure = named or draft.names[0].among_clouds or bool(job.like.points and not job.like.cells)
    sure |= bool(
        job.options.xyz and not job.options.xyz.isidentifier() and first.shape[-2] > first.shape[-1] >= 3
    )
    axes: list = ["sample"] * stacked + ["point", "xyz"]
    counts = {other.size for other in others.values() if other is not array} | {
        len(a) for k, a in others.items() if role(k) == "profile"
    }
    if stacked and first.shape[1] == 3 != first.shape[2] and sure:
        fits = [
            first.shape[0] in counts or first.shape[2] == job.like.points,
            first.shape[2] in counts or first.shape[0] == job.like.points,
        ]
        if fits[0] == fits[1]:
            require(
                job.options.axis,
                f"{draft.path} holds either {first.shape[0]:,} clouds of {first.shape[2]:,} points or {first.shape[2]:,} of {first.shape[0]:,}. {settle('--axis rows', '--axis columns')}",
            )
            fits[0] = job.options.axis == "rows"
        axes = ["sample", "xyz", "point"][:: 1 if fits[0] else -1]
    elif not stacked and sure and len(first) == 3 and first.shape[1] > _MOST_COLUMNS:
        axes = ["xyz", "point"]
    cloud = np.moveaxis(first, [axes.index(axis) for axis in ("point", "xyz")], [-2, -1])[(0,) * stacked]
    rows, columns = cloud.shape
    if not (3 <= columns <= _MOST_COLUMNS or (named and rows > columns >= 3)):
        return False
    ramp = axes[0] != "xyz" and is_ramp(cloud[:, 0])
    index = int(ramp and columns > 3 and is_whole(cloud[:, 0]).all())
    if not sure:
        asked = job.options.axis or (
            (job.like.cells or job.channels == columns) and not (job.recipe.points or job.like.points)
        )
        only_sample = job.files.one_file and job.training and first is array and not stacked
        if asked or only_sample or rows <= columns or ramp > index or job.options.domain == "frequency":
            return False
        if stacked and columns > 3 and not job.recipe.points:
            require(
                has_envelope(array.transpose(0, 2, 1))
                and np.ptp(cloud, axis=0).max() < 100 * np.ptp(cloud, axis=0).min(),
                f"{draft.path} holds either clouds of {rows:,} points with {columns} values each, or profiles with {columns} channels. "
                + settle("--xyz 1:3", f"--channels {columns}"),
            )
            return False
        if (
            first is array
            and not stacked
            and not (job.recipe.points or job.like.points)
            and rows <= MAX_CELLS
        ):
            likeness = _likeness(cloud[:, index:])
            draft.doubtful = (
                cloud if likeness is not None and (columns - index > 3 or likeness > 0.5) else None
            )
    draft.reading.points, draft.reading.point_axes = key, axes
    draft.reading.xyz = (
        "1:3" if draft.doubtful is not None and not index else _coordinates(draft, cloud, index)
    )
    return True


def _coordinates(draft: Draft, cloud: Array, index: int) -> str:
    """Times, intensities and beam numbers may come before x, y and z. They are whole, or they only rise."""
    if (option := draft.job.options.xyz) and re.fullmatch(r"[\d:,]+", option):
        return option
    rows = cloud[:1024][np.isfinite(cloud[:1024]).any(1)]
    odd = (
        is_whole(rows).all(0)
        | np.isnan(rows).all(0)
        | ((np.diff(rows, axis=0) > 0).all(0) & (len(rows) > 16))
    )
    later = [start for start in range(index + 1, cloud.shape[1] - 2) if not odd[start : start + 3].any()]
    if odd[index] and later:
        ways = (f"--xyz {start + 1}:{start + 3}" for start in (later[0], index))
        raise ZooError(
            f"{draft.path}: its first columns are unlike coordinates. Which are x, y and z? {settle(*ways)}"
        )
    return f"{index + 1}:{index + 3}"


def has_envelope(samples: Array) -> bool:
    """Whether some places along the last axis are stronger in all samples, as cells are and points are not."""
    rows = magnitudes(thinned(samples, 256)).reshape(-1, samples.shape[-1])
    return bool(rows.mean(0).var() * len(rows) > 2 * (rows - rows.mean(1, keepdims=True)).var(0).mean())


def _likeness(matrix: Array) -> float | None:
    """The mean correlation of columns that have one sign and scale, as profiles do; None for others."""
    margin = len(matrix) // 8  # where labels may be
    sample = magnitudes(thinned(matrix[margin : len(matrix) - margin], 4096))
    spread = sample.std(0)
    if sample.min() < 0 < sample.max() or spread.max() >= 5 * spread.min():
        return None
    return float(np.corrcoef(sample.T)[np.triu_indices(len(spread), 1)].mean())


def settle_doubtful_clouds(job: Job, drafts: list[Draft]) -> None:
    """A matrix of a few like columns is a cloud or has one profile a column. The other files tell which."""
    doubtful = [draft for draft in drafts if draft.doubtful is not None]
    profiles = [draft for draft in drafts if draft.reading.profiles]
    if not doubtful or len(doubtful) + len(profiles) < len(drafts):
        return  # there are sure clouds
    first, (rows, columns) = doubtful[0], doubtful[0].doubtful.shape
    some = [d.contents(name).arrays for d in doubtful[:50] for name in d.names[: 1 + 50 // len(doubtful)]]
    found = [_likeness(max(arrays.values(), key=np.size)) for arrays in some]
    if profiles:
        if first.names[0].stem in {
            name.stem for draft in profiles if draft.first.rows == 1 for name in draft.names
        }:
            return
    elif len({len(draft.doubtful) for draft in doubtful}) > 1 or None in found or np.mean(found) < 0.1:  # type: ignore[arg-type]
        return
    elif columns < 5 or np.mean(found) < 0.3:  # type: ignore[arg-type]
        raise ZooError(
            f"{first.path} holds either a cloud of {rows:,} points or {columns} profiles, one a column. "
            + settle("--points COUNT", "--axis columns")
        )
    for draft in doubtful:
        changes = {
            "profiles": [draft.reading.points],
            "axes": ["sample", "cell"],
            "points": None,
            "point_axes": [],
            "xyz": None,
        }
        draft.reading, draft.oriented = draft.reading.model_copy(update=changes), False
