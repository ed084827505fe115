"""File formats. A reader returns what a file holds and knows nothing of classes or layouts."""

import functools
import importlib
from collections.abc import Callable

from suite.data.importing.formats.contents import Contents
from suite.data.importing.options import Job
from zoo.errors import ZooError

# By name, so that a format's library is imported only when the format is met.
READERS = {
    suffix: reader
    for reader, suffixes in {
        "matlab.read_mat": ".mat",
        "numpy_files.read_npy": ".npy",
        "numpy_files.read_npz": ".npz",
        "hdf5.read_hdf5": ".h5 .hdf5 .hdf",
        "torch_files.read_pt": ".pt .pth",
        "delimited.read_delimited": ".csv .tsv .txt .dat .xyz .pts .asc",
        "workbook.read_xlsx": ".xlsx .xlsm",
        "touchstone.read_touchstone": ".s1p .s2p .s3p .s4p .ts",
        "feko.read_ffe": ".ffe",
        "point_clouds.read_ply": ".ply",
        "point_clouds.read_pcd": ".pcd",
        "point_clouds.read_las": ".las",
    }.items()
    for suffix in suffixes.split()
}
# These hold data, so skipping them would lose samples.
REFUSED = {
    suffix: advice
    for advice, suffixes in {
        "is a pickle, which could run code. Save its arrays with numpy.savez": ".pkl .pickle .joblib",
        "is in a table format that is not read. Save it as .xlsx or .csv": ".xls .ods .parquet .feather",
        "is in a cloud format that is not read. Save it as .las or .ply": ".laz .e57",
        "is raw binary data of unknown shape. Save it as .npy or .mat": ".bin .raw",
    }.items()
    for suffix in suffixes.split()
}


def read_file(path: str, suffix: str, job: Job) -> Contents:
    """What the file holds. Whatever goes wrong is reported under the file's name."""
    if suffix not in READERS:
        raise ZooError(f"{path} {REFUSED.get(suffix, 'is not of a known format: ' + ' '.join(READERS))}.")
    reader = _reader(suffix)
    try:
        return reader(path, job)
    except (ZooError, PermissionError):
        raise
    except Exception as error:  # each library has its own ways to fail on a damaged file
        reason = " ".join(str(error).split())[:200] or type(error).__name__
        raise ZooError(f"{path} is empty, cut short or not a {suffix} file ({reason}).") from error


@functools.cache
def _reader(suffix: str) -> Callable[[str, Job], Contents]:
    module, _, function = READERS[suffix].partition(".")
    return getattr(importlib.import_module(f"{__name__}.{module}"), function)
