"""Built-in datasets that are made on first use, and then kept in the user's cache."""

from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from suite.data.dataset import Dataset
from suite.data.npz import read_dataset, save_dataset
from suite.runtime.progress import console
from zoo.errors import ZooError

_WHOLE = {"hrrp", "points", "classes", "aspect_deg", "group", "split"}


def made_once(name: str, variant: str, make: Callable[[], Dataset]) -> Dataset:
    """`variant` holds the generator's revision and its options."""
    path = user_cache_path("hrrp-zoo", appauthor=False) / f"{name}-{variant}.npz"
    if dataset := _read(path, name):
        return dataset
    with ExitStack() as locks:
        with suppress(OSError):  # saving will say why
            path.parent.mkdir(parents=True, exist_ok=True)
            locks.enter_context(FileLock(path.with_suffix(".lock")))
        if dataset := _read(path, name):  # another process may have made it while this one waited
            return dataset
        dataset = make()
        try:
            save_dataset(dataset, path, overwrite=True)
        except (OSError, ZooError) as error:
            console.print(f"{name} cannot be cached, so it will be made again next time: {error}")
    return dataset


def _read(path: Path, name: str) -> Dataset | None:
    with suppress(Exception):  # absent or damaged, and damage can raise nearly anything
        dataset = read_dataset(path)
        dataset.name = name
        if dataset.arrays().keys() >= _WHOLE:
            return dataset
    return None
