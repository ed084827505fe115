"""File formats. A reader returns what a file holds and knows nothing of classes or layouts."""

import functools
import importlib
from collections.abc import Callable, Iterator

from suite.data.importing.formats.contents import Contents, Source
from suite.data.importing.formats.text import Row, read_lines, rows_of, separator_of
from zoo.errors import ZooError

TEXT = (".csv", ".tsv", ".txt", ".dat", ".xyz", ".pts", ".asc")
WORKBOOKS = (".xlsx", ".xlsm")
SWEEPS = (".s1p", ".s2p", ".s3p", ".s4p", ".ts", ".ffe")
CLOUDS = (".ply", ".pcd", ".las", ".laz", ".off", ".bin")
# By name, so that a format's library is imported only when the format is met.
READERS = {
    ".mat": "matlab.read_mat",
    **{suffix: f"numpy_files.read_{suffix[1:]}" for suffix in (".npy", ".npz")},
    **dict.fromkeys((".h5", ".hdf5", ".hdf"), "hdf5.read_hdf5"),
    **dict.fromkeys((".pt", ".pth"), "torch_files.read_pt"),
    **dict.fromkeys(TEXT, "tables.read_delimited"),
    **dict.fromkeys(WORKBOOKS, "workbook.read_xlsx"),
    **dict.fromkeys(SWEEPS, "touchstone.read_touchstone"),
    ".ffe": "feko.read_ffe",
    **{suffix: f"point_clouds.read_{suffix[1:].replace('laz', 'las')}" for suffix in CLOUDS},
}
# These hold data, so skipping them would lose samples.
REFUSED = {
    suffix: advice
    for advice, suffixes in {
        "is a pickle, which could run code. Save its arrays with numpy.savez": ".pkl .pickle .joblib",
        "is in a table format that is not read. Save it as .xlsx or .csv": ".xls .ods .parquet .feather",
        "is in a cloud format that is not read. Save it as .las or .ply": ".e57",
        "is raw binary data of unknown shape. Save it as .npy or .mat": ".raw",
    }.items()
    for suffix in suffixes.split()
}


def suffix_of(file: str) -> str:
    return file[file.rfind(".") :].lower() if "." in file else ""


def read_file(source: Source, suffix: str) -> Contents:
    """What the file holds. Whatever goes wrong is reported under the file's name."""
    if suffix not in READERS:
        problem = REFUSED.get(suffix, "is not of a known format: " + " ".join(READERS))
        raise ZooError(f"{source.path} {problem}, or leave it out with --exclude.")
    reader = _reader(suffix)
    try:
        return reader(source)
    except (ZooError, PermissionError):
        raise
    except Exception as error:  # each library has its own ways to fail on a damaged file
        reason = " ".join(str(error).split())[:200] or type(error).__name__
        raise ZooError(f"{source.path} is empty, cut short or not a {suffix} file ({reason}).") from error


def read_rows(source: Source) -> Iterator[Row]:
    """The cells of a text file, or of a workbook's first sheet, as they were typed."""
    if (suffix := suffix_of(source.path)) in WORKBOOKS:
        return rows_of(next(iter(read_file(source, suffix).sheets.values()), []), ",")
    return rows_of(read_lines(source), separator_of(read_lines(source)))


@functools.cache
def _reader(suffix: str) -> Callable[[Source], Contents]:
    module, _, function = READERS[suffix].partition(".")
    return getattr(importlib.import_module(f"{__name__}.{module}"), function)
