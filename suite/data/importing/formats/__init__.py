"""File formats. A reader returns what a file holds and knows nothing of classes or layouts.

A format's library is imported only when the format is met.
"""

from collections.abc import Callable, Iterator
from typing import Any

from suite.data.importing.formats import clouds, containers, sweeps, tables
from suite.data.importing.formats.contents import Contents, Source, flatten
from suite.data.importing.formats.text import Row, text_rows
from zoo.errors import ZooError

TEXT = (".csv", ".tsv", ".txt", ".dat", ".xyz", ".pts", ".asc")
WORKBOOKS = (".xlsx", ".xlsm")
SWEEPS = dict.fromkeys((".s1p", ".s2p", ".s3p", ".s4p", ".ts"), sweeps.read_touchstone)
SWEEPS[".ffe"] = sweeps.read_ffe
CLOUDS = {".ply": clouds.read_ply, ".pcd": clouds.read_pcd, ".off": clouds.read_off, ".bin": clouds.read_bin}
CLOUDS |= dict.fromkeys((".las", ".laz"), clouds.read_las)
READERS: dict[str, Callable[[Source], Any]] = {
    **{".mat": containers.read_mat, ".npy": containers.read_npy, ".npz": containers.read_npz},
    **dict.fromkeys((".h5", ".hdf5", ".hdf"), containers.read_hdf5),
    **dict.fromkeys((".pt", ".pth"), containers.read_pt),
    **dict.fromkeys(TEXT, tables.read_delimited),
    **dict.fromkeys(WORKBOOKS, tables.read_xlsx),
    **SWEEPS,
    **CLOUDS,
}
# These hold data, so skipping them would lose samples.
REFUSED = {
    **dict.fromkeys((".pkl", ".pickle", ".joblib"), "is a pickle, which could run code. Save it as .npz"),
    **dict.fromkeys((".xls", ".ods", ".parquet", ".feather"), "cannot be read. Save it as .xlsx or .csv"),
    ".e57": "cannot be read. Save it as .las or .ply",
    ".raw": "is raw binary data of unknown shape. Save it as .npy or .mat",
}


def suffix_of(file: str) -> str:
    return file[file.rfind(".") :].lower() if "." in file else ""


def read_file(source: Source) -> Contents:
    """What the file holds. Whatever goes wrong is reported under the file's name."""
    if (suffix := suffix_of(source.path)) not in READERS:
        problem = REFUSED.get(suffix, "is not of a known format: " + " ".join(READERS))
        raise ZooError(f"{source.path} {problem}, or leave it out with --exclude.")
    try:
        found = READERS[suffix](source)
        return found if isinstance(found, Contents) else Contents(source.path, flatten(found))
    except (ZooError, PermissionError, ImportError):
        raise
    except Exception as error:  # each library has its own ways to fail on a damaged file
        reason = " ".join(str(error).split())[:200] or type(error).__name__
        raise ZooError(f"{source.path} is empty, cut short or not a {suffix} file ({reason}).") from error


def read_rows(source: Source) -> Iterator[Row]:
    """The cells of a text file, or of a workbook's first sheet, as they were typed."""
    return text_rows(source)[0] if suffix_of(source.path) in TEXT else iter(read_file(source).first_sheet)
