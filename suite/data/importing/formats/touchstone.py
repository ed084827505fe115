"""Touchstone sweeps from a network analyser or a solver."""

import io
from pathlib import Path

# Not `skrf.Network`, which first tries to unpickle the file.
from skrf.io.touchstone import Touchstone

from suite.data.importing.formats.contents import Sweep, read_text
from suite.data.importing.options import Job
from zoo.errors import require


def read_touchstone(path: str, job: Job) -> Sweep:
    text = io.StringIO(read_text(path, job, errors="replace"), newline=None)
    # Without that line the parser would assume magnitudes and angles.
    require(
        any(line.lstrip().startswith("#") for line in text),
        f"{path} is empty or lacks Touchstone's option line, such as '# Hz S RI R 50'.",
    )
    text.seek(0)
    text.name = Path(path).name
    file = Touchstone(text)
    count = len(file.f)
    require(
        file.frequency_nb in (None, count),
        f"{path} is cut short: it has {count} of its {file.frequency_nb} frequencies.",
    )
    ports = range(1, file.s.shape[1] + 1)
    names = [f"S{to}{source}" for to in ports for source in ports]
    return Sweep(file.f, file.s.reshape(count, len(names)).T[None], names, {})
