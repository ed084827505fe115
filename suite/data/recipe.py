"""The recipe: all that must be known to read some files as a dataset. Reading one needs no NumPy."""

import json
import tomllib
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from suite.data.limits import MAX_CELLS, MAX_CHANNELS, MAX_POINTS
from zoo.errors import ZooError

Scale = Literal["linear", "db", "unknown"]
Domain = Literal["range", "frequency"]
Parts = Literal["re,im", "mag,deg", "mag,rad", "db,deg", "db,rad"]  # how two real arrays make a complex one
Cells = Annotated[int, Field(ge=2, le=MAX_CELLS)]
Points = Annotated[int, Field(ge=1, le=MAX_POINTS)]
BinValues = Annotated[int, Field(ge=3, le=64)]
Metres = Annotated[float, Field(gt=0, allow_inf_nan=False)]
_STRICT = ConfigDict(extra="forbid", coerce_numbers_to_str=True)


class Reading(BaseModel):
    """Where the samples lie in some files. A column is a variable's or heading's name, or a position."""

    model_config = _STRICT

    match: list[str] = ["*"]  # files by name or, failing that, by glob
    sheet: str | None = None
    profiles: list[str] = []  # several are channels, or pairs of `parts`
    parts: Parts | None = None
    axes: list[Literal["sample", "channel", "cell"]] = []  # of those arrays, without axes of length 1
    range_axis: bool = False  # the first profile is none: it numbers the cells or gives their ranges
    cell_columns: str | None = None
    frequency: str | None = None
    hertz: float = 1.0  # the unit of `frequency`
    points: str | None = None
    point_axes: list[Literal["sample", "point", "xyz"]] = []
    xyz: str | None = None
    label: str | None = None
    first_label: int = 0  # the number of the first one-hot column, or of the first of `class_names`
    class_names: str | None = None
    aspect: str | None = None
    split: str | None = None
    group: str | None = None
    sequence: str | None = None
    meta: dict[str, str] = {}
    fixed: dict[Literal["label", "split"], str] = {}  # the same for all these samples


class Recipe(BaseModel):
    model_config = _STRICT

    # What the samples are. A trained run holds new data to these.
    domain: Domain = "range"
    scale: Scale | None = None
    channels: list[str] = []
    channel_count: Annotated[int, Field(ge=1, le=MAX_CHANNELS)] | None = None
    frequencies: int | None = None  # in a sweep
    cells: Cells | None = None
    shortest: int | None = None  # profile, if some were padded
    cell_size: Metres | None = None
    points: Points | None = None
    # Where they lie.
    exclude: list[str] = []
    encoding: str | None = None
    bin_values: BinValues | None = None
    pattern: str | None = None
    class_folder: Annotated[int, Field(ge=1)] | None = None  # which level of folders names the classes
    class_prefixes: list[str] = []  # or with which of these a file's name starts,
    skip_words: Annotated[int, Field(ge=0)] = 0  # after this many words
    angle_unit: Literal["deg", "rad"] = "deg"
    drop_conflicts: bool = False
    listings: dict[str, int] = {}  # tables with a row for each file, and the column that names it
    companions: dict[str, dict[str, str]] = {}  # for a file, those that hold its labels or aspects
    files: list[Reading] = []

    def __str__(self) -> str:
        """As TOML, without what has its default."""
        fields = self.model_dump(exclude_defaults=True) | {"domain": self.domain}
        tables = [fields, *fields.pop("files", [])]
        return "\n[[files]]\n".join("".join(f"{k} = {_toml(v)}\n" for k, v in t.items()) for t in tables)


class Levels(BaseModel):
    """Where the values of nearly all profiles lie: the lowest and highest median, and floor-to-peak span."""

    median: tuple[float, float]
    span: tuple[float, float]


class Guard(BaseModel):
    """What the leak guard found in a dataset."""

    copies: int  # rows that repeat another, beyond those that `group` joins
    recordings: int
    recorded: int  # rows in them

    def __str__(self) -> str:
        found = [f"{self.copies:,} rows are copies, and stay with their originals."] * bool(self.copies)
        cut = f"{self.recorded:,} rows lie in {self.recordings:,} recordings, which are never shuffled."
        return " ".join(found + [cut] * bool(self.recordings))


def read_recipe(path: str | PathLike[str]) -> Recipe:
    try:
        return Recipe.model_validate(tomllib.loads(Path(path).read_text("utf-8-sig")))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise ZooError(f"The recipe {path} is not TOML in UTF-8: {error}") from None
    except ValidationError as error:
        first = error.errors()[0]
        raise ZooError(f"The recipe {path}: {'.'.join(map(str, first['loc']))}: {first['msg']}.") from None


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_toml(key)} = {_toml(inner)}" for key, inner in value.items()) + "}"
    text = json.dumps(value, ensure_ascii=False)
    return "".join(f"\\u{ord(letter):04x}" if "\x7f" <= letter <= "\x9f" else letter for letter in text)
