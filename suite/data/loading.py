"""From whatever names a dataset to the dataset."""

from os import PathLike
from pathlib import Path

from suite.data.dataset import Dataset
from zoo.errors import ZooError, require, unknown
from zoo.registry import names
from zoo.specs import resolve

DataSource = str | PathLike[str] | Dataset


def load_dataset(source: DataSource) -> Dataset:
    """A registered name such as "pec3:channels=vv+hh", a path in any layout that imports, or a `Dataset`."""
    if isinstance(source, Dataset):
        return source
    if isinstance(source, str) and source.partition(":")[0] in names("data"):
        require(
            not Path(source).is_file(),
            f"'{source}' is both a dataset's name and a file: write ./{source} for the file.",
        )
        spec = resolve("data", source)
        dataset = spec.build()
        require(isinstance(dataset, Dataset), f"The {spec.entry} must return a suite.Dataset.")
        dataset.name = str(spec)
        return dataset
    path = Path(source).expanduser()
    if not path.exists():
        if path.suffix or len(path.parts) > 1:
            raise ZooError(f"There is no file or folder {source}.")
        raise ZooError(f"{unknown('dataset', str(source), names('data'))} A path works too.")
    from suite.data.npz import read_dataset

    return read_dataset(path)
