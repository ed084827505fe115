"""Frequency sweeps from a network analyser or a solver."""

import io
import re
from collections import defaultdict
from pathlib import Path

import numpy as np

from suite.data.importing.formats.contents import Source, Variables
from suite.data.importing.formats.text import read_lines
from zoo.errors import ZooError, require

_COLUMNS = ("theta", "phi", "re(etheta)", "im(etheta)", "re(ephi)", "im(ephi)")


def read_touchstone(source: Source) -> Variables:
    from skrf.io.touchstone import Touchstone  # not `skrf.Network`, which first tries to unpickle the file

    path, text = source.path, "".join(read_lines(source, errors="replace"))
    # Without that line the parser would assume magnitudes and angles, and it takes the fields by place.
    if not re.search(r"(?im)^\s*#(\s*[kmg]?hz(\s+[syzgh]\b.*)?)?\s*$", text):
        problem = "its option line is missing or leaves out a field, as scikit-rf does not allow"
        raise ZooError(f"{path} is empty, or {problem}. Write it in full, such as '# Hz S RI R 50'.")
    stream = io.StringIO(re.sub(r"(?is)\[begin information\].*?\[end information\]", "", text))
    stream.name = Path(path).name
    file = Touchstone(stream)
    count, stated = len(file.f), file.frequency_nb or len(file.f)
    require(stated == count, f"{path} is cut short: it has {count} of its {stated} frequencies.")
    ports = {f"S{a + 1}{b + 1}": file.s[:, a, b] for a, b in np.ndindex(file.s.shape[1:])}
    return {"frequency": file.f} | ports


def read_ffe(source: Source) -> Variables:
    """FEKO's far-field export has one block for each frequency and incident direction."""
    views = defaultdict[tuple[float, ...], dict[float, list[complex]]](dict)
    path, frequency, incident, names = source.path, None, None, list[str]()
    for number, line in enumerate((line.strip().lower() for line in read_lines(source, errors="replace")), 1):
        key, _, value = line.lstrip("# \t").partition(":")
        try:
            if key.strip() == "frequency":
                frequency = float(value)
            elif key.strip() == "incident wave direction":
                # The header and the rows print the same angle with different digits.
                incident = tuple(round(float(angle), 3) for angle in value.strip("() \t").split(","))
                views.setdefault(incident, {})
            elif line.startswith(("#", '"')) and line[:2] != "##" and "theta" in key and "phi" in key:
                names = [name.replace(" ", "") for name in re.findall(r'"([^"]*)"', key)] or key.split()
            elif line and not line.startswith(("#", '"', "**")):
                if frequency is None or len(names) != len(cells := line.split()):
                    raise ValueError("it does not fit a '#Frequency:' and column names before it")
                theta, phi, *field = (float(cells[names.index(name)]) for name in _COLUMNS)
                if incident not in (None, direction := (round(theta, 3), round(phi, 3))):
                    source.note("Took only the backscatter rows of the bistatic blocks.")
                elif frequency in views[direction]:
                    raise ValueError(f"it repeats {frequency:g} Hz at {direction}. Export one request a file")
                else:
                    views[direction][frequency] = [complex(*field[:2]), complex(*field[2:])]
        except ValueError as error:
            raise ZooError(f"{path} line {number} is cut short or not far-field data: {error}.") from None
    band = sorted(set().union(*views.values()))
    require(band, f"{path} is empty, cut short or holds no backscatter.")
    for angles, view in views.items():
        problem = f"the backscatter at {angles} has {len(view)} of {len(band)} frequencies"
        require(len(view) == len(band), f"{path} is cut short: {problem}.")
    fields = np.array([[view[f] for f in band] for view in views.values()]).transpose(2, 0, 1)
    arrays = (np.array(band), *fields, *np.array(list(views)).T)
    return dict(zip(("frequency", "Etheta", "Ephi", "theta", "phi"), arrays, strict=True))
