"""Point clouds: telling them from profiles, and bringing them to one size."""

import functools

import numpy as np

from suite.data.dataset import MAX_CELLS
from suite.data.importing.arrays import Array, is_ramp, is_whole, magnitudes, thinned
from suite.data.importing.formats.contents import MAX_CLOUD_COLUMNS, check_size
from suite.data.importing.names import Name
from suite.data.importing.options import Job, settle
from suite.data.importing.part import Part
from zoo.errors import ZooError, require

CLOUD_SUFFIXES = (".xyz", ".pts")
DEFAULT_POINTS = 256
MAX_KEPT_POINTS = 1024  # clouds that all have one size up to this keep it


def as_clouds(part: Part, array: Array, named: bool, job: Job) -> bool:
    """Give `part` the clouds in `array` (points by x, y, z and extra columns), if that is what it holds."""
    several = array.dtype.kind == "O" or array.ndim == 3
    first = array[0] if several else array
    if first.ndim != 2 or first.dtype.kind not in "iuf":
        return False
    sure = named or part.name.among_clouds or bool(job.model_points and not job.model_cells)
    rows, columns = first.shape
    turned = sure and rows == 3 and columns > MAX_CLOUD_COLUMNS
    if not (turned or 3 <= columns <= MAX_CLOUD_COLUMNS or (named and rows > columns >= 3)):
        return False
    ramp = not turned and is_ramp(first[:, 0])
    index = int(ramp and columns > 3 and is_whole(first[:, 0]).all())
    if not sure:
        asked = job.options.axis or ((job.model_cells or job.channels == columns) and not job.points)
        only_sample = job.one_file and job.training and not several
        if asked or only_sample or rows <= columns or ramp > index or (several and columns > 3):
            return False
        likeness = None if several or job.points or rows > MAX_CELLS else _likeness(first[:, index:])
        if likeness is not None and (columns - index > 3 or likeness > 0.5):
            part.doubtful = first
    clouds = [(c.T if turned else c)[:, index : index + 3] for c in (array if several else [array])]
    part.clouds, part.rows = [_reduced(part.name, cloud, job) for cloud in clouds], len(clouds)
    return True


def _likeness(matrix: Array) -> float | None:
    """The mean correlation of columns that have one sign and scale, as profiles do; None for others."""
    margin = len(matrix) // 8  # where labels may be
    sample = magnitudes(thinned(matrix[margin : len(matrix) - margin], 4096))
    spread = sample.std(0)
    if sample.min() < 0 < sample.max() or spread.max() >= 5 * spread.min():
        return None
    return float(np.corrcoef(sample.T)[np.triu_indices(len(spread), 1)].mean())


def cloud_part(name: Name, points: Array, job: Job) -> Part:
    return Part(name, clouds=[_reduced(name, points, job)])


def _reduced(name: Name, points: Array, job: Job) -> Array:
    """A checked cloud, cut down at once if it is large."""
    path = job.full(name.file)
    require(len(points) > 0 and points.dtype.kind in "iuf", f"{path} holds no points.")
    finite = np.isfinite(points).all(1)
    require(
        finite.all(), f"{path}: point {finite.argmin() + 1} is NaN, infinite or empty. Repair or remove it."
    )
    if len(points) > (job.points or MAX_KEPT_POINTS):
        job.cloud_sizes.add(len(points))
        return points[_chosen(len(points), job.points or DEFAULT_POINTS)]
    return points.copy()


@functools.lru_cache(64)
def _chosen(count: int, size: int) -> Array:
    """Which points make a cloud of `size`: a fixed random choice, or all of them in turn."""
    if count <= size:
        return np.arange(size) % count
    # RandomState's stream is frozen, so a cloud gives the same points under any NumPy.
    return np.sort(np.random.RandomState(count).permutation(count)[:size])


def stack_clouds(clouds: list[Array], job: Job) -> Array:
    """(N, P, 3) in single precision, each centred while still in double."""
    held = {len(cloud) for cloud in clouds}
    size = job.points or (max(held) if len(held) == 1 else DEFAULT_POINTS)
    if sizes := job.cloud_sizes | (held - {size}):
        span = f"{min(sizes):,}" + f" to {max(sizes):,}" * (len(sizes) > 1)
        job.note(f"Clouds of {span} points were resampled to {size:,} (see --points).")
    check_size(job.path, len(clouds) * size * 12)
    stack = np.empty((len(clouds), size, 3), np.float32)
    for row, cloud in enumerate(clouds):
        points = cloud[_chosen(len(cloud), size)].astype(np.float64)
        stack[row] = points - points.mean(0)
    job.note("Each cloud was centred on its mean.")
    return stack


def settle_doubtful_clouds(parts: list[Part], job: Job) -> None:
    """A matrix of a few like columns is a cloud or has one profile a column. The other files tell which."""
    doubtful = [part for part in parts if part.doubtful is not None]
    profiles = [part for part in parts if part.hrrp is not None]
    if not doubtful or len(doubtful) + len(profiles) < len(parts):
        return  # there are sure clouds
    likeness = np.mean([_likeness(part.doubtful) or 0 for part in doubtful[:50]])
    if profiles:
        if doubtful[0].name.stem in {part.name.stem for part in profiles if part.hrrp.shape[0] == 1}:
            return
    elif len({len(part.doubtful) for part in doubtful}) > 1 or likeness < 0.1:
        return
    elif doubtful[0].doubtful.shape[1] < 5 or likeness < 0.3:
        rows, columns = doubtful[0].doubtful.shape
        raise ZooError(
            f"{job.full(doubtful[0].name.file)} holds either a cloud of {rows:,} points or {columns} "
            f"profiles, one a column. {settle('--points COUNT', '--axis columns')}"
        )
    for part in doubtful:
        part.hrrp, part.clouds, part.oriented = part.doubtful[:, None], None, False
