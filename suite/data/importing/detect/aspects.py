"""Which angle is the aspect, and in what unit."""

import numpy as np

from suite.data.importing.arrays import Array, distinct, is_whole
from suite.data.importing.detect.drafts import Draft, Job
from suite.data.importing.formats.text import as_numbers
from suite.data.importing.notes import stop
from suite.data.importing.vocabulary import words


def find_aspect(job: Job, drafts: list[Draft]) -> None:
    for draft in drafts if job.angle else ():
        draft.angles = {str(job.angle): draft.reading.aspect} if draft.reading.aspect else {}
    having = [draft for draft in drafts if draft.angles]  # `load` names a file that has none
    choices = {key: [draft.angles.get(key, "") for draft in having] for one in having for key in one.angles}
    if all(len(draft.angles) == 1 for draft in having):  # then it is the same angle, whatever each calls it
        choices = {key: [own for draft in having for own in draft.angles.values()] for key in [*choices][:1]}
    angles = {key: np.concatenate([*map(_values, having, own)]) for key, own in choices.items() if all(own)}
    # A few bare degrees that many files share, as in MSTAR's 15_DEG and 17_DEG, are a setting.
    if "degrees" in angles and distinct(angles["degrees"]) <= 4 and not job.angle and _is_shared(drafts):
        del angles["degrees"]
    if not (varying := [key for key in angles if job.angle or distinct(angles[key]) > 1 or having != drafts]):
        return job.note("No aspects found (see --angle-column and --pattern).")
    key = max(varying, key=lambda key: ("asp" in key.lower(), "az" in key.lower(), distinct(angles[key])))
    for draft, column in zip(having, choices[key], strict=True):
        draft.use("aspect", column)
    said = set(words(key.replace("°", " deg ") + " " + choices[key][0]))
    if said & {"rad", "radians"}:
        job.recipe.angle_unit = job.options.angle_unit or "rad"
    elif not (job.options.angle_unit or said & {"deg", "degrees"}) and _spans_pi(values := angles[key]):
        problem = f"'{key}' runs from {values.min():g} to {values.max():g}, which spans just π or 2π"
        raise stop(f"{job.files.path}: {problem}. Is it in radians?", "--angle-unit rad", "--angle-unit deg")


def _values(draft: Draft, key: str) -> Array:
    if key.startswith("path/"):  # which spares reading the files
        return np.array([name.angles[key.removeprefix("path/")] for name in draft.names])
    return as_numbers(draft.column("aspect", key))


def _is_shared(drafts: list[Draft]) -> bool:
    """Whether files differ in nothing but a counter."""
    names = [name for draft in drafts for name in draft.names]
    counter = "0123456789" if names[0].folders else ""
    views = {(n.folders, n.angles.get("degrees"), n.channel, n.head.rstrip(counter)) for n in names}
    return len(views) < len(names) or any(draft.rows > 1 for draft in drafts)


def _spans_pi(angles: Array) -> bool:
    ends, gaps = np.array([angles.min(), angles.max()]), max(distinct(angles) - 1, 1)
    spans = (np.clip(1 - 6 / gaps, 0.85, 0.99) <= np.ptp(ends) / turn <= 1.01 for turn in (np.pi, 2 * np.pi))
    return any(spans) and not is_whole(2 * ends).all()
