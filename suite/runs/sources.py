"""The data, splits and stored runs that requests name, each loaded or made once."""

from os import PathLike
from typing import Any

from suite.data.dataset import Dataset
from suite.data.loading import DataSource, load_dataset
from suite.data.splits import Split, Splitter
from suite.data.views import Index
from suite.runs.locations import remember_location
from suite.runs.request import Request
from suite.runs.store import Store
from suite.runs.transfer import MODALITIES, Source, seen_by, source_of
from suite.runtime.progress import console
from zoo.errors import require
from zoo.specs import Spec


class Sources:
    def __init__(self, store: Store) -> None:
        self.store = store
        self._datasets: dict[DataSource, tuple[Dataset, str]] = {}  # with their hashes
        self._splitters: dict[tuple[DataSource, bool], Splitter] = {}
        self._folds: dict[tuple[Splitter, str | None], list[Split]] = {}
        self._starts: dict[Any, tuple[Source, Index]] = {}

    def data(self, request: Request) -> tuple[Dataset, str]:
        source = request.data
        require(
            isinstance(source, str | PathLike | Dataset),
            "Give data as a name, a path or a suite.Dataset(...).",
        )
        if source not in self._datasets:
            dataset = load_dataset(source)
            self._datasets[source] = (dataset, dataset.digest())
        return self._datasets[source]

    def folds(self, request: Request) -> list[Split]:
        (dataset, data_hash), whose = self.data(request), (request.data, request.independent)
        if whose not in self._splitters:
            self._splitters[whose] = Splitter(dataset, request.independent)
        key = (self._splitters[whose], request.split)
        if key not in self._folds:
            self._folds[key] = folds = key[0].folds(request.split)
            remember_location(request.data, data_hash)
            if folds[0].findings:
                console.print(f"{dataset.name}, split {folds[0].name}: {folds[0].findings}", soft_wrap=True)
        return self._folds[key]

    def start(self, request: Request, parts: dict[str, Spec]) -> tuple[Source, Index]:
        """What `--init` names, and the rows of the request's data that it has seen."""
        named: Any = request.init
        named = named["id"] if isinstance(named, dict) else named
        key = (named, *(str(parts.get(kind)) for kind in MODALITIES), request.data, request.independent)
        if key not in self._starts:
            source = source_of(named, parts, self.store)
            self._starts[key] = source, seen_by(source, self.data(request)[0], request.independent)
        return self._starts[key]
