"""FEKO's far-field export, .ffe: one block for each frequency and incident direction."""

import re

import numpy as np

from suite.data.importing.formats.contents import Contents, Source
from suite.data.importing.formats.text import read_lines
from zoo.errors import ZooError, require

_COLUMNS = ("theta", "phi", "re(etheta)", "im(etheta)", "re(ephi)", "im(ephi)")

type Direction = tuple[float, float]


def read_ffe(source: Source) -> Contents:
    path = source.path
    views: dict[Direction, dict[float, tuple[complex, complex]]] = {}
    lit: set[Direction] = set()
    frequency: float | None = None
    incident: Direction | None = None
    places: list[int] = []
    width = 0
    for number, line in enumerate(read_lines(source, errors="replace"), 1):
        line = line.strip().lower()
        if not line or line.startswith(("##", "**")):
            continue
        try:
            if line.startswith(("#", '"')):
                key, _, value = line.lstrip("# \t").partition(":")
                if key.strip() == "frequency":
                    frequency = float(value)
                elif key.strip() == "incident wave direction":
                    incident = _direction(*map(float, value.strip("() \t").split(",")))
                    lit.add(incident)
                elif "theta" in key and "phi" in key:
                    names = [name.replace(" ", "") for name in re.findall(r'"([^"]*)"', key)] or key.split()
                    places, width = [names.index(name) for name in _COLUMNS], len(names)
                continue
            cells = line.split()
            if frequency is None or not places:
                raise ValueError("no '#Frequency:' and column names come before it")
            if len(cells) != width:
                raise ValueError(f"it has {len(cells)} of {width} values")
            theta, phi, *field = (float(cells[place]) for place in places)
        except (ValueError, TypeError) as error:
            raise ZooError(f"{path} line {number} is cut short or not far-field data: {error}.") from None
        direction = _direction(theta, phi)
        if incident in (None, direction):  # the other rows of a bistatic block look elsewhere
            view = views.setdefault(direction, {})
            require(
                frequency not in view,
                f"{path} line {number} repeats {frequency:g} Hz at {direction}. Export one request a file.",
            )
            view[frequency] = complex(*field[:2]), complex(*field[2:])
        else:
            source.note("Took only the backscatter rows of the bistatic blocks.")
    require(
        views and lit <= views.keys(), f"{path} is empty, cut short or lacks the backscatter of a direction."
    )
    frequencies = sorted(set().union(*views.values()))
    for direction, view in views.items():
        require(
            len(view) == len(frequencies),
            f"{path} is cut short: direction {direction} has {len(view)} of {len(frequencies)} frequencies.",
        )
    fields = np.array([[view[f] for f in frequencies] for view in views.values()]).transpose(2, 0, 1)
    arrays = (np.array(frequencies), *fields, *np.array(list(views)).T)
    return Contents(dict(zip(("frequency", "Etheta", "Ephi", "theta", "phi"), arrays, strict=True)))


def _direction(theta: float, phi: float) -> Direction:
    # The header and the rows print the same angle with different digits.
    return round(theta, 3), round(phi, 3)
