"""Feeds a model: plain batches for scoring, shuffled and augmented ones for training."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from suite.data.augment import AUGMENTATIONS, Batch
from suite.data.dataset import Dataset
from suite.data.draws import Draws
from suite.data.views import Index
from suite.train.protocols import Protocol
from zoo.inputs import scale_clouds, scale_profiles

COPIES = len(AUGMENTATIONS)
_SCALERS = {"hrrp": scale_profiles, "points": scale_clouds}
# Augmenting several batches in one go spares small models the overhead.
_VALUES_AT_ONCE = {"cpu": 2**18, "cuda": 2**22}


class Rows:
    """Some rows of a dataset's arrays. They move to a GPU if they fit, and are not copied otherwise."""

    def __init__(
        self, arrays: Mapping[str, NDArray[Any]], index: NDArray[np.int64], device: torch.device
    ) -> None:
        self.device, self.index = device, torch.from_numpy(index)
        self.arrays = {
            key: torch.from_numpy(np.require(array, requirements="W")) for key, array in arrays.items()
        }
        size = len(index) * sum(array[0].nbytes for array in arrays.values())
        if device.type == "cuda" and size < torch.cuda.mem_get_info(device)[0] / 4:
            self.arrays = {key: array[self.index].to(device) for key, array in self.arrays.items()}
            self.index = torch.arange(len(index))

    def __len__(self) -> int:
        return len(self.index)

    def take(self, places: Tensor | slice) -> Batch:
        index = self.index[places]
        return {
            key: array.index_select(0, index.to(array.device)).to(self.device)
            for key, array in self.arrays.items()
        }

    def scaled(self, places: Tensor | slice) -> Batch:
        return {key: _SCALERS[key](values) for key, values in self.take(places).items()}

    def chunks(self) -> Iterator[slice]:
        """Slices of a size that suits inference."""
        step = 32 if "points" in self.arrays else max(1, min(256, 2**17 // self.arrays["hrrp"][0].numel()))
        if self.device.type == "cuda" and max(array[0].numel() for array in self.arrays.values()) <= 1024:
            step *= 4  # small samples leave a GPU waiting for launches
        return (slice(start, start + step) for start in range(0, len(self), step))


Labelled = tuple[Rows, Tensor]


def labelled(dataset: Dataset, modalities: Iterable[str], rows: Index, device: torch.device) -> Labelled:
    arrays = {key: dataset.modalities[key] for key in modalities}
    return Rows(arrays, rows, device), torch.from_numpy(dataset.label[rows])


def samples_an_epoch(rows: int, protocol: Protocol) -> int:
    population = rows * (COPIES if protocol.fixed_copies else 1)
    return min(population, max(protocol.epoch_cap or population, population // 8))


class Epochs:
    """The training batches of each epoch: a function of the seed and the epoch, the same for every model."""

    def __init__(self, rows: Rows, label: Tensor, protocol: Protocol, seed: int) -> None:
        self.rows, self.label, self.protocol, self.seed = rows, label.to(rows.device), protocol, seed
        self.population = len(rows) * (COPIES if protocol.fixed_copies else 1)
        self.samples = samples_an_epoch(len(rows), protocol)
        full, rest = divmod(self.samples, protocol.batch_size)
        self.sizes = [protocol.batch_size] * full + [rest] * (rest > 0)
        if full and rest == 1:  # batch norm cannot train on one sample, so it joins the batch before
            self.sizes[-2:] = [protocol.batch_size + 1]

    def batches(self, epoch: int) -> Iterator[tuple[Batch, Tensor]]:
        random = np.random.RandomState([self.seed, epoch])
        order = torch.from_numpy(random.permutation(self.population)[: self.samples])
        if self.protocol.fixed_copies:
            keys, copy = order + self.seed % 2**10 * self.population, order // len(self.rows)
        else:
            keys, copy = (torch.from_numpy(random.randint(0, top, self.samples)) for top in (2**31, COPIES))
        keys, copy, places = keys.to(self.rows.device), copy.to(self.rows.device), order % len(self.rows)
        labels = self.label[places.to(self.rows.device)]
        values = self.protocol.batch_size * max(array[0].numel() for array in self.rows.arrays.values())
        together, start = max(1, _VALUES_AT_ONCE[self.rows.device.type] // values), 0
        for first in range(0, len(self.sizes), together):
            sizes = self.sizes[first : first + together]
            part = slice(start, start := start + sum(sizes))
            inputs = self.rows.scaled(places[part])
            if self.protocol.augment:
                inputs = self.protocol.augment(inputs, Draws(keys[part], copy[part]))
            for label, *pieces in zip(
                labels[part].split(sizes), *(x.split(sizes) for x in inputs.values()), strict=True
            ):
                yield dict(zip(inputs, pieces, strict=True)), label
