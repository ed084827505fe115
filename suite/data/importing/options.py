"""What the user asks of an import, and the state that its steps share."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from suite.data.dataset import MAX_CELLS, MAX_POINTS
from zoo.errors import ZooError


class ImportOptions(BaseModel):
    """Settles what the files leave ambiguous. Each field is the `zoo data import` option of that name."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    variable: str | None = None
    label_column: str | None = None
    angle_column: str | None = None
    cell_columns: str | None = None
    axis: Literal["rows", "columns"] | None = None
    pattern: str | None = None
    channels: tuple[str, ...] = ()
    domain: Literal["range", "frequency"] | None = None
    cells: int | None = Field(None, ge=2, le=MAX_CELLS)
    points: int | None = Field(None, ge=1, le=MAX_POINTS)
    encoding: str | None = None

    def __init__(self, **options: Any) -> None:
        try:
            super().__init__(**options)
        except ValidationError as error:
            first = error.errors()[0]
            flag = str(first["loc"][0]).replace("_", "-")
            raise ZooError(f"--{flag} {first['input']}: {first['msg']}.") from None

    @field_validator("channels", mode="before")
    @classmethod
    def _split_at_commas(cls, value: Any) -> Any:
        if isinstance(value, str | int):
            return [name.strip() for name in str(value).split(",") if name.strip()]
        return value or ()


@dataclass
class Job:
    """One import: its path and options, the trained model's sizes if there is one, and the notes so far."""

    path: str
    options: ImportOptions
    labelled: bool = True
    model_cells: int | None = None
    model_channels: int | None = None
    model_points: int | None = None
    notes: dict[str, None] = field(default_factory=dict)  # an ordered set
    cloud_sizes: set[int] = field(default_factory=set)  # of the clouds cut down while reading
    _lists: dict[str, dict[str, None]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.one_file = not Path(self.path).is_dir()
        self.folder = str(Path(self.path).parent if self.one_file else Path(self.path))
        self.training = self.labelled and not (self.model_cells or self.model_points)
        self.cells = self.model_cells or self.options.cells
        self.points = self.model_points or self.options.points
        given = self.options.channels
        counted = len(given) == 1 and given[0].isdecimal()
        self.channel_names = () if counted else tuple(name.lower() for name in given)
        self.channels = self.model_channels or (int(given[0]) if counted else len(given)) or None

    def full(self, file: str) -> str:
        """The path of a file named relative to the import's folder."""
        return file if self.folder == "." else f"{self.folder}/{file}"

    def note(self, text: str, items: Iterable[str] | None = None) -> None:
        """Record a sentence once. With `items`, `text` heads a list that later calls add to."""
        if items is None:
            self.notes[text] = None
        elif items := dict.fromkeys(items):
            self.notes[text] = None
            self._lists.setdefault(text, {}).update(items)

    def sentences(self) -> list[str]:
        whole = [
            f"{n}{' ' if ':' in n else ': '}{listing(self._lists[n])}." if n in self._lists else n
            for n in self.notes
        ]
        return [re.sub(r"[\x00-\x1f\x7f-\x9f]", "?", text) for text in whole]  # no terminal codes from files


def listing(items: Iterable[object], most: int = 6) -> str:
    """'a, b, c and 7 more'."""
    texts = [str(item) for item in items]
    rest = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest


def settle(*ways: str) -> str:
    """The end of a message about an ambiguity. It names the command, since `zoo bench` lacks the options."""
    return f"Settle it with `zoo data import {'` or `'.join(ways)}`."
