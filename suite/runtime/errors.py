"""The error of a run that was asked for properly and still gave no score."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from zoo.errors import ZooError


class RunFailed(RuntimeError):
    """Training diverged or crashed. The command line shows the message and exits 1."""


@contextmanager
def reported_as_failure() -> Iterator[None]:
    """Turn a crash in a model's code into a `RunFailed` that says where it was."""
    try:
        yield
    except (ZooError, RunFailed, OSError):
        raise
    except Exception as error:
        raise RunFailed(f"The model crashed with {describe_crash(error)}") from error


def describe_crash(error: BaseException) -> str:
    """The error, and the innermost line outside torch that led to it."""
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if "torch" not in Path(frame.filename).parts
    ]
    where = f" ({Path(frames[-1].filename).name}, line {frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}: {error}{where}"
