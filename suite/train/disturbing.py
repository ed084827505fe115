"""Between raw samples and the unit range in which augmentations and stress tests work."""

from collections.abc import Callable

import torch
from torch import Tensor

from suite.data.augment import Batch
from suite.data.draws import Draws
from zoo.inputs import divide, peak_of, scale_clouds, scale_profiles
from zoo.preprocessing.chain import InputSteps

Change = Callable[[Batch, Draws], Batch]


def frame_by_frame(change: Change, batch: Batch, draws: Draws, frames: int | None, alike: bool) -> Batch:
    """`change` on the profiles and clouds of a batch. With `alike`, a window's frames get the same draws, so
    that the motion between them is kept."""
    sensed = {key: x for key, x in batch.items() if key != "aspect"}
    if frames:
        keys = draws.keys[:, None] * frames + torch.arange(frames, device=draws.keys.device) * (not alike)
        draws = Draws(keys.flatten(), draws.copy.repeat_interleave(frames))
        changed = change({key: x.flatten(0, 1) for key, x in sensed.items()}, draws)
        sensed = {key: x.unflatten(0, (-1, frames)) for key, x in changed.items()}
    else:
        sensed = change(sensed, draws)
    return sensed | {key: x for key, x in batch.items() if key == "aspect"}


def in_unit_range(change: Change | None, steps: InputSteps | None, batch: Batch, draws: Draws) -> Batch:
    """`change` on scaled samples. What the model's own input steps may need, as true size, is then put
    back."""
    scaled, origins, spans = {}, {}, {}
    for key, x in batch.items():
        if steps is not None and len(steps[key]):
            x = x.abs() if x.is_complex() and not steps.takes_phase else x
            origins[key], spans[key] = _origin_and_span(key, x)
            scaled[key] = divide(x - origins[key], spans[key])
        else:
            scaled[key] = scale_profiles(x) if key == "hrrp" else scale_clouds(x)
    changed = change(scaled, draws) if change else scaled
    return {key: x * spans[key] + origins[key] if key in spans else x for key, x in changed.items()}


def _origin_and_span(key: str, x: Tensor) -> tuple[Tensor | float, Tensor]:
    if key == "points":
        low, high = x.amin(1, keepdim=True), x.amax(1, keepdim=True)
        return (low + high) / 2, (high - low).amax(2, keepdim=True)
    floor = 0.0 if x.is_complex() else x.amin((1, 2), keepdim=True)
    return floor, peak_of(x - floor)
