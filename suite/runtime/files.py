"""Writing files so that an interruption never leaves half of one."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from zoo.errors import require

DEFAULT_RESULTS = Path("zoo-runs")
RECORD = "record.json"  # the file that makes a folder a run
Location = str | os.PathLike[str]


def check_writable(path: Path, overwrite: bool) -> None:
    """Refuse an output path before the work that would fill it."""
    require(not path.is_dir(), f"{path} is a folder: give a file name.")
    require(
        overwrite or not path.exists(), f"{path} exists. Choose another name, or pass --force to replace it."
    )
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    require(
        folder.is_dir() and os.access(folder, os.W_OK),
        f"Cannot write {path}: {folder} is not a writable folder.",
    )


@contextmanager
def atomic_file(path: Path, overwrite: bool = True) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, which becomes `path` if the block succeeds."""
    check_writable(path, overwrite)
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name[:40]}.partial-{uuid.uuid4().hex[:12]}{path.suffix}")
    try:
        yield scratch
        flush_to_disk(scratch)
        check_writable(path, overwrite)
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def flush_to_disk(path: Path) -> None:
    """Make a file's bytes durable before a rename publishes it."""
    with path.open("rb+") as file:
        os.fsync(file.fileno())
