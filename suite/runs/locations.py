"""Where a run's data lies on this machine."""

import os
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

from suite.data.dataset import Dataset
from suite.data.loading import DataSource, is_registered, load_dataset
from suite.runs.records import Record
from suite.runtime.files import atomic_file
from zoo.errors import ZooError, require


def remember_location(source: DataSource, data_hash: str) -> None:
    """Note where a file's data lies, for `data_of`. Records do not hold it, since they get published."""
    if not isinstance(source, Dataset) and not is_registered(source):
        with suppress(OSError, ZooError), atomic_file(_location_note(data_hash)) as scratch:
            scratch.write_bytes(bytes(Path(source).expanduser().resolve()))


def data_of(record: Record, source: DataSource | None = None, option: str = "--data") -> Dataset:
    """The very dataset that a run was made on: `source`, or where it was last seen.

    `option` is that by which the user can give it.
    """
    wanted, fix = record.config.data_hash, f"Give the data of run {record.id} with {option}."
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


def _location_note(data_hash: str) -> Path:
    return user_cache_path("hrrp-zoo") / "locations" / data_hash
