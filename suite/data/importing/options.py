"""What the user asks of an import."""

from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, ValidationError, field_validator

from suite.data.recipe import BinValues, Cells, Domain, Metres, Parts, Points, Recipe, Scale
from zoo.errors import ZooError


class ImportOptions(BaseModel):
    """Settles what the files leave ambiguous. Each field is the `zoo data import` option of that name."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    recipe: Path | Recipe | None = None
    exclude: list[str] = []
    variable: str | None = None
    label_column: str | None = None
    angle_column: str | None = None
    angle_unit: Literal["deg", "rad"] | None = None
    cell_columns: str | None = None
    axis: Literal["rows", "columns"] | None = None
    pattern: str | None = None
    classes_from: Literal["variables"] | None = None
    channels: tuple[str, ...] = ()
    domain: Domain | None = None
    parts: Parts | None = None
    scale: Scale | None = None
    cells: Cells | None = None
    cell_size: Metres | None = None
    xyz: str | None = None
    points: Points | None = None
    bin_values: BinValues | None = None
    encoding: str | None = None
    drop_conflicts: bool = False

    def __init__(self, **options: Any) -> None:
        try:
            super().__init__(**{key: value for key, value in options.items() if value is not None})
        except ValidationError as error:
            first = error.errors()[0]
            flag = str(first["loc"][0]).replace("_", "-")
            raise ZooError(f"--{flag} {first['input']}: {first['msg']}.") from None

    @field_validator("*", mode="before")
    @classmethod
    def _as_typed(cls, value: Any, field: Any) -> Any:
        if field.field_name == "channels" and isinstance(value, str | int):
            return [name.strip() for name in str(value).split(",") if name.strip()]
        if field.field_name in ("scale", "domain", "axis", "parts", "angle_unit") and isinstance(value, str):
            return value.lower()
        return [value] if field.field_name == "exclude" and isinstance(value, str) else value

    def stated(self) -> dict[str, Any]:
        """The options that were given, with `channels` as a recipe has them."""
        given = self.model_dump(exclude_defaults=True, exclude={"recipe", "channels"})
        if len(self.channels) == 1 and self.channels[0].isdecimal():
            return given | {"channel_count": int(self.channels[0])}
        return given | (
            {"channels": [*self.channels], "channel_count": len(self.channels)} if self.channels else {}
        )
