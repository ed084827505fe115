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
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from suite.data.limits import MAX_CELLS, MAX_CLASSES, MAX_POINTS
from suite.data.range_profile import LIGHT_SPEED
from suite.simulate.body import Corners, centred, read_profile, round_tip
from suite.simulate.mom.limits import check_size
from suite.simulate.rays import limits as rays
from suite.simulate.rays.surface import Surface, read_surface
from zoo.errors import ZooError, require, unknown

CHANNELS = ("vv", "hh")
MAX_ASPECTS = 18_001
MAX_BYTES = 2 * 2**30
Positive = Annotated[float, Field(gt=0)]
Degrees = Annotated[float, Field(ge=0, le=360)]
Elevation = Annotated[float, Field(ge=-90, le=90)]
_AXES = {f"{sign}{name}": float(f"{sign}1") * np.eye(3)[n] for n, name in enumerate("xyz") for sign in "+-"}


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
        return steps(self.start_hz, self.stop_hz, self.step_hz, rays.MAX_FREQUENCIES)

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
        return steps(self.start_deg, self.stop_deg, self.step_deg, MAX_ASPECTS).round(9)

    @model_validator(mode="after")
    def _check(self) -> Self:
        _ = self.values
        return self


class Elevations(Aspects):
    start_deg: Elevation = 0
    stop_deg: Elevation = 0


class Body(_Table):
    """A body of revolution with its `profile`, or any `mesh`."""

    name: Annotated[str, Field(min_length=1)]
    profile: Any = None
    tip_focal_length: Positive | None = None
    mesh: Path | None = None
    scale: Positive = 1
    nose: str = "+z"
    up: str | None = None

    @field_validator("mesh")
    @classmethod
    def _beside_the_description(cls, mesh: Path | None, info: ValidationInfo) -> Path | None:
        return mesh and (info.context or Path()) / mesh.expanduser()

    @field_validator("nose", "up")
    @classmethod
    def _axis(cls, text: str) -> str:
        axis = text.strip().lower().rjust(2, "+")
        require(axis in _AXES, f"'{text}' is none of {', '.join(_AXES)}.")
        return axis

    @property
    def frame(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The nose, and the axis about which aspect turns."""
        return _AXES[self.nose], _AXES[self.up or ("+y" if "z" in self.nose else "+z")]

    @functools.cached_property
    def surface(self) -> Surface:
        return read_surface(str(self.mesh), self.scale)

    @functools.cached_property
    def corners(self) -> Corners:
        """The checked profile, with its phase centre at mid-length."""
        corners = read_profile(self.profile)
        return centred(round_tip(corners, self.tip_focal_length) if self.tip_focal_length else corners)

    @model_validator(mode="after")
    def _check(self) -> Self:
        require((self.profile is None) != (self.mesh is None), "Give either a profile or a mesh.")
        kind, others = ("profile", {"tip_focal_length"}) if self.mesh else ("mesh", {"scale", "nose", "up"})
        for key in sorted(others & self.model_fields_set):
            raise ZooError(f"{key} belongs to a {kind}.")
        require(not np.dot(*self.frame), "nose and up must be different axes.")
        _ = self.surface if self.mesh else self.corners
        return self

    def depth(self, frequencies: NDArray[np.float64], aspect: Any, elevation: Any) -> float:
        """The range that it takes up about its middle, at worst. It must suit its solver."""
        theta, tilt = np.radians(aspect), np.radians(elevation)
        if not self.mesh:
            require(
                aspect.max() <= 180 and not elevation.any(),
                "A body of revolution has aspects of up to 180°, and no elevation. Give it as a mesh.",
            )
            check_size(self.corners, frequencies)
            rho, z = self.corners.T
            return 2 * max((rho * np.sin(angle) + np.abs(z * np.cos(angle))).max() for angle in theta)
        rays.check_size(self.surface, frequencies)
        rays.warn_if_small(self.surface, frequencies, f"body '{self.name}'")
        nose, up = self.frame
        sights = np.cos(tilt) * [np.cos(theta), np.sin(theta), np.tan(tilt)]
        return 2 * self.surface.reach(sights.T @ np.array([nose, np.cross(up, nose), up]))


class Description(_Table):
    body: Annotated[list[Body], Field(min_length=1, max_length=MAX_CLASSES)]
    band: Band
    aspects: Aspects = Field(default_factory=Aspects)
    elevations: Elevations = Field(default_factory=Elevations)
    channels: list[str] = ["vv"]
    cells: Annotated[int, Field(ge=2, le=MAX_CELLS)] = 512
    points: Annotated[int, Field(ge=0, le=MAX_POINTS)] = 256
    seed: Annotated[int, Field(ge=0)] = 0

    @property
    def views(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The aspect and the elevation of each, in degrees."""
        aspect, elevation = np.meshgrid(self.aspects.values, self.elevations.values)
        return aspect.ravel(), elevation.ravel()

    @field_validator("channels", mode="before")
    @classmethod
    def _channels(cls, channels: Any) -> list[str]:
        return read_channels(channels)

    @model_validator(mode="after")
    def _check(self) -> Self:
        names = [body.name for body in self.body]
        frequencies, views = self.band.values, len(self.aspects.values) * len(self.elevations.values)
        require(self.points != 1, "A cloud needs at least 2 points. Set points = 0 for no clouds.")
        require(
            self.cells >= len(frequencies),
            f"The band has {len(frequencies)} frequencies, so cells must be at least that, not {self.cells}.",
        )
        view = 16 * len(frequencies) + 4 * len(self.channels) * self.cells + 12 * self.points
        size = view * len(names) * views
        require(
            size <= MAX_BYTES,
            f"The data would take {size / 2**30:,.1f} GiB, past the limit of {MAX_BYTES >> 30} GiB. "
            "Ask for fewer aspects, cells or points.",
        )
        window = LIGHT_SPEED / (2 * self.band.step_hz)
        for body in self.body:
            require(names.count(body.name) == 1, f"Two bodies are named '{body.name}'. Rename one.")
            try:
                depth = body.depth(frequencies, *self.views)
            except ZooError as error:
                raise ZooError(f"body '{body.name}': {error}") from None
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
        return Description.model_validate(
            table, context=None if table is source else Path(str(source)).parent
        )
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


def steps(start: float, stop: float, step: float, limit: int) -> NDArray[np.float64]:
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
