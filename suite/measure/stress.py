"""Test accuracy under disturbances: section 4.2 of Point-HRRP-Net, range shift, and a failed sensor."""

from collections.abc import Callable, Iterable
from functools import partial
from statistics import fmean
from typing import Any, NamedTuple

import torch
from torch import Tensor

from suite.data.augment import Batch, at_snr, drop_points, on_amplitudes, resample, rotate
from suite.data.draws import Draws
from suite.measure.figures import Stress, StressCurve
from suite.runtime.device import working_on
from suite.runtime.errors import reported_as_failure
from suite.runtime.idle import busy
from suite.runtime.progress import progress
from suite.runtime.seeding import seeded
from suite.train.batches import Labelled
from suite.train.disturbing import frame_by_frame, in_unit_range
from zoo.model import Classifier

REVISION = 2
Step = Callable[[Tensor, Draws], Tensor]
Disturbance = dict[str, Step]  # what happens to each modality


class Ladder(NamedTuple):
    unit: str
    rungs: dict[str, Disturbance]


def _shift(percent: float, hrrp: Tensor, draws: Draws) -> Tensor:
    side = draws.normal("side", 1, 1).sign()
    return resample(hrrp, torch.ones_like(side), side * round(percent / 100 * hrrp.shape[2]))


def _jitter(sigma: float, points: Tensor, draws: Draws) -> Tensor:
    return points + sigma * draws.normal("jitter", *points.shape[1:])


def _drop(percent: float, points: Tensor, draws: Draws) -> Tensor:
    return drop_points(points, percent / 100, draws)


def _drop_and_jitter(percent: float, sigma: float, points: Tensor, draws: Draws) -> Tensor:
    return _drop(percent, _jitter(sigma, points, draws), draws)


def _rotate(degrees: float, points: Tensor, draws: Draws) -> Tensor:
    """About x, across the line of sight: the cloud shows another aspect than the profile."""
    return rotate(points, 0, degrees * draws.normal("side", 1, 1).sign())


def _blank(values: Tensor, draws: Draws) -> Tensor:
    return torch.zeros_like(values)


def _ladder(unit: str, modality: str, step: Callable[..., Tensor], levels: Any) -> Ladder:
    return Ladder(unit, {f"{level:g}": {modality: partial(step, level)} for level in levels})


# The paper states the first, fourth and last of each.
_SNR = range(30, -16, -5)
_JITTER = (0.01, 0.02, 0.035, 0.05, 0.065, 0.08, 0.1, 0.115, 0.13, 0.15)
_DROP = (5, 10, 15, 20, 28, 36, 45, 53, 62, 70)
LADDERS = {
    "noise": _ladder("SNR, dB", "hrrp", at_snr, _SNR),
    "range shift": _ladder("% of the window", "hrrp", _shift, (0, 1, 2, 4, 6, 8, 10, 15, 20, 25)),
    "rotation": _ladder("offset, degrees", "points", _rotate, range(0, 91, 10)),
    "jitter": _ladder("σ, of the cloud's size", "points", _jitter, _JITTER),
    "dropped points": _ladder("%", "points", _drop, _DROP),
    "combined": Ladder(
        "SNR, dB / σ / % dropped",
        {
            f"{snr}/{sigma}/{drop}": {
                "hrrp": partial(at_snr, snr),
                "points": partial(_drop_and_jitter, drop, sigma),
            }
            for snr, sigma, drop in zip(_SNR, _JITTER, _DROP, strict=True)
        },
    ),
    "missing modality": Ladder("left blank", {name: {name: _blank} for name in ("hrrp", "points")}),
}


def measure_stress(
    model: Classifier, test: Labelled, modalities: Iterable[str], scale: str | None, undisturbed: float
) -> Stress:
    """Under each disturbance of the data's `modalities`. One that misses the model costs it nothing."""
    ladders = {
        name: ladder
        for name, ladder in LADDERS.items()
        if set().union(*ladder.rungs.values()) <= set(modalities)
    }
    curves = {}
    steps = sum(len(ladder.rungs) for ladder in ladders.values())
    with reported_as_failure(), working_on(test[0].device), progress("Stressing", steps) as advance:
        for name, ladder in ladders.items():
            accuracy = []
            for disturbance in ladder.rungs.values():
                felt = disturbance.keys() & test[0].arrays.keys()
                accuracy.append(_accuracy(model, test, disturbance, scale) if felt else undisturbed)
                advance(note=name)
            # On an unknown scale the values are no amplitudes, so the ratio is no SNR.
            unit = ladder.unit.replace("SNR", "values over noise") if scale == "unknown" else ladder.unit
            curves[name] = StressCurve(unit=unit, levels=list(ladder.rungs), accuracy=accuracy)
    return Stress(
        revision=REVISION, robustness=fmean(fmean(c.accuracy) for c in curves.values()), curves=curves
    )


@torch.no_grad()
def _accuracy(model: Classifier, test: Labelled, disturbance: Disturbance, scale: str | None) -> float:
    def disturbed(batch: Batch, draws: Draws) -> Batch:
        return {key: disturbance[key](x, draws) if key in disturbance else x for key, x in batch.items()}

    def change(batch: Batch, draws: Draws) -> Batch:
        if model.takes_one_alone:  # it can be told that a sensor has failed
            batch = {key: x for key, x in batch.items() if disturbance.get(key) is not _blank}
        if "hrrp" not in batch or "hrrp" not in disturbance or scale == "unknown":
            return in_unit_range(disturbed, model.input, batch, draws)
        hrrp, step = batch.pop("hrrp"), disturbance["hrrp"]
        hrrp = hrrp.abs() if hrrp.is_complex() and not model.input.takes_phase else hrrp
        hrrp = on_amplitudes(lambda x: step(x, draws), hrrp, scale)
        return in_unit_range(disturbed, model.input, batch, draws) | {"hrrp": hrrp}

    (rows, label), right = test, 0
    keys = torch.arange(len(rows), device=rows.device)
    # A window's frames each have their own noise, but are all misaligned alike.
    alike = any(getattr(step, "func", None) in (_shift, _rotate) for step in disturbance.values())
    with seeded(0), busy():
        for chunk in rows.chunks():
            draws = Draws(keys[chunk], torch.zeros_like(keys[chunk]))
            logits = model(**frame_by_frame(change, rows.take(chunk), draws, rows.frames, alike)).cpu()
            right += int(((logits.argmax(1) == label[chunk]) & logits.isfinite().all(1)).sum())
    return right / len(rows)
