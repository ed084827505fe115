"""NumPy's .npy and .npz, without pickle."""

from pathlib import Path

from suite.data.importing.formats.contents import Contents, Source, flatten
from suite.data.npz import read_array, read_arrays


def read_npy(source: Source) -> Contents:
    with Path(source.path).open("rb") as stream:
        return Contents(flatten(read_array(source.path, stream)))


def read_npz(source: Source) -> Contents:
    return Contents(flatten(read_arrays(source.path)))
