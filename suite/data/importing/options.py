"""What the user asks of an import."""

from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from suite.data.recipe import BinValues, Cells, Domain, Metres, Parts, Points, Recipe, Scale, read_recipe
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
            super().__init__(**{key: _parsed(key, v) for key, v in options.items() if v is not None})
        except ValidationError as error:
            first = error.errors()[0]
            flag = str(first["loc"][0]).replace("_", "-")
            raise ZooError(f"--{flag} {first['input']}: {first['msg']}.") from None

    def stated(self) -> dict[str, Any]:
        """The options that were given, with `channels` as a recipe has them."""
        given, names = (
            self.model_dump(exclude_defaults=True, exclude={"recipe", "channels"}),
            [*self.channels],
        )
        if len(names) == 1 and names[0].isdecimal():
            return given | {"channel_count": int(names[0])}
        return given | {"channels": names, "channel_count": len(names)} if names else given

    def as_recipe(self) -> Recipe:
        """The given recipe, or an empty one, with the options that are fields of it."""
        recipe = read_recipe(self.recipe) if isinstance(self.recipe, Path) else self.recipe or Recipe()
        stated = self.stated() | {"exclude": recipe.exclude + self.exclude}
        if (others := stated.keys() - Recipe.model_fields.keys()) and recipe.files:
            raise ZooError(f"--{min(others).replace('_', '-')} cannot change a recipe. Edit its [[files]].")
        return recipe.model_copy(update={key: stated[key] for key in stated.keys() - others}, deep=True)


def _parsed(key: str, value: Any) -> Any:
    if key == "channels" and isinstance(value, str | int):
        return [name.strip() for name in str(value).split(",") if name.strip()]
    if key in ("scale", "domain", "axis", "parts", "angle_unit"):
        return str(value).lower()
    return [value] if key == "exclude" and isinstance(value, str) else value
