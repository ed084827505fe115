"""What to simulate: bodies, band, aspects and sensors, checked whole before anything is solved."""

import functools
import re
import tomllib
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from suite.data.limits import MAX_CELLS, MAX_CLASSES, MAX_POINTS
from suite.data.range_profile import LIGHT_SPEED
from suite.simulate.body import Corners, centred, read_profile, round_tip
from suite.simulate.mom.limits import check_size
from zoo.errors import ZooError, require, unknown

CHANNELS = ("vv", "hh")
MAX_FREQUENCIES = 4_096
MAX_ASPECTS = 18_001
MAX_BYTES = 2 * 2**30
Positive = Annotated[float, Field(gt=0)]
Degrees = Annotated[float, Field(ge=0, le=180)]


class _Table(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, table: Any) -> Any:
        for key in table if isinstance(table, Mapping) else ():
            if key not in cls.model_fields:
                error = unknown("key", key, cls.model_fields)
                misplaced = cls is not Description and key in Description.model_fields
                raise ZooError(
                    f"'{key}' belongs above the file's first [table]." if misplaced else str(error)
                )
        return table


class Band(_Table):
    start_hz: Positive
    stop_hz: Positive
    step_hz: Positive

    @property
    def values(self) -> NDArray[np.float64]:
        return _steps(self.start_hz, self.stop_hz, self.step_hz, MAX_FREQUENCIES)

    @model_validator(mode="after")
    def _check(self) -> Self:
        require(len(self.values) >= 2, "A range profile needs at least 2 frequencies.")
        return self


class Aspects(_Table):
    start_deg: Degrees = 0
    stop_deg: Degrees = 180
    step_deg: Positive = 1

    @property
    def values(self) -> NDArray[np.float64]:
        return _steps(self.start_deg, self.stop_deg, self.step_deg, MAX_ASPECTS).round(9)

    @model_validator(mode="after")
    def _check(self) -> Self:
        _ = self.values
        return self


class Body(_Table):
    name: Annotated[str, Field(min_length=1)]
    profile: Any
    tip_focal_length: Positive | None = None

    @functools.cached_property
    def corners(self) -> Corners:
        """The checked profile, with its phase centre at mid-length."""
        corners = read_profile(self.profile)
        return centred(round_tip(corners, self.tip_focal_length) if self.tip_focal_length else corners)

    @model_validator(mode="after")
    def _check(self) -> Self:
        _ = self.corners
        return self


class Description(_Table):
    body: Annotated[list[Body], Field(min_length=1, max_length=MAX_CLASSES)]
    band: Band
    aspects: Aspects = Field(default_factory=Aspects)
    channels: list[str] = ["vv"]
    cells: Annotated[int, Field(ge=2, le=MAX_CELLS)] = 512
    points: Annotated[int, Field(ge=0, le=MAX_POINTS)] = 256
    seed: Annotated[int, Field(ge=0)] = 0

    @field_validator("channels", mode="before")
    @classmethod
    def _channels(cls, channels: Any) -> list[str]:
        return read_channels(channels)

    @model_validator(mode="after")
    def _check(self) -> Self:
        names = [body.name for body in self.body]
        frequencies, theta = self.band.values, np.radians(self.aspects.values)
        require(self.points != 1, "A cloud needs at least 2 points. Set points = 0 for no clouds.")
        require(
            self.cells >= len(frequencies),
            f"The band has {len(frequencies)} frequencies, so cells must be at least that, not {self.cells}.",
        )
        view = 16 * len(frequencies) + 4 * len(self.channels) * self.cells + 12 * self.points
        size = view * len(names) * len(theta)
        require(
            size <= MAX_BYTES,
            f"The data would take {size / 2**30:,.1f} GiB, past the limit of {MAX_BYTES >> 30} GiB. "
            "Ask for fewer aspects, cells or points.",
        )
        window = LIGHT_SPEED / (2 * self.band.step_hz)
        for body in self.body:
            require(names.count(body.name) == 1, f"Two bodies are named '{body.name}'. Rename one.")
            try:
                check_size(body.corners, frequencies)
            except ZooError as error:
                raise ZooError(f"body '{body.name}': {error}") from None
            rho, z = body.corners.T
            depth = 2 * max((rho * np.sin(angle) + np.abs(z * np.cos(angle))).max() for angle in theta)
            require(
                depth < window,
                f"body '{body.name}' needs {depth:.3g} m of range, but steps of {self.band.step_hz:g} Hz "
                f"fold the profile after {window:.3g} m. Set step_hz below {LIGHT_SPEED / (2 * depth):.3g}.",
            )
        return self


def read_description(source: str | PathLike[str] | Mapping[str, Any]) -> Description:
    """A checked description, from a TOML file or from a dictionary with the same keys."""
    where = "" if isinstance(source, Mapping) else f"{source}: "
    try:
        table = source if isinstance(source, Mapping) else tomllib.loads(Path(source).read_text("utf-8-sig"))
        return Description.model_validate(table)
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise ZooError(f"{source} is not TOML in UTF-8: {error}") from None
    except ValidationError as error:
        raise ZooError(where + "\n".join(_explain(problem) for problem in error.errors()[:10])) from None


def read_channels(channels: Any) -> list[str]:
    """Polarisations from a list, or from text such as "vv+hh"."""
    words = channels if isinstance(channels, list | tuple) else re.findall(r"[^+,\s]+", str(channels))
    names = [str(word).lower() for word in words]
    for name in names:
        if name not in CHANNELS:
            raise unknown("channel", name, CHANNELS)
    require(0 < len(names) == len(set(names)), "Name each channel once: vv, hh or vv+hh.")
    return names


def _steps(start: float, stop: float, step: float, limit: int) -> NDArray[np.float64]:
    require(stop >= start, f"The stop, {stop:g}, is below the start, {start:g}.")
    count = (stop - start) / step + 1e-6
    require(count < limit, f"Steps of {step:g} give {count + 1:,.0f} values, past the limit of {limit:,}.")
    return start + step * np.arange(int(count) + 1.0)


def _explain(problem: Any) -> str:
    place = " ".join(str(part + 1) if isinstance(part, int) else part for part in problem["loc"])
    if problem["type"] == "missing":
        return f"{place} is missing."
    if problem["loc"] == ("body",) and problem["type"] == "list_type":
        return "Start each body with [[body]], in double brackets."
    reason = str(problem["ctx"]["error"]) if problem["type"] == "value_error" else f"{problem['msg']}."
    return f"{place}: {reason}" if place else reason
