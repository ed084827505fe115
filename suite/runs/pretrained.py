"""A stored pretraining: a folder of an encoder's weights, how they were made, and the rows they have seen."""

import hashlib
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from suite.measure.figures import Part
from suite.runs.records import Component
from suite.runs.store import WEIGHTS
from suite.runtime.files import RECORD, Location
from zoo.errors import ZooError, require

PRETRAINING = "pretraining.json"


class Method(Part):
    """All that decides a pretraining."""

    hrrp: Component
    steps: int
    families: int
    seed: int
    revision: int
    shape: tuple[int, int] | None  # channels and cells, where they are fixed
    start: str | None  # the SHA-256 of the weights that it went on from
    rows: str | None  # a digest of the user's profiles


class Pretraining(Part):
    """Curves have one value for each round of steps."""

    format: Literal[1] = 1
    id: str
    method: Method
    weights_sha256: str
    seconds: float
    device: str
    train_loss: list[float]
    val_loss: list[float]
    val_accuracy: list[float]

    @classmethod
    def open(cls, folder: Path) -> "Pretraining":
        try:
            return cls.model_validate_json((folder / PRETRAINING).read_bytes())
        except ValidationError:
            raise ZooError(f"{folder / PRETRAINING} is damaged, or from a later hrrp-zoo.") from None

    def weights(self, folder: Path) -> bytes:
        path = folder / WEIGHTS
        whole = (
            path.is_file() and hashlib.sha256(content := path.read_bytes()).hexdigest() == self.weights_sha256
        )
        require(whole, f"{path} is missing or damaged. Repeat its `zoo pretrain`.")
        return content


def find_pretraining(named: Location, results: Path) -> Path | None:
    """The pretraining that is named by its folder, a file in it, or its id or the start of it."""
    path = Path(named).expanduser()
    path = path.parent if path.name in (PRETRAINING, WEIGHTS) else path
    if (path / PRETRAINING).is_file():
        return path
    found = [
        file.parent for file in results.glob(f"*/{PRETRAINING}") if file.parent.name.startswith(str(named))
    ]
    rivals = [file for file in results.glob(f"*/{RECORD}") if file.parent.name.startswith(str(named))]
    require(not found or len(found) + len(rivals) == 1, f"'{named}' starts several ids in {results}.")
    return next(iter(found), None)
