"""From whatever names a dataset to the dataset."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from suite.data.dataset import Dataset
from suite.data.recipe import Recipe
from suite.runtime.progress import console
from zoo.errors import ZooError, require, unknown
from zoo.registry import names
from zoo.specs import resolve

if TYPE_CHECKING:
    from suite.data.importing import ImportOptions

DataSource = str | PathLike[str] | Dataset


def load_dataset(
    source: DataSource, options: "ImportOptions | None" = None, like: Recipe | None = None
) -> Dataset:
    """A registered name such as "pec3:channels=vv+hh", a path in any layout that imports, or a `Dataset`.

    `options` and `like` are those of `import_dataset`.
    """
    if isinstance(source, Dataset):
        return source
    if is_registered(source):
        require(
            not _holds_data(Path(source)),
            f"'{source}' names both a registered dataset and your own data here: write ./{source} for yours, "
            f"or {source}: for the other.",
        )
        spec = resolve("data", str(source))
        dataset = spec.build()
        require(isinstance(dataset, Dataset), f"The {spec.entry} must return a suite.Dataset.")
        dataset.name = str(spec)
        return dataset
    path = Path(source).expanduser()
    if not path.exists():
        if path.suffix or len(path.parts) > 1:
            raise ZooError(f"There is no file or folder {source}.")
        raise ZooError(f"{unknown('dataset', str(source), names('data'))} A path works too.")
    from suite.data.importing import ImportOptions, import_dataset

    imported = import_dataset(path, options or ImportOptions(), like)
    if imported.notes:  # a dataset file has none
        console.print(*imported.notes, f"\n# The recipe\n{imported.dataset.recipe}", sep="\n", soft_wrap=True)
    return imported.dataset


def is_registered(source: object) -> bool:
    return isinstance(source, str) and source.partition(":")[0] in names("data")


def _holds_data(path: Path) -> bool:
    if not path.is_dir():
        return path.is_file()
    from suite.data.importing.files import is_data, walk

    return any(map(is_data, walk(str(path))))
