"""Feeds a model: plain batches for scoring, shuffled and augmented ones for training."""

from collections.abc import Iterable, Iterator, Mapping
from copy import copy as shallow_copy
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from suite.data.augment import AUGMENTATIONS, Batch, at_snr, on_amplitudes
from suite.data.dataset import Dataset
from suite.data.draws import Draws
from suite.data.samples import Samples
from suite.data.views import Index
from suite.data.windows import rows_within
from suite.train.disturbing import frame_by_frame, in_unit_range
from suite.train.protocols import Protocol
from zoo.errors import require
from zoo.preprocessing.chain import InputSteps

COPIES = len(AUGMENTATIONS)
# Augmenting several batches in one go spares small models the overhead.
_VALUES_AT_ONCE = {"cpu": 2**18, "cuda": 2**22}


class Rows:
    """Some rows of a dataset's arrays, or with a 2-D `index` some windows of them.

    They move to a GPU if they fit, and are not copied otherwise. `scale` is that of the profiles.
    """

    def __init__(
        self, arrays: Mapping[str, NDArray[Any]], index: Index, device: torch.device, scale: str | None = None
    ) -> None:
        self.device, self.index, self.scale = device, torch.from_numpy(index), scale
        self.frames = index.shape[1] if index.ndim > 1 else None
        self.arrays = {
            key: torch.from_numpy(np.require(array, requirements="W")) for key, array in arrays.items()
        }
        if device.type == "cuda":
            used, places = self.index.unique(return_inverse=True)
            if (
                len(used) * sum(array[0].nbytes for array in arrays.values())
                < torch.cuda.mem_get_info(device)[0] / 4
            ):
                self.arrays = {key: array[used].to(device) for key, array in self.arrays.items()}
                self.index = places

    def __len__(self) -> int:
        return len(self.index)

    @property
    def values(self) -> int:
        """In the largest input of one sample."""
        return (self.frames or 1) * max(array[0].numel() for array in self.arrays.values())

    def take(self, places: Tensor | slice) -> Batch:
        index = self.index[places]
        return {
            key: array.index_select(0, index.flatten().to(array.device))
            .unflatten(0, index.shape)
            .to(self.device)
            for key, array in self.arrays.items()
        }

    def only(self, places: Tensor) -> "Rows":
        fewer = shallow_copy(self)
        fewer.index = self.index[places]
        return fewer

    def chunks(self) -> Iterator[slice]:
        """Slices of a size that suits inference."""
        step = 32 if "points" in self.arrays else min(256, 2**17 // self.arrays["hrrp"][0].numel())
        if self.device.type == "cuda" and self.values <= 1024 * (self.frames or 1):
            step *= 4  # small samples leave a GPU waiting for launches
        step = max(1, step // (self.frames or 1))
        return (slice(start, start + step) for start in range(0, len(self), step))

    def noisy(self, snr_db: float | None) -> "Rows":
        """A copy with noise at that SNR on its profiles, the same every time."""
        if snr_db is None:
            return self
        keys, parts = torch.arange(len(self), device=self.device), []
        for chunk in self.chunks():
            batch = self.with_noise(snr_db, self.take(chunk), Draws(keys[chunk], keys[chunk]))
            parts.append({key: x.flatten(0, self.index.dim() - 1).cpu() for key, x in batch.items()})
        arrays = {key: torch.cat([part[key] for part in parts]).numpy() for key in self.arrays}
        return Rows(arrays, np.arange(self.index.numel()).reshape(self.index.shape), self.device, self.scale)

    def with_noise(self, snr_db: float, batch: Batch, draws: Draws) -> Batch:
        def change(frames: Batch, draws: Draws) -> Batch:
            noise = partial(at_snr, snr_db, draws=draws, stream="receiver")
            return frames | {"hrrp": on_amplitudes(noise, frames["hrrp"], self.scale)}

        return frame_by_frame(change, batch, draws, self.frames, alike=False)


Labelled = tuple[Rows, Tensor]


def rows_of(
    samples: Samples,
    inputs: Iterable[str],
    rows: Index,
    device: torch.device,
    frames: int | None = None,
    aspect_error: float | None = None,
) -> Rows:
    """Those of a model's `inputs` that there are. With `frames`, `rows` are the ends of windows.

    Each row's aspect is off by its own draw with the deviation `aspect_error`, the same for every model.
    """
    arrays = {key: array for key, array in samples.modalities.items() if key in inputs}
    if "aspect" in inputs:
        require(
            samples.aspect_deg is not None,
            f"A model with --aspect needs each sample's aspect, and {samples.name} has none. Give it as "
            "aspect_deg, or name it with --angle-column or --pattern.",
        )
        error = aspect_error * np.random.RandomState(0).normal(size=len(samples)) if aspect_error else 0
        arrays["aspect"] = (np.asarray(samples.aspect_deg) + error).astype(np.float32)
    return Rows(arrays, rows_within(samples, rows, frames), device, samples.scale)


def labelled(dataset: Dataset, inputs: Iterable[str], rows: Index, device: torch.device) -> Labelled:
    return rows_of(dataset, inputs, rows, device), torch.from_numpy(dataset.label[rows])


def samples_an_epoch(rows: int, protocol: Protocol) -> int:
    population = rows * (COPIES if protocol.fixed_copies else 1)
    return min(population, max(protocol.epoch_cap or population, population // 8))


class Epochs:
    """The training batches of each epoch: a function of the seed and the epoch, the same for every model."""

    def __init__(
        self, rows: Rows, label: Tensor, protocol: Protocol, seed: int, steps: InputSteps | None = None
    ) -> None:
        self.augment = partial(in_unit_range, protocol.augment, steps)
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
        values = self.protocol.batch_size * self.rows.values
        together, start = max(1, _VALUES_AT_ONCE[self.rows.device.type] // values), 0
        for first in range(0, len(self.sizes), together):
            sizes = self.sizes[first : first + together]
            part = slice(start, start := start + sum(sizes))
            inputs, draws = self.rows.take(places[part]), Draws(keys[part], copy[part])
            if self.protocol.snr is not None:
                inputs = self.rows.with_noise(self.protocol.snr, inputs, draws)
            inputs = frame_by_frame(self.augment, inputs, draws, self.rows.frames, alike=True)
            for label, *pieces in zip(
                labels[part].split(sizes), *(x.split(sizes) for x in inputs.values()), strict=True
            ):
                yield dict(zip(inputs, pieces, strict=True)), label
