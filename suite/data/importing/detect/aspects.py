"""Which angle is the aspect, and in what unit."""

import numpy as np

from suite.data.importing.arrays import Array, is_whole
from suite.data.importing.detect.drafts import Draft, Job
from suite.data.importing.load.columns import as_numbers
from suite.data.importing.load.extract import gather
from suite.data.importing.notes import settle
from suite.data.importing.vocabulary import role, words
from zoo.errors import require


def find_aspect(job: Job, drafts: list[Draft]) -> None:
    option = "aspect" if "{angle}" in (job.options.pattern or "") else job.options.angle_column
    found: dict[str, list[Array]] = {}
    counts = []  # of each file's angles
    for draft in drafts:
        if option:
            draft.angles = {option: draft.reading.aspect} if draft.reading.aspect else {}
        for key, column in draft.angles.items():
            parts = draft.parts(aspect=column, label=None, meta={})
            found.setdefault(key, []).extend(
                np.split(as_numbers(gather(parts, [p.columns["aspect"] for p in parts])), len(parts))
            )
        for name in draft.names:
            own = [
                w
                for w in name.angles
                if (w == option if option else role(w) != "elevation") and w not in draft.angles
            ]
            counts.append(len(own) + len(draft.angles))
            for word in own:
                found.setdefault(word, []).append(np.array([name.angles[word]]))
    # One angle a file is the same angle, whatever each calls it. `load` names a file that has none.
    angles = {key: np.concatenate(v) for key, v in found.items() if len(v) == len(counts) or min(counts) == 0}
    if len(found) > 1 == max(counts):
        angles = {"*": np.concatenate([each for values in found.values() for each in values])}
    distinct = {key: len(np.unique(values)) for key, values in angles.items()}
    # A few bare degrees that many files share, as in MSTAR's 15_DEG and 17_DEG, are a setting.
    setting = distinct.get("degrees", 9) <= 4 and not option and _is_shared(drafts)
    varying = [
        key
        for key in angles
        if (distinct[key] > 1 or min(counts) == 0) and not (setting and key == "degrees")
    ]
    if not varying:
        job.note("No aspects found (see --angle-column and --pattern).")
        for draft in drafts:
            draft.reading.aspect = None
        return
    key = max(varying, key=lambda key: ("asp" in key.lower(), "az" in key.lower(), distinct[key]))
    for draft in drafts:
        common = next(iter(draft.angles), "") if key == "*" else key
        draft.reading.aspect = draft.angles.get(common)
        draft.reading.meta.pop(common, None)
    if not all(draft.reading.aspect for draft in drafts):
        job.recipe.path_aspect = key
    said = set(words(key))
    if not job.options.angle_unit and said & {"rad", "radians"}:
        job.recipe.angle_unit = "rad"
    require(
        job.options.angle_unit
        or said & {"rad", "radians", "deg", "degrees"}
        or "°" in key
        or not _spans_pi(angles[key]),
        f"{job.files.path}: '{key}' runs from {angles[key].min():g} to {angles[key].max():g}, which spans just π or "
        f"2π. Is it in radians? {settle('--angle-unit rad', '--angle-unit deg')}",
    )


def _is_shared(drafts: list[Draft]) -> bool:
    """Whether files differ in nothing but a counter."""
    names = [name for draft in drafts for name in draft.names]
    views = {
        (n.folders, n.angles.get("degrees"), n.channel, n.head.rstrip("0123456789") if n.folders else n.head)
        for n in names
    }
    return len(views) < len(names) or any(draft.first.rows > 1 for draft in drafts)


def _spans_pi(angles: Array) -> bool:
    ends, gaps = np.array([angles.min(), angles.max()]), max(len(np.unique(angles)) - 1, 1)
    shares = np.ptp(ends) / np.array([np.pi, 2 * np.pi])
    return bool(
        ((shares <= 1.01) & (shares >= max(0.85, min(0.99, 1 - 6 / gaps)))).any()
        and not is_whole(2 * ends).all()
    )
