"""From whatever names a dataset to the dataset."""

import os
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from platformdirs import user_cache_path

from suite.data.dataset import Dataset
from suite.data.recipe import Recipe
from suite.files import atomic_file
from suite.progress import console
from suite.records import Record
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


def remember_location(source: DataSource, data_hash: str) -> None:
    """Note where a file's data lies, for `data_of`. Records do not hold it, since they get published."""
    if not isinstance(source, Dataset) and not is_registered(source):
        with suppress(OSError), atomic_file(_location_note(data_hash)) as scratch:
            scratch.write_bytes(bytes(Path(source).expanduser().resolve()))


def data_of(record: Record, source: DataSource | None = None) -> Dataset:
    """The very dataset that a run was made on: `source`, or where it was last seen."""
    wanted, fix = record.config.data_hash, f"Give the data of run {record.id} with --data."
    if source is None:
        note, source = _location_note(wanted), record.provenance.data_argument
        if is_registered(source):
            source += ":" * (":" not in source)  # whatever lies in this folder
        elif note.is_file():
            source = Path(os.fsdecode(note.read_bytes()))
        require(is_registered(source) or Path(source).exists(), f"Cannot find {source}. {fix}")
    dataset = load_dataset(source)
    require(
        dataset.digest() == wanted,
        f"{dataset.name} is not the data that the run was made on, or has changed. {fix}",
    )
    return dataset


def is_registered(source: object) -> bool:
    return isinstance(source, str) and source.partition(":")[0] in names("data")


def _holds_data(path: Path) -> bool:
    if not path.is_dir():
        return path.is_file()
    from suite.data.importing.files import is_data, walk

    return any(map(is_data, walk(str(path))))


def _location_note(data_hash: str) -> Path:
    return user_cache_path("hrrp-zoo") / "locations" / data_hash
