"""Touchstone sweeps from a network analyser or a solver."""

import io
import re
from pathlib import Path

# Not `skrf.Network`, which first tries to unpickle the file.
from skrf.io.touchstone import Touchstone

from suite.data.importing.formats.contents import Contents, Source
from suite.data.importing.formats.text import read_lines
from zoo.errors import require


def read_touchstone(source: Source) -> Contents:
    path, text = source.path, "".join(read_lines(source, errors="replace"))
    # Without that line the parser would assume magnitudes and angles, and it takes the fields by place.
    require(
        re.search(r"(?im)^\s*#(\s*[kmg]?hz(\s+[syzgh]\b.*)?)?\s*$", text),
        f"{path} is empty, or its option line is missing or leaves out a field, as scikit-rf does not allow. "
        "Write it in full, such as '# Hz S RI R 50'.",
    )
    stream = io.StringIO(re.sub(r"(?is)\[begin information\].*?\[end information\]", "", text))
    stream.name = Path(path).name
    file = Touchstone(stream)
    count, ports = len(file.f), range(file.s.shape[1])
    stated = file.frequency_nb or count
    require(stated == count, f"{path} is cut short: it has {count} of its {stated} frequencies.")
    return Contents(
        {"frequency": file.f} | {f"S{a + 1}{b + 1}": file.s[:, a, b] for a in ports for b in ports}
    )
